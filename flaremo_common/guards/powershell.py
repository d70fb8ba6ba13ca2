"""Rewrites a PowerShell script as the POSIX commands with the same effect on files, so that one matcher reads both."""

import posixpath
import re
import shlex

from flaremo_common.guards.shell import UNKNOWN

_QUOTED = r"""@'\r?\n.*?(?:\n'@|\Z)|@"\r?\n.*?(?:\n"@|\Z)|'(?:[^']|'')*+'?|"(?:[^"`]|`.|"")*+"?"""
_TOKEN = (
    r"(?s)(?P<blank>[ \t\r]+|`\r?\n|<#.*?(?:#>|\Z)|#[^\n]*)|(?P<merge>[\d*]>&\d)|(?P<redirect>[\d*]?>>?)"
    r"|(?P<joint>&&|\|\||[|;\n])|(?P<opening>[$@]?[({])|(?P<closing>[)}])|(?P<comma>,)|(?P<call>&)"
    rf"""|(?P<word>(?:{_QUOTED}|`.|\$\{{[^}}]*\}}|[^\s|;&(){{}},>'"`])++)"""
)
_VARIABLE = r"(?i)\$\{?(?:env:)?(\w+)\}?"
_ALIASES = {
    alias: name
    for name, aliases in {
        "remove-item": "rm ri del erase rd rmdir",
        "set-content": "",
        "add-content": "ac",
        "out-file": "",
        "tee-object": "tee",
        "clear-content": "clc",
        "new-item": "ni",
        "copy-item": "cp cpi copy",
        "move-item": "mv mi move",
        "rename-item": "ren rni",
        "get-content": "cat gc type",
        "select-string": "sls",
        "set-location": "cd sl chdir",
        "push-location": "pushd",
        "pop-location": "popd",
        "write-output": "echo write",
        "get-childitem": "ls dir gci",
        "invoke-expression": "iex",
        "start-process": "saps start",
    }.items()
    for alias in (name, *aliases.split())
}
# The parameters that take a value, with what each stands for. Any of them may be cut short, as in -Dest.
_VALUED = {
    **dict.fromkeys(("path", "literalpath", "lp", "filepath"), "path"),
    **dict.fromkeys(("value", "inputobject", "destination", "newname", "argumentlist", "pattern"), "second"),
    **{name: name for name in ("name", "itemtype", "type", "encoding", "erroraction", "ea", "filter", "include")},
    **{name: name for name in ("exclude", "tail", "totalcount", "width", "context", "workingdirectory", "command")},
}
_SWITCHES = ("recurse", "force", "whatif", "append", "confirm", "nonewline", "wait", "raw", "passthru", "verbose")

_PLAIN = {"get-content": "cat", "set-location": "cd", "push-location": "pushd", "pop-location": "popd"}
_FILE_METHOD = r"(?i)\[(?:system\.)?io\.file\]::(write|append|read|delete)\w*"
_METHODS = {"write": "set-content", "append": "add-content", "read": "get-content", "delete": "remove-item"}


class _Statement:
    """`words` are lists, since `a, b` is one argument."""

    def __init__(self) -> None:
        self.words: list[list[str]] = []
        self.is_value = False  # It starts with a string or a variable, which is printed.
        self.is_called = False
        self.joins_next = False
        self.redirect = ""
        self.redirects: list[str] = []

    def add(self, word: str) -> None:
        if self.redirect:
            self.redirects += [self.redirect, shlex.quote(_path(word))]
        elif self.joins_next and self.words:
            self.words[-1].append(word)
        else:
            self.words.append([word])
        self.redirect, self.joins_next = "", False


def as_posix(script: str) -> str:
    output: list[str] = []
    variables = {"home": "~", "userprofile": "~", "pwd": ".", "null": "/dev/null"}
    open_statements = [_Statement()]
    for token in re.finditer(_TOKEN, script):
        kind, text, statement = token.lastgroup, token[0], open_statements[-1]
        if kind == "word":
            is_first = not (statement.words or statement.is_called)
            statement.is_value |= is_first and text[0] in "'\"$@"
            names_variable = is_first and re.match(r" *=(?!=)", script[token.end() : token.end() + 9])
            if is_first and (assigned := re.fullmatch(r"(?s)(\$[\w:]+)=(.*)", text)):
                statement.words += [[assigned[1]], ["="], *[[_value(assigned[2], variables)]] * bool(assigned[2])]
            else:
                statement.add(text if names_variable else _value(text, variables))
        elif kind == "redirect":
            statement.redirect = text.lstrip("0123456789*")
        elif kind == "comma":
            statement.joins_next = True
        elif kind == "call":
            statement.is_called = True
        elif kind == "opening":
            open_statements.append(_Statement())
        elif kind == "closing" and len(open_statements) > 1:
            output += _closed(open_statements.pop(), open_statements[-1], variables)
        elif kind == "joint" and (statement.words or statement.redirects):
            output += [_command(statement, variables), text]
            open_statements[-1] = _Statement()
    return " ".join([*output, "; ".join(filter(None, (_command(each, variables) for each in open_statements[::-1])))])


