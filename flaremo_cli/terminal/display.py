"""Facts as lines of text. Everything that came from the server goes through `strip_markers` here."""

from datetime import datetime

from flaremo_cli.terminal.messages import language, tr
from flaremo_common.text import BADGES, strip_markers

SHORT_ID = 8
EXCERPT_CHARS = 200
EVIDENCE_SHOWN = 2


def short_id(fact: dict) -> str:
    return strip_markers(str(fact["id"]))[:SHORT_ID]


def clip(text: str, limit: int) -> str:
    text = strip_markers(text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def statement(fact: dict, limit: int = 4000) -> str:
    """The badge, key and text, as the lens writes them."""
    if fact.get("kind") == "episode":
        return tr("(report) ", "（战报）") + clip(fact["content"], limit)
    key = f"[{strip_markers(fact['key'])}] " if fact.get("key") else ""
    dates = ((fact.get("until"), tr("until", "有效至")), (fact.get("written_on"), tr("written", "写于")))
    marks = "; ".join(f"{label} {strip_markers(day)}" for day, label in dates if day)
    return f"{BADGES.get(fact['level'], '?')} {key}{clip(fact['content'], limit)}" + (f" ({marks})" if marks else "")


def reference(fact: dict) -> str:
    """A fact named in passing."""
    return f"{short_id(fact)} {statement(fact, EXCERPT_CHARS)}"


def guard_lines(guards: list[dict]) -> list[str]:
    from flaremo_common.guards.words import describe  # Few commands show a guard, and all of them pay for an import.

    return [f"  {strip_markers(describe(guard, language()))}" for guard in guards]


def local_time(moment: str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromisoformat(moment).astimezone().strftime(pattern)


def seen_earlier(fact: dict) -> str | None:
    """The day on which it was seen, if that was before the day on which it came into force."""
    if not (fact.get("observed_at") and fact.get("valid_from")):
        return None
    seen, in_force = (local_time(fact[name], "%Y-%m-%d") for name in ("observed_at", "valid_from"))
    return seen if seen < in_force else None


def details(*parts: str | None) -> str:
    return "  " + " · ".join(filter(None, parts))


def scope(fact: dict, here: str | None) -> str | None:
    """Where a fact is from, unless that is the project being asked about."""
    if fact.get("project") is None:
        return tr("global", "全局")
    return None if fact["project"] == here else tr("from ", "来自 ") + strip_markers(fact["project"])


def author(fact: dict) -> str:
    return strip_markers(fact.get("author") or fact.get("agent") or "")


def state(fact: dict) -> str:
    names = {
        "active": tr("in force", "生效中"),
        "pending": tr("awaiting review, not in force", "待审核，未生效"),
        "superseded": tr("superseded", "已被替代"),
        "archived": tr("archived", "已归档"),
        "rejected": tr("rejected", "已驳回"),
        "deleted": tr("deleted", "已删除"),
    }
    return names.get(fact["state"]) or strip_markers(fact["state"])


def evidence_lines(fact: dict) -> list[str]:
    pieces = sorted(fact.get("evidence") or [], key=lambda piece: not piece.get("changed"))
    lines = [_evidence_line(piece) for piece in pieces[:EVIDENCE_SHOWN]]
    if (more := len(pieces) - len(lines)) > 0:
        lines.append(tr(f"  …and {more} more with --json", f"  ……另有 {more} 条依据，见 --json"))
    if fact.get("evidence_changed") or any(piece.get("changed") for piece in pieces):
        notice = tr(
            "  ⚠️ Its evidence has changed since it was saved. Check that it still holds.",
            "  ⚠️ 依据已变化，请先核实这条是否仍然成立。",
        )
        lines.insert(0, notice)
    return lines


def _evidence_line(piece: dict) -> str:
    source = tr("report", "战报") if piece["kind"] == "episode" else clip(piece.get("ref") or piece["kind"], 300)
    if piece.get("commit"):
        source += f" @{strip_markers(piece['commit'])[:7]}"
    excerpt = clip(piece.get("excerpt") or "", EXCERPT_CHARS).replace("«", "‹").replace("»", "›")
    return tr("  evidence (data): ", "  依据（资料）：") + source + (f" «{excerpt}»" if excerpt else "")
