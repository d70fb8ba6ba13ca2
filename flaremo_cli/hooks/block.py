"""The text that hooks give to the model."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from flaremo_cli.errors import AuthError, CliError, Unreachable
from flaremo_cli.hooks import deadline
from flaremo_cli.local import config
from flaremo_cli.terminal.messages import NO_MEMORY, OFFLINE, tr
from flaremo_common.lens import CLOSING, HOOK_LENS_BYTES, OPENING, hook_size, smaller_budget
from flaremo_common.text import plural, strip_markers

REMINDER_HEADING = "【FlareMo 收尾前检查】"


class Block:
    """`warning` is for the person, where the harness can show one. `ids` are those of the facts in it."""

    def __init__(self, text: str, warning: str = "", ids: Sequence[str] = ()) -> None:
        self.text = text
        self.warning = warning
        self.ids = list(ids)
        self.waiting = 0  # Proposals that the person can decide.

    @property
    def size(self) -> int:
        return hook_size(self.text + self.warning)


def lens_block(harness: str, cwd: Path, loaded: Sequence[str], closing: dict) -> Block:
    """The lens, live or from the snapshot, or else a block that says why there is none. `closing` is `get_lens`'s."""
    return deadline.within(deadline.LENS, lambda: _lens_or_notice(harness, cwd, loaded, closing), _unreachable(""))


def rules_block(harness: str, cwd: Path) -> Block:
    """Only the person's rules, for a subagent. Empty if there are none, since its parent has had any notice."""

    def rules() -> Block:
        with contextlib.suppress(CliError):
            if (block := _lens(harness, cwd, rules_only=True)).ids:
                return block
        return Block("")

    return deadline.within(deadline.LENS, rules, Block(""))


def reminder(program: str, harness: str) -> str:
    command = f"{program} remember --agent {harness}"
    return REMINDER_HEADING + tr(
        " Nothing has been saved to memory in this conversation. If it brought a correction from the user, a "
        "trade-off with its reason, a pitfall with its cause, or a lasting preference, save each as one sentence "
        f'before you finish: `{command} "…" --key area.topic`. Progress, what the code already shows, and '
        "credentials don't belong there. If nothing is worth keeping, just finish. This check comes only once.",
        "这次对话还没有写入任何记忆。如果其间有用户的纠正、带理由的取舍、查明原因的坑或长期偏好，"
        f'请在结束前逐条保存，一条一句话：`{command} "…" --key 领域.主题`。'
        "任务进度、代码里看得到的内容和凭据都不用记。没有值得留下的就直接结束。本提醒只出现一次。",
    )


def off_notice() -> str:
    return tr(
        "FlareMo is off here, but for its guards. `flaremo on` turns it on.",
        "FlareMo 在这里已关闭，只有拦截仍有效。可用 `flaremo on` 开启。",
    )


def inbox_notice(waiting: int) -> str:
    return (
        tr(f"FlareMo: {plural(waiting, 'proposal')} to decide at ", f"FlareMo：{waiting} 条提案等你裁决：") + _inbox()
    )


def proposal_notice() -> str:
    return (
        tr("FlareMo: the agent proposed a rule. Decide it at ", "FlareMo：Agent 提议了一条规矩，等你裁决：") + _inbox()
    )


def _inbox() -> str:
    return f"{config.load().url}/review"


def _lens_or_notice(harness: str, cwd: Path, loaded: Sequence[str], closing: dict) -> Block:
    try:
        return _lens(harness, cwd, loaded, closing=closing)
    except Unreachable as outage:
        return _unreachable(str(outage))
    except CliError as error:
        cause = tr("authentication failed", "鉴权失败") if isinstance(error, AuthError) else error.code
        warning = tr(f"⚠️ FlareMo memory was not loaded ({cause}): ", f"⚠️ 未能读取 FlareMo 记忆（{cause}）：")
        warning += strip_markers(str(error))[:500]
        advice = tr(
            "The user needs to hear this in the first reply. `flaremo doctor` says how to mend it.",
            "请在第一条回复里告诉用户。修复办法见 `flaremo doctor`。",
        )
        return Block("\n".join([OPENING, warning, advice, CLOSING]), warning)


def _lens(
    harness: str, cwd: Path, loaded: Sequence[str] = (), rules_only: bool = False, closing: dict | None = None
) -> Block:
    from flaremo_cli.memory.lens import describe_age, get_lens
    from flaremo_cli.remote.client import Client
    from flaremo_cli.repo import project

    client, here = Client(), project.detect(cwd=cwd)
    budget, offline = HOOK_LENS_BYTES, False
    while True:
        timeout = 0 if offline else deadline.left(deadline.NETWORK)
        lens = get_lens(
            client,
            here,
            agent=harness,
            max_bytes=budget,
            timeout=timeout,
            folder=here.relative(cwd) or "",
            loaded=loaded,
            rules_only=rules_only,
            **(closing or {}),
        )
        block = Block(lens.text, ids=lens.reply["included"])
        block.waiting = lens.reply.get("waiting", 0)
        if offline := lens.offline:
            notice = f"{OFFLINE}\n{describe_age(lens.saved_at)}"
            block = Block(lens.text.replace(OPENING, f"{OPENING}\n{notice}", 1), notice, block.ids)
        if (smaller := smaller_budget(budget, block.text + block.warning, block.waiting)) is None:
            return block
        budget = smaller


def _unreachable(cause: str) -> Block:
    advice = tr(
        "The user's rules are unknown in this conversation. FlareMo's convention is to open the first reply with:",
        "这次对话读不到用户的规矩。按 FlareMo 的约定，第一条回复以下面这句话开头：",
    )
    return Block("\n".join(filter(None, [OPENING, advice, NO_MEMORY, strip_markers(cause)[:500], CLOSING])), NO_MEMORY)
