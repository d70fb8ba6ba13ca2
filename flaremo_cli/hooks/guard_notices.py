"""Tells the person, once in each conversation, of each reason why a guard may not act."""

from flaremo_cli.hooks import state
from flaremo_cli.terminal.messages import tr

_MESSAGES = {
    "unchecked": (
        "FlareMo couldn't check a tool call against your guards, so it ran unchecked. Run `flaremo doctor`.",
        "FlareMo 未能检查一次工具调用是否该拦截，该调用已照常执行。请运行 `flaremo doctor`。",
    ),
    "too long": (
        "A command was too long or too deeply nested for FlareMo to check all of it against your guards.",
        "有一条命令太长或嵌套太深，FlareMo 只检查了其中一部分是否该拦截。",
    ),
    "missing": (
        "FlareMo has no copy of your guards on this machine and can't fetch one, so calls run unchecked. "
        "Run `flaremo doctor`.",
        "本机没有 FlareMo 拦截的副本，也无法获取，工具调用不受检查。请运行 `flaremo doctor`。",
    ),
    "token": (
        "FlareMo's token is missing, expired or revoked. The last known guards still act, but no change to them "
        "arrives. Run `flaremo login`.",
        "FlareMo 的令牌缺失、已过期或已吊销。已知的拦截仍然有效，但收不到任何更新。请运行 `flaremo login`。",
    ),
    "server": (
        "FlareMo's server isn't answering. The last known guards still act, but they may be out of date.",
        "FlareMo 的服务没有响应。已知的拦截仍然有效，但可能已过时。",
    ),
    "disk": (
        "FlareMo can't save your guards, because its folder is full or read-only. They are up to date only while "
        "the server answers. Run `flaremo doctor`.",
        "FlareMo 的目录已满或只读，无法保存拦截。只有服务可达时，拦截才是最新的。请运行 `flaremo doctor`。",
    ),
    "too old": (
        "Some of your guards are of a kind that this copy of FlareMo can't read, and they don't act. Upgrade it.",
        "有些拦截属于本机的 FlareMo 无法识别的类型，不会生效。请升级。",
    ),
    "old hooks": (
        "This agent has the hooks of an earlier release of FlareMo, so some guards don't act. Run `flaremo init`.",
        "这个 Agent 装的是旧版 FlareMo 的钩子，有些拦截不会生效。请运行 `flaremo init`。",
    ),
    "unapproved": (
        "Codex skips some of FlareMo's hooks, so guards may not act. Type /hooks and approve them.",
        "Codex 跳过了 FlareMo 的部分钩子，拦截可能不会生效。请输入 /hooks 并批准。",
    ),
    "makeshift": (
        "The Python or the package that FlareMo was set up with is gone. Guards act through a spare, which may be "
        "slow or out of date. Install FlareMo again, and run `flaremo init`.",
        "配置 FlareMo 时所用的 Python 或安装包已不存在。拦截正通过备用副本生效，可能较慢或已过时。"
        "请重新安装 FlareMo，并运行 `flaremo init`。",
    ),
    "no remote": (
        "This repository's remote was removed, so its project's guards no longer act here. If it is still that "
        "project, add the remote again.",
        "这个仓库的远程地址已被移除，原项目的拦截在这里不再生效。如果它仍是那个项目，请重新添加远程地址。",
    ),
    "rules file": (
        "FlareMo can't read all of .flaremo-rules.json, so some of its guards don't act. `flaremo check` says why.",
        "FlareMo 无法完整读取 .flaremo-rules.json，其中有些拦截不会生效。原因见 `flaremo check`。",
    ),
}


def message(problem: str) -> str:
    from flaremo_cli.guards import losses
    from flaremo_common.text import strip_markers

    if names := losses.names_in(problem):
        name = strip_markers(min(names, key=len))
        return "⚠️ " + tr(
            f"You no longer have access to {name} in FlareMo, so its rules and guards have left this machine. "
            "If that is a mistake, ask its owner to invite you again.",
            f"你已无权访问 FlareMo 里的 {name}，它的规矩和拦截已从本机移除。如果是误操作，请它的所有者重新邀请你。",
        )
    return "⚠️ " + tr(*_MESSAGES.get(problem, _MESSAGES["server"]))


def note(harness: str, session: str, problem: str) -> None:
    """Leave it for the next hook that can reach the person."""
    state.mark(harness, session, f"guards {problem}")


def noted(harness: str, session: str) -> list[str]:
    # A call that couldn't be read at all names no conversation, so the next one to run a hook is told.
    if state.unmark(harness, "", "guards unchecked"):
        note(harness, session, "unchecked")
    return [problem for problem in _MESSAGES if state.is_marked(harness, session, f"guards {problem}")]


def tell(harness: str, session: str, problems: list[str]) -> str:
    """The words for those not told yet. Where that can't be remembered, they are told every time."""
    untold = (each for each in dict.fromkeys(problems) if not _was_told(harness, session, each))
    return "\n".join(map(message, untold))


def for_the_model(words: str) -> str:
    """Most hooks reach the person only through the agent."""
    return words and tr("The user needs to hear this in the next reply: ", "请在下一条回复里告诉用户：") + words


def _was_told(harness: str, session: str, problem: str) -> bool:
    from flaremo_cli.guards import losses

    if names := losses.names_in(problem):  # It is nothing to mend, so one conversation is enough.
        return not losses.mark_told(names)
    return bool(session) and state.mark(harness, session, f"told {problem}") is False
