"""What an agent is told about its write: the outcome first, then what to do about it."""

from flaremo_cli.terminal.display import guard_lines, reference, short_id, state
from flaremo_cli.terminal.messages import PROPOSED, tr
from flaremo_common.text import strip_markers

HINTS_SHOWN = 3


def describe(receipt: dict) -> list[str]:
    """Lines for one reply of `POST /api/v1/facts`, or one item of a checkpoint."""
    outcome, fact = receipt["outcome"], receipt["fact"]
    if outcome == "proposed":
        return _proposal(receipt)
    headings = {
        "created": tr("Remembered: ", "已记下："),
        "superseded": tr("Remembered: ", "已记下："),
        "duplicate": tr("Already known: ", "已有这条记忆："),
        "backfilled": tr("Added to history only; the key has a newer fact: ", "该键已有更新的事实，本条只记入历史："),
    }
    lines = [headings.get(outcome, f"{strip_markers(outcome)}: ") + reference(fact)]
    if outcome == "superseded" and fact.get("supersedes"):
        old = short_id({"id": fact["supersedes"]})
        lines.append(tr(f"  It replaces {old}, which is kept as history.", f"  已替代 {old}，旧版本保留在历史中。"))
    if outcome != "backfilled" and fact["state"] != "active":  # A repeated idempotency key, answered again.
        lines.append(tr(f"  It is now {state(fact)}.", f"  这条现在的状态：{state(fact)}。"))
    return lines + _left_out(receipt) + _hints(receipt)


def _proposal(receipt: dict) -> list[str]:
    reasons = {
        "key_conflict": tr("The user has decided this key.", "这个键已由用户定夺。"),
        "contradiction": tr("It contradicts a rule of the user's.", "它与用户的规矩相抵触。"),
        "directive": tr("It reads as an order, and only the user gives orders.", "它是指令性内容，须由用户拍板。"),
        "guess": tr("It is marked as a guess.", "它被标记为猜想。"),
        "guard": tr("Only the user puts a guard in force.", "拦截规则须由用户启用。"),
        "rejected_before": tr("The user turned this down before.", "用户以前否决过这条。"),
    }
    reason, advice = receipt.get("reason") or "", _better_guard(receipt["fact"])
    closing = tr(
        "It has no effect until the user accepts it. Tell them; don't retry or reword it.",
        "用户采纳之前不会生效。请向用户汇报，不要重试或换个说法再写。",
    )
    return [
        PROPOSED,
        f"  {reference(receipt['fact'])}",
        *guard_lines(receipt["fact"].get("guards", [])),
        f"  {reasons.get(reason, '')} ({strip_markers(reason)})",
        *(tr("  Still in force: ", "  仍然生效：") + reference(rule) for rule in receipt.get("rules") or []),
        *([f"  {advice}"] if advice else [*_left_out(receipt), f"  {closing}"]),
    ]


def _left_out(receipt: dict) -> list[str]:
    """The server's words on a part of the write that it didn't store."""
    return [f"  ⚠️ {strip_markers(message)}"] if (message := receipt.get("message")) else []


def _better_guard(fact: dict) -> str:
    if not fact.get("guards"):
        return ""
    from flaremo_common.guards import proposals

    advice = proposals.advice(fact["content"], fact["guards"])
    return "⚠️ " + strip_markers(tr(*advice)).replace("{", "--guard '{", 1) + "'" if advice else ""


def _hints(receipt: dict) -> list[str]:
    near = receipt.get("near_rules") or []
    lines = [
        tr("  Close to this rule of the user's, which outranks it: ", "  与用户的这条规矩相近，以规矩为准：")
        + reference(rule)
        for rule in near[:HINTS_SHOWN]
    ]
    if keys := ", ".join(strip_markers(key) for key in receipt.get("similar_keys") or []):
        lines.append(
            tr(
                f"  Similar keys: {keys}. Reuse one with --key when the subject is the same.",
                f"  相近的键：{keys}。说的是同一件事就用 --key 沿用。",
            )
        )
    return lines
