"""Just enough YAML to tell which lines belong to which key, and to notice a broken file.

The standard library has no YAML parser, and writing a parsed file back would lose its comments.
"""

import re

from flaremo_cli.errors import LeftAlone
from flaremo_cli.terminal.messages import tr

_QUOTED = r""""(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^']|'')*)'"""
_KEY = rf"""({_QUOTED}|[^\s#'"\[{{](?:(?! #).)*?)[ \t]*:(?:[ \t]+|$)"""
_FLOW_TOKEN = rf"""(?s){_QUOTED}|#[^\n]*|[\[\]{{}},:]|\s+|[^\s"'](?>(?:[^\s\[\]{{}},:]|[ ]+(?=[^\s#])|:(?=\w))*)"""


class Node:
    """A key or a list item (`key` is "-"), on lines[first:end]. `value` is what follows it, comment aside."""

    def __init__(self, key: str, column: int, first: int) -> None:
        self.key = key
        self.column = column
        self.first = first
        self.end = first + 1
        self.value = ""
        self.value_column = 0
        self.children: list[Node] = []

    def child(self, key: str) -> "Node | None":
        return next((node for node in reversed(self.children) if node.key == key), None)


def outline(lines: list[str]) -> Node:
    """Raises `LeftAlone` at the first line that doesn't fit."""
    root = Node("", -1, -1)
    open_nodes, number = [root], 0
    while number < len(lines):
        line = lines[number].rstrip()
        if re.fullmatch(r"\s*(?:#.*)?", line) or (not root.children and re.match(r"%|---\s*(?:#|$)", line)):
            number += 1
            continue
        if line == "...":
            break
        column = _read_keys(line, number, open_nodes)
        number = _read_value(lines, number, column, open_nodes[-1])
        for node in open_nodes:
            node.end = number
    if root.child("-"):
        raise _broken(root.children[0].first)
    return root


def _read_keys(line: str, number: int, open_nodes: list[Node]) -> int:
    """Open the dashes and the key that begin the line. Returns the column of its value."""
    column = start = len(line) - len(line.lstrip(" "))
    if line[column] == "\t":
        raise _broken(number)
    while dash := re.compile(r"-(?: +|$)").match(line, column):
        _attach(Node("-", column, number), open_nodes)
        column = dash.end()
    if key := re.compile(_KEY).match(line, column):
        _attach(Node(key[1].strip("\"'"), column, number), open_nodes)
        return key.end()
    owner = open_nodes[-1]
    if column == start and (owner.value or owner.column < 0 or column <= owner.column):
        raise _broken(number)
    return column


def _attach(node: Node, open_nodes: list[Node]) -> None:
    def holds(parent: Node) -> bool:
        # A list may stand at the same depth as its key.
        return parent.column < node.column or (parent.column == node.column and node.key == "-" != parent.key)

    while not holds(open_nodes[-1]):
        open_nodes.pop()
    parent = open_nodes[-1]
    sibling = parent.children[0] if parent.children else node
    if _bare(parent.value) or sibling.column != node.column or (sibling.key == "-") != (node.key == "-"):
        raise _broken(node.first)
    parent.children.append(node)
    open_nodes.append(node)


def _read_value(lines: list[str], number: int, column: int, node: Node) -> int:
    """Returns the number of the line after the value."""
    written = lines[number].rstrip()[column:]
    node.value_column = column
    if _bare(written).startswith(("'", '"', "[", "{")):
        node.value = _enclosed("".join([lines[number][column:], *lines[number + 1 :]]), number)
        return number + node.value.count("\n") + 1
    node.value = re.split(r"(?:^|\s+)#", written)[0]
    end, is_block = number + 1, _bare(node.value).startswith(("|", ">"))
    for later in range(number + 1, len(lines) if _bare(node.value) else 0):
        text = lines[later].strip()
        if text and (is_block or not text.startswith("#")):
            if len(lines[later]) - len(lines[later].lstrip(" ")) <= node.column:
                break
            node.value, end = f"{node.value} {text if is_block else text.partition(' #')[0]}", later + 1
    if not is_block and re.search(r":(?:\s|$)|^[@`\]}]", node.value):
        raise _broken(end - 1)
    return end


def _enclosed(text: str, number: int) -> str:
    """The quoted string or the […] or {…} with which the text begins."""
    position, brackets = len(text) - len(_bare(text)), []
    while token := re.compile(_FLOW_TOKEN).match(text, position):
        position = token.end()
        if token[0] in ("[", "{"):
            brackets.append("]" if token[0] == "[" else "}")
        elif token[0] in ("]", "}") and brackets.pop() != token[0]:
            break
        if not brackets:
            if re.compile(r"[ \t]*(?:#|\r?\n|$)").match(text, position):
                return text[:position]
            break
    raise _broken(number)


def _bare(value: str) -> str:
    """Without the anchor or tag in front."""
    return re.sub(r"^(?:[&!]\S*[ \t]*)+", "", value)


def _broken(number: int) -> LeftAlone:
    return LeftAlone(tr(f"line {number + 1} can't be read as YAML", f"第 {number + 1} 行无法按 YAML 解析"))
