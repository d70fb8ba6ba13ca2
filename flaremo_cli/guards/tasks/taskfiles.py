"""Tasks in a Taskfile.yml. A call to another task is written as the command that would run it."""

import os
import re
import shlex
from collections.abc import Iterator

from flaremo_cli.errors import LeftAlone
from flaremo_cli.guards.tasks import ONLY_SHOWING, Task
from flaremo_cli.yaml_outline import Node, outline
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.script import Run, locate
from flaremo_common.guards.shell import UNKNOWN

_MAX_VALUE_CHARS = 500


def started_by(run: Run, path: str) -> list[Task]:
    try:
        file = _Taskfile(path)
    except LeftAlone:  # It isn't YAML, and Task will say so.
        return []
    goals = [] if ONLY_SHOWING & run.arguments.flags else run.arguments.operands or ["default"]
    return [([goal], file.script(goal), os.path.dirname(path)) for goal in goals]


class _Taskfile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._lines = Disk().text(path).splitlines(keepends=True)
        self._root = outline(self._lines)

    def script(self, name: str) -> str:
        namespace, _, inner = name.partition(":")
        if task := _under(self._root, "tasks").get(name):
            script = "".join(f"({command}\n)\n" for command in self._commands(task))
        elif included := _under(self._root, "includes").get(namespace):
            path = locate(self._text(included.child("taskfile") or included), os.path.dirname(self._path))
            return shlex.join(["task", "--taskfile", path, inner or "default"])
        else:
            return ""
        variables = _under(self._root, "vars") | _under(task, "vars")
        values = {f".{key}": self._text(node)[:_MAX_VALUE_CHARS] for key, node in variables.items()}
        return re.sub(r"\{\{([^{}]*)\}\}", lambda found: values.get(found[1].strip()) or UNKNOWN, script)

    def _commands(self, node: Node, is_call: bool = False) -> Iterator[str]:
        """A task, or any of these keys in it, may hold one text, a list, or further keys."""
        is_call = node.key in ("deps", "task") or (is_call and node.key == "-")
        for child in node.children:
            if child.key in ("-", "cmds", "cmd", "defer", "deps", "task"):
                yield from self._commands(child, is_call)
        texts = node.value.strip("[]").split(",") if node.value.startswith("[") else [self._text(node)]
        for text in filter(None, map(str.strip, texts)):
            yield shlex.join(["task", "--taskfile", self._path, text.strip("\"'")]) if is_call else text

    def _text(self, node: Node) -> str:
        if node.value.startswith("|"):
            return "".join(line.lstrip(" ") for line in self._lines[node.first + 1 : node.end])
        if node.value.startswith(">"):
            return node.value.partition(" ")[2]
        return node.value[1:-1] if node.value.startswith(("'", '"')) else node.value


def _under(node: Node, key: str) -> dict[str, Node]:
    parent = node.child(key)
    return {child.key: child for child in parent.children} if parent else {}
