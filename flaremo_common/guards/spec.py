"""Checks a guard, and gives the form in which it is stored."""

import re
from collections.abc import Mapping

from flaremo_common import globs
from flaremo_common.guards import patterns
from flaremo_common.guards.kinds import ACTIONS, CHANGES, FIELDS, TEXT_FIELDS

MAX_GUARDS = 16  # For one rule.
MAX_CHARS = 256  # In one field.
MAX_WORDS = 16  # In `command` or `unless`.
_SUBJECTS = ("command", "edit", "message", "read", "tool")
_TOOL_PART = r"[\w.*@:-]+(?:\|[\w.*@:-]+)*"
_REGULAR_EXPRESSION = re.compile(r"\\[sdwbSDW.(|]|(?:^|\s)\^|\$$|\(\?|\([^()]*\|[^()]*\)|\][+*]|\.\+|\.\*\?")
# `.*` is also how a glob says "any extension" or "hidden", so it counts only where a glob would not have it.
_ANY_TEXT = re.compile(r"(?:^|\s)\.\*[\s-]|\.\*-|^\w+\.\*\w|^\.\*")
_OPERATOR = re.compile(r"(?:^|\s)(?:\|\|?|&|\d?>>?|<<?)(?:\s|$)|&&|;(?:\s|$)|\$\(|`")


_SLOW = {
    "reference": ("it refers back to a group, as \\1 does", "它引用了前面的分组（如 \\1）"),
    "nested": (
        "a repeated group can match the same text in several ways, as (a+)+ and (a|aa)* can",
        "重复的分组能以多种方式匹配同一段文本（如 (a+)+、(a|aa)*）",
    ),
    "adjacent": (
        "two repeats side by side match the same characters, as in .*.* or \\s*.*",
        "相邻的两个重复能匹配同样的字符（如 .*.*、\\s*.*）",
    ),
    "many": (
        "too many of its parts, such as .*, can also match what follows them. Use a narrower class, such as [^)]*",
        "像 .* 这样能匹配到后续内容的部分太多。请改用更窄的字符类，如 [^)]*",
    ),
}


class BadGuard(ValueError):
    """`field` is the field at fault, or "" if it is the guard as a whole."""

    def __init__(self, english: str, chinese: str, field: str | None = None) -> None:
        super().__init__(english, chinese)
        self.english = english
        self.chinese = chinese
        named = re.search(r"`(\w+)`", english)
        self.field = field if field is not None else named[1] if named else ""

    def __str__(self) -> str:
        return self.english

    def worded(self, language: str, labels: Mapping[str, str]) -> str:
        """The reason in "en" or "zh", with each field called what a form calls it."""
        text = self.chinese if language.startswith("zh") else self.english
        return re.sub(r"`(\w+)`", lambda name: f"“{labels[name[1]]}”" if name[1] in labels else name[0], text)


def clean(guard: object) -> dict:
    """The guard as it is stored, with its `action` filled in. Raises BadGuard with the reason."""
    if not isinstance(guard, dict):
        raise BadGuard(
            'A guard is an object, such as {"command": "git push --force"}.',
            '拦截应是一个对象，例如 {"command": "git push --force"}。',
        )
    fields = (*TEXT_FIELDS, "action", "paused")
    for name in guard:
        if name not in fields:
            raise BadGuard(
                f"A guard has no field {str(name)[:40]!r}. Its fields are {', '.join(fields)}.",
                f"拦截没有 {str(name)[:40]!r} 字段。可用的字段：{'、'.join(fields)}。",
                field="",
            )
    cleaned: dict = {name: text for name in TEXT_FIELDS if name in guard and (text := _text(name, guard[name]))}
    _check_fields(cleaned)
    for name in cleaned:
        if name in _CLEANERS:
            cleaned[name] = _CLEANERS[name](name, cleaned[name])
    _check_width(cleaned)
    if " " in cleaned.get("branch", ""):
        raise BadGuard(
            "`branch` is one word. For several branches, write main|master.",
            "`branch` 只能是一个词。多个分支请写成 main|master。",
        )
    cleaned["action"] = "deny" if guard.get("action") in (None, "") else guard["action"]
    if cleaned["action"] not in ACTIONS:
        raise BadGuard("`action` must be deny, ask or remind.", "`action` 只能是 deny、ask 或 remind。")
    if not isinstance(guard.get("paused", False), bool | None):
        raise BadGuard("`paused` must be true or false.", "`paused` 只能是 true 或 false。")
    return {**cleaned, "paused": True} if guard.get("paused") else cleaned


