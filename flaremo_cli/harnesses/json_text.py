"""Changes a JSON document in place, so that everything else keeps its order, spacing and spelling."""

import json
import re

Steps = tuple[str | int, ...]

_DECODER = json.JSONDecoder()


class _Member:
    def __init__(self, step: str | int, start: int, value_start: int, end: int) -> None:
        self.step = step
        self.start = start
        self.value_start = value_start
        self.end = end


class JsonText:
    """`text` must be valid JSON. A place in it is a tuple of keys and indexes; () is the whole."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"\n([ \t]+)\S", text)
        self._indent = indented[1] if indented else "  "

    def get(self, place: Steps) -> object:
        source = self.source(place)
        return None if source is None else json.loads(source)

    def source(self, place: Steps) -> str | None:
        found = self._find(place)
        return self.text[found.value_start : found.end] if found else None

    def append(self, place: Steps, value: object, key: str | None = None) -> None:
        """Add to the end of the array at `place` or, with `key`, of the object."""
        container = self._at(place)
        members = self._members(container)
        label = "" if key is None else f"{json.dumps(key)}: "
        if not members:
            margin = self._margin(container.value_start)
            inside = self._newline + margin + self._indent + label + self._draw(value, margin + self._indent)
            self._splice(container.value_start + 1, container.end - 1, inside + self._newline + margin)
        elif "\n" in self.text[container.value_start : members[0].start]:
            margin = self._margin(members[0].start)
            self._splice(
                members[-1].end, members[-1].end, f",{self._newline}{margin}{label}{self._draw(value, margin)}"
            )
        else:
            self._splice(members[-1].end, members[-1].end, f", {label}{json.dumps(value, ensure_ascii=False)}")

    def replace(self, place: Steps, source: str) -> None:
        member = self._at(place)
        self._splice(member.value_start, member.end, source)

    def delete(self, place: Steps) -> None:
        container, member = self._at(place[:-1]), self._at(place)
        members = self._members(container)
        index = [other.start for other in members].index(member.start)
        if len(members) == 1:
            self._splice(container.value_start + 1, container.end - 1, "")
        elif index:
            self._splice(members[index - 1].end, member.end, "")
        else:
            self._splice(member.start, members[1].start, "")

    def _at(self, place: Steps) -> _Member:
        if found := self._find(place):
            return found
        raise KeyError(place)

    def _find(self, place: Steps) -> _Member | None:
        start = self._skip(0)
        member = _Member("", start, start, len(self.text.rstrip()))
        for step in place:
            # Of two equal keys, parsers take the last.
            matching = [inner for inner in self._members(member) if inner.step == step]
            if not matching:
                return None
            member = matching[-1]
        return member

    def _members(self, container: _Member) -> list[_Member]:
        members: list[_Member] = []
        opening, position = self.text[container.value_start], self._skip(container.value_start + 1)
        while opening in "[{" and position < container.end - 1:
            step, value_start = len(members), position
            if opening == "{":
                step, after_key = _DECODER.raw_decode(self.text, position)
                value_start = self._skip(self._skip(after_key) + 1)
            end = _DECODER.raw_decode(self.text, value_start)[1]
            members.append(_Member(step, position, value_start, end))
            position = self._skip(self._skip(end) + 1)
        return members

    def _skip(self, position: int) -> int:
        while position < len(self.text) and self.text[position] in " \t\r\n":
            position += 1
        return position

    def _margin(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _draw(self, value: object, margin: str) -> str:
        return json.dumps(value, ensure_ascii=False, indent=self._indent).replace("\n", self._newline + margin)

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]
