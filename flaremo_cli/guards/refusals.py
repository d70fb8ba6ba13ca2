"""What the agent and the person read when a guard stops a call."""

import contextlib

from flaremo_cli.errors import CliError
from flaremo_cli.guards import self_guard
from flaremo_cli.local import config
from flaremo_cli.repo import rules_file
from flaremo_cli.terminal.messages import tr
from flaremo_common.guards.matching import Hit
from flaremo_common.text import BADGES, strip_markers

RULES_QUOTED = 3
QUOTED_CHARS = 600


def reason(hits: list[Hit], action: str, asks: bool) -> str:
    rules = [hit.rule for hit in hits]
    opening = tr(
        "FlareMo stopped this call, which goes against the user's own rule:",
        "FlareMo 拦下了这次调用，因为它违反用户本人定的规矩：",
    )
    if all(rule.get("source") for rule in rules):
        opening = tr(
            "FlareMo stopped this call, which goes against this rule:", "FlareMo 拦下了这次调用，因为它违反这条规矩："
        )
    advice = tr(
        "Don't get the same effect another way. If the task needs it, stop and ask the user, quoting the rule and "
        "any link. They can run it themselves.",
        "不要换一种方式达到同样的效果。如果任务确实需要，请停下来，引用这条规矩和链接询问用户。用户可以亲自执行。",
    )
    if asks:
        opening = tr(
            "FlareMo: this call needs the user's approval, by this rule:",
            "FlareMo：按这条规矩，这次调用须经用户同意：",
        )
        advice = tr("Without it, don't get the same effect another way.", "未获同意时，不要换一种方式达到同样的效果。")
    elif action == "remind" and hits[0].through:
        advice = what_it_runs(hits[0]) + tr(
            " If the user asked for it, or it is the team's way to keep the rule, repeat the call and it will run. "
            "Otherwise stop and ask the user.",
            "如果是用户要求运行它，或它正是团队遵守这条规矩的方式，原样再调用一次即可执行。否则请停下来询问用户。",
        )
    elif action == "remind":
        advice = tr(
            "Change the call to follow the rule. If the rule doesn't apply here, repeat the call and it will run. "
            "If unsure, ask the user.",
            "请按规矩修改这次调用。如果规矩在这里不适用，原样再调用一次即可执行。拿不准就询问用户。",
        )
    lines = (line for rule in rules[:RULES_QUOTED] for line in (quote(rule), _where_to_change(rule)))
    # Claude Code shows the person only the first line, so the rule is on it.
    return opening + tr(" ", "") + "\n".join(filter(None, [*lines, _time_out_notice(hits), advice]))


def _time_out_notice(hits: list[Hit]) -> str:
    if not any(hit.timed_out for hit in hits):
        return ""
    return tr(
        "The guard's regular expression took too long on this text, so the call may not break the rule. "
        "Shorter lines are quicker to search.",
        "拦截的正则表达式在这段文字上耗时过长，所以这次调用未必真的违反规矩。行短一些，查找会更快。",
    )


def what_it_runs(hit: Hit) -> str:
    script, command = strip_markers(hit.through)[:QUOTED_CHARS], strip_markers(hit.guard["command"])
    return tr(f"`{script}` can run `{command}`.", f"`{script}` 可能会运行 `{command}`。")


def quote(rule: dict) -> str:
    key, content = f"[{strip_markers(rule['key'])}] " if rule.get("key") else "", strip_markers(rule["content"])
    text = f"{BADGES[rule['level']]} {key}{content[:QUOTED_CHARS]}{'…' if len(content) > QUOTED_CHARS else ''}"
    if rule.get("source") == rules_file.SOURCE:
        text += tr(f" (the repository's rule, in {rules_file.NAME})", f"（仓库的规矩，见 {rules_file.NAME}）")
    return f"{text} {_removal_notice(rule)}".rstrip()


def _removal_notice(rule: dict) -> str:
    """Empty unless the rule has left the file that it came from."""
    if not (document := strip_markers(rule.get("removed_from") or "")):
        return ""
    return tr(
        f"⚠️ {document} no longer says this. It holds until the user decides its card in FlareMo's inbox.",
        f"⚠️ {document} 里已经没有这条规矩。在用户裁决 FlareMo 审核箱里的卡片之前，它仍然生效。",
    )


def _where_to_change(rule: dict) -> str:
    if rule.get("is_synced"):
        return tr(
            "If it has since been changed in FlareMo, that file is out of date, and `flaremo sync` mends it.",
            "如果它后来在 FlareMo 里改过，那么该文件已过时，运行 `flaremo sync` 即可更新。",
        )
    with contextlib.suppress(CliError):
        url = config.load().url
        if rule.get("source") == self_guard.SOURCE:
            return tr("This built-in guard's switch: ", "这条内置拦截的开关：") + f"{url}/guards#self-guard"
        if not rule.get("source"):
            words = tr(
                "The user can pause it for an hour, or say that this stop is wrong: ",
                "用户可在此暂停一小时，或指出这次拦错了：",
            )
            return f"{words}{url}/memory/{strip_markers(rule['id'])}#guards"
    return ""
