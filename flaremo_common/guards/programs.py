"""The commands that a program in Python, JavaScript or the like plainly starts, as with `os.system("make")`."""

import re
from collections.abc import Iterator

from flaremo_common.guards.shell import UNKNOWN

TYPE_CHECKING = False  # Few programs start a command, and ast is slow to import.
if TYPE_CHECKING:
    import ast

Started = list[str] | str  # A command's words, or a shell script.

_MAX_CHARS = 100_000
_PYTHON_CALLS = (
    "system",
    "popen",
    "Popen",
    "run",
    "call",
    "check_call",
    "check_output",
    "getoutput",
    "getstatusoutput",
)
_STRING = r""""(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|`(?:[^`\\]|\\.)*`?"""
# Other strings and comments are matched too, so that a call which they only quote is passed over.
_CALL = (
    r"\b(?:system|popen|(?:exec|execFile|spawn)(?:Sync)?|execa|shell_exec)\("
    rf"(?P<given>(?:[\s\[\],]*(?:{_STRING}))*)|{_STRING}|(?<!\S)(?://|#)[^\n]*"
)


def started_by(interpreter: str, source: str) -> list[Started]:
    source = source[:_MAX_CHARS]
    if interpreter.startswith("py"):
        return list(_in_python(source)) if "subprocess" in source or "system(" in source or "popen(" in source else []
    if not any(word in source for word in ("system(", "popen(", "exec", "spawn")):
        return []
    found = (call for call in re.finditer(_CALL, source) if call["given"])
    # Regular expressions and databases have an `exec` too.
    calls = (
        re.findall(_STRING, call["given"]) for call in found if call[0][:5] != "exec(" or "child_process" in source
    )
    commands = ([re.sub(r"[$#]\{[^{}]*\}", UNKNOWN, text[1:-1]) for text in texts] for texts in calls)
    return [words[0] if len(words) == 1 else words for words in commands]


def _in_python(source: str) -> Iterator[Started]:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # Python wouldn't run it either.
        return
    named = {getattr(node.targets[0], "id", ""): node.value for node in nodes if isinstance(node, ast.Assign)}
    for call in nodes:
        if (
            not isinstance(call, ast.Call)
            or getattr(call.func, "attr", getattr(call.func, "id", "")) not in _PYTHON_CALLS
        ):
            continue
        options = {keyword.arg: keyword.value for keyword in call.keywords}
        if not (given := call.args[0] if call.args else options.get("args")):
            continue
        given = named.get(given.id, given) if isinstance(given, ast.Name) else given
        command: Started
        if isinstance(given, ast.List | ast.Tuple):
            command = [_text(word, named) for word in given.elts]
        elif isinstance(given, ast.Call) and isinstance(given.func, ast.Attribute) and given.func.attr == "split":
            command = _text(given.args[0] if given.args else given.func.value, named)
        else:
            command = _text(given, named)
        if "cwd" in options:
            words = ["sh", "-c", command] if isinstance(command, str) else command
            command = ["env", "-C", _text(options["cwd"], named), *words]
        yield command


def _text(node: "ast.expr", named: "dict[str, ast.expr]") -> str:
    import ast

    node = named.get(node.id, node) if isinstance(node, ast.Name) else node
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(str(part.value) if isinstance(part, ast.Constant) else UNKNOWN for part in parts)