def _closed(inner: _Statement, outer: _Statement, variables: dict[str, str]) -> list[str]:
    """What stood in brackets is a value for the statement around it, or else a command of its own."""
    if inner.words and inner.words[0][0].lower() == "join-path":
        outer.add("/".join(word[0] for word in inner.words[1:] if not word[0].startswith("-")))
    elif inner.is_value and len(inner.words) == 1:
        for at, word in enumerate(inner.words[0]):
            outer.joins_next |= at > 0
            outer.add(word)
    elif inner.words:
        outer.add(UNKNOWN)
        return [_command(inner, variables), ";"]
    return []


def _value(word: str, variables: dict[str, str]) -> str:
    def expanded(text: str) -> str:
        text = re.sub(_VARIABLE, lambda name: variables.get(name[1].lower(), UNKNOWN)[:1000], text)
        return re.sub("(?s)`(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text)

    parts = []
    for part in re.split(f"(?s)({_QUOTED})", word):
        mark = part[:2] if part.startswith(("@'", '@"')) else part[:1] if part.startswith(("'", '"')) else ""
        text = part[len(mark) :].removesuffix(mark[::-1])
        text = text.strip("\r\n") if len(mark) == 2 else text.replace(mark * 2, mark)
        parts.append(text if mark.endswith("'") else expanded(text))
    return "".join(parts)


def _command(statement: _Statement, variables: dict[str, str]) -> str:
    words = statement.words
    if words[1:2] == [["="]]:
        name, words = words[0][0].lstrip("$").lower().removeprefix("env:"), words[2:]
        variables[name] = words[0][0] if len(words) == 1 else UNKNOWN
        words = words if len(words) > 1 else [["true"]]
    elif statement.is_value:
        words = [["write-output"], *words]
    if not words:
        return " ".join(statement.redirects)
    if method := re.fullmatch(_FILE_METHOD, words[0][0]):
        words = [[_METHODS[method[1].lower()]], *([each] for word in words[1:] for each in word)]
    as_written = shlex.join(each if " " in each else _path(each) for word in words for each in word)
    name = _ALIASES.get(words[0][0].lower(), "")
    return " ".join([_cmdlet(name, words[1:], as_written) if name else as_written, *statement.redirects])


def _cmdlet(name: str, words: list[list[str]], as_written: str) -> str:
    given = _parameters(words, ("second", "path") if name == "select-string" else ("path", "second"))
    paths, second = list(map(_path, given.get("path", []))), given.get("second", [])
    if "whatif" in given:
        return "true"
    if name in _PLAIN:
        return shlex.join([_PLAIN[name], *paths])
    if name == "get-childitem":
        names = [word for each in given.get("filter", second)[:1] for word in ("-name", each)]
        return shlex.join(["ls", *paths] if "*" in "".join(paths) else ["find", *paths, *names])
    if name == "select-string":
        return shlex.join(["grep", "-e", " ".join(second), *paths])
    if name in ("write-output", "invoke-expression"):
        text = "\n".join([*given.get("path", []), *given.get("command", []), *second])
        return shlex.join(["eval", as_posix(text)] if name == "invoke-expression" else ["printf", "%s", text])
    # The cmdlet follows under its own name, for a guard that names it.
    return f"{_change(name, paths, second, given)} && {as_written}"


def _change(name: str, paths: list[str], second: list[str], given: dict[str, list[str]]) -> str:
    if name == "start-process":
        return f"{shlex.join(paths)} {' '.join(second)}"
    if name == "remove-item":
        flags = [*["-r"] * ("recurse" in given), *["-f"] * ("force" in given)]
        return shlex.join(["rm", *flags, *paths] if paths else ["xargs", "rm", *flags])
    if name == "rename-item":
        second = [posixpath.join(posixpath.dirname(path), new) for path in paths[:1] for new in second]
    if name in ("copy-item", "move-item", "rename-item"):
        return shlex.join(["cp" if name == "copy-item" else "mv", *paths, *map(_path, second)])
    if "name" in given:
        paths = [posixpath.join(folder, _path(each)) for folder in paths or ["."] for each in given["name"]]
    if "".join(given.get("itemtype") or given.get("type") or "").lower().startswith("d"):
        return shlex.join(["mkdir", *paths])
    appends = "append" in given or name == "add-content"
    text = shlex.join(["printf", "%s", "\n".join(second)]) + " | " if second else ""
    return text + shlex.join(["tee", *["-a"] * appends, *paths])


def _parameters(words: list[list[str]], positions: tuple[str, ...]) -> dict[str, list[str]]:
    given: dict[str, list[str]] = {}
    unnamed = []
    rest = iter(words)
    for word in rest:
        if not re.match(r"-[A-Za-z]", word[0]):
            unnamed.append(word)
            continue
        short, _, attached = word[0][1:].partition(":")
        short = short.lower()
        if short in ("rf", "fr"):
            given |= {"recurse": [], "force": []}
        elif switch := next((each for each in _SWITCHES if each.startswith(short) and short not in _VALUED), None):
            given[switch] = []
        elif valued := next((each for each in _VALUED if each.startswith(short)), None):
            given[_VALUED[valued]] = [attached, *word[1:]] if attached else next(rest, [])
    given.update(zip((name for name in positions if name not in given), unnamed, strict=False))
    return given


def _path(word: str) -> str:
    return word.replace("\\", "/")
