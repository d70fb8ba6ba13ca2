"""What the agent and the person read about rules that a change leaves unmet."""

from flaremo_cli.terminal.messages import tr
from flaremo_common.text import strip_markers

TYPE_CHECKING = False  # Most turns have nothing to judge.
if TYPE_CHECKING:
    from flaremo_common.guards.judge import Violation

# Capture drops what stands between these, and a prompt that holds them is ours.
OPENING, CLOSING = "<flaremo-check>", "</flaremo-check>"
_RULES_LISTED = 5
_PLACES_LISTED = 5
_PLACE_CHARS = 120


def enclosed(text: str) -> str:
    return f"{OPENING}\n{text}\n{CLOSING}"


def before_command(found: "list[Violation]") -> str:
    opening = tr(
        "FlareMo stopped this call, because something must come first by the user's own rule:",
        "FlareMo 拦下了这次调用：按用户本人定的规矩，须先完成别的事：",
    )
    closing = tr("Do that, then repeat the call. If you can't, ask the user.", "完成后再重试。如果做不到，请询问用户。")
    # As in any refusal, the rule is on the first line.
    return opening + tr(" ", "") + "\n".join([*_listed(found), closing])


def for_agent(found: "list[Violation]") -> str:
    opening = tr(
        "FlareMo: what this conversation changed doesn't meet the user's own rules yet.",
        "FlareMo：本次对话所做的修改还不符合用户本人定的规矩。",
    )
    closing = tr(
        "Put this right before you finish. If you can't, or a change isn't yours, leave it and tell the user.",
        "请在收尾前处理好。如果做不到，或某处修改不是你做的，请保持原样并告诉用户。",
    )
    return enclosed("\n".join([opening, *_listed(found), closing]))


def for_person(found: "list[Violation]") -> str:
    opening = tr("⚠️ FlareMo: the agent stopped with your rules unmet.", "⚠️ FlareMo：Agent 已收尾，但仍有规矩未满足。")
    return "\n".join([opening, *_listed(found)])


def _listed(found: "list[Violation]") -> list[str]:
    """Each rule in the person's words, then where it is broken and what to do."""
    from flaremo_cli.guards.refusals import quote

    groups: dict[tuple[str, str], list[Violation]] = {}
    for violation in found:
        groups.setdefault((quote(violation.rule), _what_to_do(violation)), []).append(violation)
    lines = []
    for (rule, what_to_do), group in list(groups.items())[:_RULES_LISTED]:
        places = [f"{path}:{each.line}" if each.line else path for each in group for path in each.paths or [each.text]]
        places = list(dict.fromkeys(places))
        shown = ", ".join(place[-_PLACE_CHARS:] for place in places[:_PLACES_LISTED])
        more = len(places) - _PLACES_LISTED
        shown += tr(f" and {more} more", f" 等 {len(places)} 处") if more > 0 else ""
        lines += [rule, "  " + strip_markers(tr(f"{shown}: {what_to_do}", f"{shown}：{what_to_do}"))]
    if (more := len(groups) - _RULES_LISTED) > 0:
        lines.append(tr(f"And {more} more: run `flaremo check`.", f"另有 {more} 条，请运行 `flaremo check`。"))
    return [line.replace("<flaremo", "‹flaremo").replace("</flaremo", "‹/flaremo") for line in lines]


def _what_to_do(violation: "Violation") -> str:
    from flaremo_cli.checking.wording import advice

    if "run" in violation.guard:
        return advice(violation) + tr(
            " It must come after the last edit, with nothing that hides its exit status.",
            "须在最后一次修改之后运行，且不要掩盖它的退出码。",
        )
    if violation.guard.get("action") == "ask" and "also" not in violation.guard:
        return tr("This needs the user's approval: say what you changed.", "这处修改须经用户同意：请说明你改了什么。")
    return advice(violation)
