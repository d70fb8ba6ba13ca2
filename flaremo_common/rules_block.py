"""The block of rules that `flaremo sync` keeps in AGENTS.md. A checksum in its last line shows a hand edit."""

import re
from collections.abc import Mapping, Sequence

from flaremo_common.text import strip_markers

FILE = "AGENTS.md"
_BEGIN = "<!-- flaremo:begin Written by `flaremo sync`. Change these rules in FlareMo, not here. -->"
_MARKER_OR_FENCE = (
    r"(?<![^\r\n])\ufeff?[ \t]*"
    r"(?:(<!-- flaremo:(begin|end)\b([^\r\n]*?)-->)[ \t]*|(?P<fence>`{3,}+|~{3,}+)(?P<language>[^`\r\n]*+))(?![^\r\n])"
)
_CODE_OR_MARKUP = (
    r"(?P<code>(?<!`)(`{1,2})(?!`).+?(?<!`)\2(?!`))|[\\`<*]|(?<=\])[(\[:]|&(?=#?\w+;)"
    r"|(?<![\w@])@(?=[~./]|[^\s@]{1,200}\.\w)"  # Some agents load the file that `@path` names.
)
_BLOCK_START = r"^(\d{0,9})((?<=\d)[.)](?= |$)|(?<!\d)[-+#>~_=\[])"


class BrokenMarkers(ValueError):
    """The text has a marker without its partner, or several blocks."""


class Block:
    """`start` and `end` are its place in the text, from its first marker to the end of its last."""

    def __init__(self, text: str, begin: re.Match, end: re.Match) -> None:
        self.start, self.end = begin.start(1), end.end(1)
        self.lines = text[begin.end(1) : end.start(1)].splitlines()
        self._written_checksum = end[3].strip()

    @property
    def is_edited(self) -> bool:
        return _checksum(self.lines) != self._written_checksum


def find(text: str) -> Block | None:
    found = markers(text)
    if found and [marker[2] for marker in found] != ["begin", "end"]:
        raise BrokenMarkers
    return Block(text, *found) if found else None


def blanked(text: str) -> str:
    """The text with empty lines in place of every block, so that the other lines keep their numbers."""
    pieces, kept_from, begin = [], 0, None
    for marker in markers(text):
        if marker[2] == "begin":
            begin = marker
        elif begin:
            pieces += [text[kept_from : begin.start(1)], "\n" * text.count("\n", begin.start(1), marker.end(1))]
            kept_from, begin = marker.end(1), None
    return "".join([*pieces, text[kept_from:]])


def render(rules: Sequence[Mapping]) -> str:
    """Its language follows the rules and not the user, so that every teammate's `sync` gives the same bytes."""
    is_chinese = 2 * sum(_is_chinese(rule["content"]) for rule in rules) > len(rules)
    lines = ["", "## 团队的规矩" if is_chinese else "## The team's rules", "", *map(item, rules), ""] if rules else []
    return "\n".join([_BEGIN, *lines, f"<!-- flaremo:end {_checksum(lines)} -->"])


def item(rule: Mapping) -> str:
    in_paths, after, until = (
        ("（适用于 {}）", "（暂停至 {}，之后恢复）", "（有效至 {}）")
        if _is_chinese(rule["content"])
        else (" (in {})", " (only after {})", " (until {})")
    )
    marks = [in_paths.format(", ".join(map(as_code, rule["paths"])))] if rule.get("paths") else []
    marks += [after.format(rule["after"])] if rule.get("after") else []
    marks += [until.format(rule["until"])] if rule.get("until") else []
    return "".join(["- ", as_text(rule["content"]), *marks])


def as_code(text: str) -> str:
    return f"`{strip_markers(text).replace('`', '')}`"


def as_text(text: str) -> str:
    """One line of Markdown that can't open a heading, a link or HTML. Code spans stay as they are."""
    text = re.sub(_CODE_OR_MARKUP, lambda match: match["code"] or f"\\{match[0]}", strip_markers(text))
    return re.sub(_BLOCK_START, r"\1\\\2", text)


def markers(text: str) -> list[re.Match]:
    """Group 2 of each is "begin" or "end". Not those in a code block, which only show what a block looks like."""
    found: list[re.Match] = []
    opening, before_it = "", 0
    for line in re.finditer(_MARKER_OR_FENCE, text) if "<!-- flaremo:" in text else ():
        if not line["fence"]:
            found.append(line)
        elif not opening:
            opening, before_it = line["fence"], len(found)
        elif line["fence"].startswith(opening) and not line["language"].strip():
            opening, found[before_it:] = "", []
    return found


def _is_chinese(text: str) -> bool:
    return any("\u4e00" <= char <= "\u9fff" for char in text[:200])


def _checksum(lines: list[str]) -> str:
    """Of the words alone, since a formatter may wrap lines, and change bullets and escapes."""
    from zlib import crc32

    words = "".join(line.lstrip().lstrip("-*+") for line in lines).replace("\\", "").split()
    return f"{crc32(''.join(words).encode('utf-8', 'replace')):08x}"
