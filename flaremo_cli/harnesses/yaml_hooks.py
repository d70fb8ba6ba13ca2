"""Our entries under `hooks:` in a YAML settings file. Lines are added and removed; no other line changes."""

import json
import re
from pathlib import Path

from flaremo_cli.errors import LeftAlone
from flaremo_cli.install.edits import Edit
from flaremo_cli.install.hook_commands import is_our_command
from flaremo_cli.terminal.messages import tr
from flaremo_cli.yaml_outline import Node, outline

_EMPTY = r"\{\s*\}|\[\s*\]|~|null|Null|NULL"


class YamlHooks(Edit):
    """Entries are known by their command and not by a comment, which Hermes would drop when it saves."""

    def __init__(self, path: Path, commands: dict[str, str], timeout: int) -> None:
        self.path = path
        self.commands = commands
        self.timeout = timeout

    def add(self, text: str | None, notes: dict) -> str:
        lines = _Lines(text or "")
        if text is None:
            notes["new"] = True
        for event, command in self.commands.items():
            for place in (("hooks",), ("hooks", event)):
                self._open(lines, place, notes)
            if [_command(item) for item in lines.ours(event)] != [command]:
                lines.delete(lines.ours(event))
                entry = [f"- command: {json.dumps(command, ensure_ascii=False)}", f"  timeout: {self.timeout}"]
                lines.append(("hooks", event), entry)
        return lines.text

    def remove(self, text: str, notes: dict) -> str | None:
        lines = _Lines(text)
        hooks = lines.find(("hooks",))
        events = [node.key for node in (hooks.children if hooks else []) if lines.ours(node.key)]
        if not events:
            return text
        for event in events:
            lines.delete(lines.ours(event))
        for place in [*(("hooks", event) for event in events), ("hooks",)]:
            node = lines.find(place)
            if node and not node.children:
                original = notes.get("empty", {}).get(".".join(place))
                lines.items[node.first : node.end] = [original] if original else []
        return None if notes.get("new") and not lines.text.strip() else lines.text

    def _open(self, lines: "_Lines", place: tuple[str, ...], notes: dict) -> None:
        """Make the key ready to take indented lines."""
        node = lines.find(place)
        if node is None:
            lines.append(place[:-1], [f"{place[-1]}:"])
        elif not node.children and re.fullmatch(f"{_EMPTY}|", node.value) and node.end == node.first + 1:
            line = lines.items[node.first]
            notes.setdefault("empty", {})[".".join(place)] = line
            if node.value:
                lines.items[node.first] = (
                    line[: node.value_column].rstrip() + line[node.value_column + len(node.value) :]
                )
        elif node.value or bool(node.child("-")) != (len(place) == 2):
            raise LeftAlone(
                tr(
                    f"write `{'.'.join(place)}` (line {node.first + 1}) as indented lines, a list to each event",
                    f"请把第 {node.first + 1} 行的 `{'.'.join(place)}` 写成缩进形式，每个事件下是一个列表",
                )
            )


class _Lines:
    def __init__(self, text: str) -> None:
        if re.search(r"\r(?!\n)", text):
            raise LeftAlone(tr("its lines end in a bare CR; save it with LF", "它用单独的 CR 换行，请改用 LF 保存"))
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._unfinished = bool(text) and not text.endswith("\n")
        self.items = re.findall(r"[^\n]*\n", text + self._newline if self._unfinished else text)

    @property
    def text(self) -> str:
        text = "".join(self.items)
        return text.removesuffix(self._newline) if self._unfinished else text

    def find(self, place: tuple[str, ...]) -> Node | None:
        node: Node | None = outline(self.items)
        for key in place:
            node = node and node.child(key)
        return node

    def ours(self, event: str) -> list[Node]:
        node = self.find(("hooks", event))
        return [item for item in (node.children if node else []) if is_our_command(_command(item))]

    def append(self, place: tuple[str, ...], new: list[str]) -> None:
        parent = self.find(place) or outline(self.items)
        column = parent.children[0].column if parent.children else parent.column + 2 if place else 0
        end = parent.end if place or "...\n" in self.items else len(self.items)
        self.items[end:end] = [" " * column + line + self._newline for line in new]

    def delete(self, nodes: list[Node]) -> None:
        for node in reversed(nodes):
            del self.items[node.first : node.end]


def _command(item: Node) -> str:
    """The item's command, however a YAML writer quoted, escaped or folded it."""
    node = item.child("command")
    written = node.value if node else ""
    if not written.startswith('"'):
        written = re.sub(r"\s*\n\s*", " ", written)
        return written[1:-1].replace("''", "'") if written.startswith("'") else written
    written = re.sub(r"\s*\n\s*", " ", re.sub(r"\\\r?\n\s*", "", written[1:-1]))
    escape = r"\\(?:x([0-9A-Fa-f]{2})|u([0-9A-Fa-f]{4})|U(000[0-9A-Fa-f]{5})|(.))"
    return re.sub(escape, lambda match: match[4] or chr(int(match[1] or match[2] or match[3], 16)), written)
