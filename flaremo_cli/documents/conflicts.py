"""Git's merge conflicts in the files that `flaremo sync` writes."""

import re

from flaremo_common import rules_block

_LINES = r"(?:(?!<{7}[ \r\n]).*\n)*?"
_CONFLICT = (
    rf"(?m)^(?P<opening><{{7}} .*\n)(?P<ours>{_LINES})(?:(?P<base_line>\|{{7}} .*\n)(?P<base>{_LINES}))?"
    rf"(?P<middle>={{7}}\r?\n)(?P<theirs>{_LINES})(?P<closing>>{{7}} .*\n?)"
)
_SIDES = ("ours", "base", "theirs")


def sides(text: str) -> list[str]:
    """The text as each branch would have it. Empty if it has no conflict."""
    return (
        [re.sub(_CONFLICT, rf"\g<{side}>", text) for side in ("ours", "theirs")] if re.search(_CONFLICT, text) else []
    )


def settled_in_block(text: str) -> str:
    """The text with our side of each conflict in the block. What conflicts before or after the block still does."""
    markers = rules_block.markers(text)
    pieces, kept_from, is_inside = [], 0, False
    for conflict in re.finditer(_CONFLICT, text):
        for marker in markers:
            if kept_from <= marker.start() < conflict.start():
                is_inside = marker[2] == "begin"
        before, block, after = {}, {}, {}
        for side in _SIDES:
            before[side], block[side], after[side] = _cut(conflict[side] or "", is_inside)
        pieces.append(text[kept_from : conflict.start()])
        if is_inside or (block["ours"] and block["theirs"]):
            pieces += [_unsettled(conflict, before), block["ours"], _unsettled(conflict, after)]
        else:
            pieces.append(conflict[0])
        for marker in rules_block.markers(conflict["ours"]):
            is_inside = marker[2] == "begin"
        kept_from = conflict.end()
    return "".join([*pieces, text[kept_from:]])


def _cut(side: str, is_inside: bool) -> tuple[str, str, str]:
    """Its lines before the block, in it and after it."""
    markers = {marker[2]: marker for marker in rules_block.markers(side)}
    start = markers["begin"].start() if "begin" in markers else 0 if is_inside else len(side)
    end = side.index("\n", markers["end"].end()) + 1 if "end" in markers else len(side)
    return side[:start], side[start:end], side[end:]


def _unsettled(conflict: re.Match, parts: dict[str, str]) -> str:
    if parts["ours"].strip() == parts["theirs"].strip():
        return parts["ours"]
    base = conflict["base_line"] + parts["base"] if conflict["base_line"] else ""
    closing = conflict["closing"] if conflict["closing"].endswith("\n") else conflict["closing"] + "\n"
    return "".join([conflict["opening"], parts["ours"], base, conflict["middle"], parts["theirs"], closing])