def clean_new(guard: object) -> dict:
    """As `clean`, but a list such as `npm, yarn` is refused, since it would never match. A stored one still opens."""
    cleaned = clean(guard)
    if name := next((name for name, text in cleaned.items() if _is_a_list(name, text)), None):
        raise BadGuard(
            f"`{name}` takes one pattern. Add a guard for each.", f"`{name}` 只能填一个模式。请为每一个各加一条拦截。"
        )
    return cleaned


def _is_a_list(name: str, text: str) -> bool:
    if name in ("command", "run", "before"):
        return bool(re.match(r"[\w.-]+[,，、]|[^\"']*[,，、] ", text))
    return name in ("edit", "read", "also") and len(globs.separate(text)) > 1


def _text(name: str, value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise BadGuard(f"`{name}` must be text.", f"`{name}` 必须是文本。")
    if len(value) > MAX_CHARS:
        raise BadGuard(f"`{name}` is longer than {MAX_CHARS} characters.", f"`{name}` 超过了 {MAX_CHARS} 个字符。")
    if name in ("matches", "message"):  # In an expression every space counts.
        text = value if value.strip() else ""
    else:
        text = value.replace("\t", " ").replace("\u00a0", " ").replace("\u3000", " ").strip()
    if "\b" in text:
        raise BadGuard(
            f"`{name}` has a backspace. In JSON, a word boundary is written \\\\b.",
            f"`{name}` 含有退格符。在 JSON 里，单词边界应写成 \\\\b。",
        )
    if not text.isprintable():
        raise BadGuard(
            f"`{name}` must be one line, with no invisible characters.", f"`{name}` 只能有一行，且不能含不可见字符。"
        )
    return text


def _check_fields(guard: dict) -> None:
    subjects = [name for name in _SUBJECTS if name in guard]
    if not subjects and (lone := next((name for name in ("run", "also", "matches", "change") if name in guard), "")):
        raise BadGuard(
            f"`{lone}` needs `edit`, the files that it is about. For every file, write **.",
            f"`{lone}` 需要搭配 `edit`，即它针对的文件。所有文件请写 **。",
            field="edit",
        )
    if len(subjects) != 1:
        raise BadGuard(
            "A guard needs exactly one of `command`, `edit`, `message`, `read` and `tool`.",
            "拦截需要 `command`、`edit`、`message`、`read`、`tool` 中的一个，且只能有一个。",
            field="",
        )
    for one, other in (("run", "also"), ("adds", "matches")):
        if one in guard and other in guard:
            raise BadGuard(
                f"`{one}` and `{other}` can't be in one guard. Give each its own.",
                f"`{one}` 和 `{other}` 不能写在同一条拦截里。请各写一条。",
            )
    subject = subjects[0]
    for name in guard:
        if name == "before" and "run" not in guard and "also" not in guard:
            raise BadGuard("`before` goes with `run` or `also`.", "`before` 只能和 `run` 或 `also` 一起用。")
        if name == "unless" and subject == "tool":
            raise BadGuard("`unless` doesn't go with `tool`.", "`unless` 不能用于 `tool`。")
        if name not in FIELDS[subject] and not (subject == "edit" and name in ("run", "also", "before")):
            raise BadGuard(
                f"`{name}` goes with `edit`, not with `{subject}`.",
                f"`{name}` 只能和 `edit` 一起用，不能用于 `{subject}`。",
            )


def _words(name: str, text: str) -> str:
    text = text.replace("｜", "|")
    if text[0] == text[-1] == "`" and text.strip("` "):  # Copied from Markdown.
        text = text.strip("` ")
    if _REGULAR_EXPRESSION.search(text) or _ANY_TEXT.search(text):
        raise _regular_expression(name)
    if re.search(r"(?:^|[\s|])[–—－]|[“”‘’]", text):
        raise BadGuard(
            f'`{name}` has a typographic dash or quote. Type -, -- or " as in a terminal.',
            f'`{name}` 含有全角或排版用的横线、引号。请像在终端里那样输入 -、-- 或 "。',
        )
    try:
        words = patterns.split(text)
    except ValueError:
        raise BadGuard(f"`{name}` has a quote that isn't closed.", f"`{name}` 里有未闭合的引号。") from None
    if _OPERATOR.search(re.sub(r""""[^"]*"|'[^']*'""", "x", text)):
        raise BadGuard(
            f"`{name}` describes one command, without pipes, `&&` or redirects. For either word, write a|b unspaced.",
            f"`{name}` 只描述一条命令，不能含管道、`&&` 或重定向。表示“或”请写 a|b，两边不留空格。",
        )
    if len(words) > MAX_WORDS:
        raise BadGuard(f"`{name}` has more than {MAX_WORDS} words.", f"`{name}` 超过了 {MAX_WORDS} 个词。")
    if not all(choice for word in words for choice in word.split("|")):
        raise BadGuard(
            f"`{name}` has an empty word, or a `|` with nothing on one side.",
            f"`{name}` 里有空词，或 `|` 的一侧是空的。",
        )
    return text if '"' in text or "'" in text else " ".join(words)


def _command(name: str, text: str) -> str:
    text = _words(name, text)
    programs = patterns.CommandPattern(text).programs
    if not programs or any(not program or program.startswith(("-", "$")) for program in programs):
        example = "make test" if name == "run" else "git commit --no-verify"
        raise BadGuard(
            f"`{name}` must start with a program, as in `{example}`.", f"`{name}` 必须以程序名开头，例如 `{example}`。"
        )
    if any("*" in program and len(program.replace("*", "")) < 3 for program in programs):
        raise BadGuard(
            "This guard would match nearly every command. Name the program.",
            "这条拦截几乎会匹配所有命令。请写明程序名。",
            field=name,
        )
    return text


def _glob(name: str, text: str) -> str:
    if re.search(r"^\^|\$$|\\\.\w+$|(?:^|/)\.\*[/\\]|\.\+|\(\?", text):
        raise _regular_expression(name)
    if "|" in text:
        raise BadGuard(f"In `{name}`, write alternatives as {{a,b}}.", f"在 `{name}` 里，多个选项请写成 {{a,b}}。")
    try:
        return globs.clean(text)
    except ValueError as error:
        raise _unusable_glob(name, error) from None


def _change(name: str, text: str) -> str:
    chosen = {choice.strip().lower() for choice in text.replace("｜", "|").split("|")}
    if not chosen.issubset(CHANGES):
        raise BadGuard(
            f"`{name}` must be create, modify or delete. For either of two, write modify|delete.",
            f"`{name}` 只能是 create、modify 或 delete。表示“或”请写 modify|delete。",
        )
    return "|".join(choice for choice in CHANGES if choice in chosen)


def _expression(name: str, text: str) -> str:
    from flaremo_common.guards import expressions

    try:
        expressions.check(text)
    except re.error as error:
        raise BadGuard(
            f"`{name}` is not a valid regular expression: {error}.", f"`{name}` 不是有效的正则表达式：{error}。"
        ) from None
    except expressions.Slow as error:
        english, chinese = _SLOW[error.args[0]]
        raise BadGuard(
            f"`{name}` could backtrack for a very long time: {english}.", f"`{name}` 可能会长时间回溯：{chinese}。"
        ) from None
    if expressions.matches_any_line(text):
        raise BadGuard(f"`{name}` matches every line, even an empty one.", f"`{name}` 会匹配任何一行，包括空行。")
    if re.search(r"\[:[a-z]+:\]", text):
        raise BadGuard(
            f"`{name}` has a POSIX class such as [:space:]. Write \\s, \\d, \\w or a range.",
            f"`{name}` 含有 [:space:] 这样的 POSIX 字符类。请改用 \\s、\\d、\\w 或字符范围。",
        )
    return text


def _tool(name: str, text: str) -> str:
    text = patterns.tool_name(text)
    if not re.fullmatch(f"{_TOOL_PART}/{_TOOL_PART}", text):
        raise BadGuard(
            f"`{name}` is an MCP server and its tool, as in github/merge_pull_request or github/*.",
            f"`{name}` 应写成 MCP 服务器名加工具名，例如 github/merge_pull_request 或 github/*。",
        )
    if not text.strip("*/"):
        raise BadGuard(
            "This guard would match every tool. Name the server or the tool.",
            "这条拦截会匹配所有工具。请写明服务器名或工具名。",
            field=name,
        )
    return text


_CLEANERS = {
    **dict.fromkeys(("command", "run", "before"), _command),
    **dict.fromkeys(("edit", "also", "read"), _glob),
    **dict.fromkeys(("matches", "message"), _expression),
    **dict.fromkeys(("unless", "branch"), _words),
    "change": _change,
    "tool": _tool,
}


def _check_width(guard: dict) -> None:
    """Refuses a guard that would act on nearly everything, or on nothing."""
    lifting = patterns.split(guard.get("unless", ""))
    if "command" in guard:
        if lifting and all(word in patterns.split(guard["command"]) or not word.strip("*") for word in lifting):
            raise BadGuard(
                "`unless` would lift this guard for every command that it matches.",
                "`unless` 会让这条拦截对任何命令都不生效。",
            )
        return
    try:
        for choice in guard.get("unless", "").replace("|", " ").split():
            globs.spellings(choice)
    except ValueError as error:
        raise _unusable_glob("unless", error) from None
    if "read" in guard and _covers_all(guard["read"]):
        raise BadGuard(
            "This guard would match nearly every file. Name a folder or a kind of file.",
            "这条拦截几乎会匹配所有文件。请写明目录或文件类型。",
            field="read",
        )
    if "also" in guard and (guard["also"] == guard["edit"] or _covers_all(guard["also"])):
        raise BadGuard(
            "`also` covers the files of `edit` themselves, so this guard would never act.",
            "`also` 包含了 `edit` 的文件本身，这条拦截永远不会生效。",
        )
    if guard.get("change") == "delete" and ("adds" in guard or "matches" in guard):
        raise BadGuard(
            "`change` is only delete, and a deleted file has no added lines to look in.",
            "`change` 只有 delete，而被删除的文件没有新增的行可查。",
        )
    if "edit" in guard and not _is_narrowed(guard) and _covers_all(guard["edit"]):
        raise BadGuard(
            "This guard would match nearly every edit. Name a folder or a kind of file, or give `adds` or `branch`.",
            "这条拦截几乎会匹配所有修改。请写明目录或文件类型，或加上 `adds`、`branch`。",
            field="edit",
        )


def _is_narrowed(guard: dict) -> bool:
    return (
        any(name in guard for name in ("branch", "matches", "run", "also"))
        or "modify" not in guard.get("change", "modify")
        or ("adds" in guard and min(map(len, patterns.texts(guard["adds"]))) > 1)
    )


def _covers_all(glob: str) -> bool:
    is_hidden = glob.rpartition("/")[2].startswith(".")
    return not is_hidden and any(not "".join(parts).strip("*?.") for parts in globs.spellings(glob))


def _unusable_glob(name: str, error: ValueError) -> BadGuard:
    return BadGuard(
        f"`{name}` is not a usable path pattern: {error}.",
        f"`{name}` 不是可用的路径模式：应从仓库根目录写起，如 src/**/*.py，且花括号里的选项不能太多。",
    )


def _regular_expression(name: str) -> BadGuard:
    return BadGuard(
        f"`{name}` looks like a regular expression. Write plain words, with * for any text within one.",
        f"`{name}` 看起来是正则表达式。请直接写出各个词，用 * 表示词内的任意文本。",
    )
