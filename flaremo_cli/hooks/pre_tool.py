"""`pre-tool`: stops a call that a guard matches.

It runs before every tool call, so it loads only `tool_hooks` of the adapters, and little else until a guard fires.
"""

import contextlib
import time

from flaremo_cli.harnesses import tool_hooks
from flaremo_cli.hooks import deadline, guard_file, payload, state
from flaremo_cli.hooks.tool_calls import ToolCall
from flaremo_cli.local import config
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import tr
from flaremo_common.text import BADGES, strip_markers

RULES_QUOTED = 3
QUOTED_CHARS = 600
REPORTED_CHARS = 1000

Fired = list[tuple[dict, dict]]  # Rules, each with the guard that fired.


def answer(harness: str, given: dict) -> dict | None:
    """The harness's reply. A call that no guard matches gets no decision."""
    hook = tool_hooks.of(harness)
    if hook.ignores(given):
        return hook.no_decision
    judged = deadline.within(deadline.LENS, lambda: _judge(harness, given), None) if given else None
    if judged is None:
        return _failure_notice(harness, payload.place(given)[0]) or hook.no_decision
    call, here, fired = judged
    if not (here and fired):
        return hook.no_decision
    action = fired[0][1].get("action", "deny")
    asks = action == "ask" and hook.can_ask(given)
    deadline.within(deadline.ANSWER, lambda: _report(harness, call, here, fired), None)
    return hook.refusal(_reason([rule for rule, _ in fired], action, asks), asks)


def failure_message() -> str:
    return tr(
        "⚠️ FlareMo couldn't check a tool call against your guards, so it ran unchecked. Run `flaremo doctor`.",
        "⚠️ FlareMo 未能检查一次工具调用是否该拦截，该调用已照常执行。请运行 `flaremo doctor`。",
    )


def _judge(harness: str, given: dict) -> tuple[ToolCall, Project | None, Fired]:
    call = ToolCall(given, harness)
    guards = guard_file.covering(call.folder, state.load(harness, call.session)) if call.command or call.edits else None
    if guards is None:
        return call, None, []
    by_rule: dict[str, tuple[dict, dict]] = {}
    found = guards.fired(call.script, call.edits, call.cwd)
    for rule, guard in found:
        if guard.get("action") == found[0][1].get("action"):  # Only the strictest action is taken.
            by_rule.setdefault(rule["id"], (rule, guard))
    fired = list(by_rule.values())
    if fired and fired[0][1].get("action") == "remind":
        fired = [pair for pair in fired if state.mark(harness, call.session, f"{call.subagent} {pair[0]['id']}")]
    return call, guards.project, fired


def _reason(rules: list[dict], action: str, asks: bool) -> str:
    opening = tr(
        "FlareMo stopped this call, which goes against the user's own rule:",
        "FlareMo 拦下了这次调用，因为它违反用户本人定的规矩：",
    )
    advice = tr(
        "Don't get the same effect another way. If the task needs it, stop and ask the user, quoting the rule. "
        "They can run it themselves, or pause the guard on the rule's page in FlareMo.",
        "不要换一种方式达到同样的效果。如果任务确实需要，请停下来，引用这条规矩询问用户。"
        "用户可以亲自执行，或在 FlareMo 里这条规矩的页面上暂停拦截。",
    )
    if asks:
        opening = tr(
            "FlareMo: this call needs the user's approval, by their rule:",
            "FlareMo：按用户的规矩，这次调用须经本人同意：",
        )
        advice = tr("Without it, don't get the same effect another way.", "未获同意时，不要换一种方式达到同样的效果。")
    elif action == "remind":
        advice = tr(
            "Change the call to follow the rule. If the rule doesn't apply here, repeat the call and it will run. "
            "If unsure, ask the user.",
            "请按规矩修改这次调用。如果规矩在这里不适用，原样再调用一次即可执行。拿不准就询问用户。",
        )
    return "\n".join([opening, *map(quote, rules[:RULES_QUOTED]), advice])


def quote(rule: dict) -> str:
    key, content = f"[{strip_markers(rule['key'])}] " if rule.get("key") else "", strip_markers(rule["content"])
    return f"{BADGES[rule['level']]} {key}{content[:QUOTED_CHARS]}{'…' if len(content) > QUOTED_CHARS else ''}"


def _failure_notice(harness: str, session: str) -> dict:
    """Once in a conversation. Where a hook can't show a message, a later hook asks the agent to pass it on."""
    state.mark(harness, session, state.GUARDS_FAILED)
    tells = tool_hooks.of(harness).shows_messages and state.mark(harness, session, state.FAILURE_TOLD)
    return {"systemMessage": failure_message()} if tells else {}


def _report(harness: str, call: ToolCall, here: Project, fired: Fired) -> None:
    from flaremo_cli.errors import CliError
    from flaremo_cli.local import background
    from flaremo_cli.remote import outbox
    from flaremo_common.credentials import mask_credentials

    text = call.command or " ".join(edit.path.removeprefix(f"{here.root}/") for edit in call.changes)
    # Masked before it is cut, since half a token would not be recognised.
    text = mask_credentials(text[: 5 * REPORTED_CHARS].encode("utf-8", "replace").decode().replace("\0", ""))
    if state.load(harness, call.session).answering_private:
        text = "[private]"
    now = time.time()  # By this the server tells one call that broke two rules from two calls.
    for rule, guard in fired[:RULES_QUOTED]:
        firing = {
            "rule": rule["id"],
            "guard": guard,
            "action": guard.get("action", "deny"),
            "call": text[:REPORTED_CHARS],
        }
        with contextlib.suppress(CliError):
            outbox.queue(config.load(), "firing", here.read_params() | {"agent": harness} | firing, at=now)
    background.start("outbox", "flush", "--quiet")
