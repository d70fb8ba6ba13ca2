"""Checks a guard, and gives the form in which it is stored."""

import re

from flaremo_common import globs
from flaremo_common.guards import patterns
from flaremo_common.guards.matching import ACTIONS

MAX_GUARDS = 16  # For one rule.
MAX_CHARS = 256  # In one field.
MAX_WORDS = 16  # In `command` or `unless`.
_TEXT_FIELDS = ("command", "edit", "adds", "unless", "branch")
_REGULAR_EXPRESSION = re.compile(r"\\[sdwbSDW.(|]|(?:^|\s)\^|\$$|\(\?|\([^()]*\|[^()]*\)|\][+*]|\.\+|\.\*\?")
# `.*` is also how a glob says "any extension" or "hidden", so it counts only where a glob would not have it.
_ANY_TEXT = re.compile(r"(?:^|\s)\.\*[\s-]|\.\*-|^\w+\.\*\w|^\.\*")
_OPERATOR = re.compile(r"(?:^|\s)(?:\|\|?|&|\d?>>?|<<?)(?:\s|$)|&&|;(?:\s|$)|\$\(|`")


class BadGuard(ValueError):
    def __init__(self, english: str, chinese: str) -> None:
        super().__init__(english, chinese)
        self.english = english
        self.chinese = chinese

    def __str__(self) -> str:
        return self.english


def clean(guard: object) -> dict:
    """The guard as it is stored, with its `action` filled in. Raises BadGuard with the reason."""
    if not isinstance(guard, dict):
        raise BadGuard(
            'A guard is an object, such as {"command": "git push --force"}.',
            '拦截应是一个对象，例如 {"command": "git push --force"}。',
        )
    fields = (*_TEXT_FIELDS, "action", "paused")
    for name in guard:
        if name not in fields:
            raise BadGuard(
                f"A guard has no field {str(name)[:40]!r}. Its fields are {', '.join(fields)}.",
                f"拦截没有 {str(name)[:40]!r} 字段。可用的字段：{'、'.join(fields)}。",
            )
    cleaned: dict = {name: text for name in _TEXT_FIELDS if (text := _text(name, guard.get(name)))}
    if ("command" in cleaned) == ("edit" in cleaned):
        raise BadGuard(
            "A guard needs either `command` or `edit`, and not both.",
            "拦截需要 `command` 或 `edit` 中的一个，且只能有一个。",
        )
    for name in ("command", "unless", "branch"):
        if name in cleaned:
            cleaned[name] = _words(name, cleaned[name])
    if "command" in cleaned:
        _check_command(cleaned)
    else:
        _clean_edit(cleaned)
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


def _text(name: str, value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise BadGuard(f"`{name}` must be text.", f"`{name}` 必须是文本。")
    if len(value) > MAX_CHARS:
        raise BadGuard(f"`{name}` is longer than {MAX_CHARS} characters.", f"`{name}` 超过了 {MAX_CHARS} 个字符。")
    text = re.sub("[\t\u00a0\u3000]", " ", value).strip()
    if not text.isprintable():
        raise BadGuard(
            f"`{name}` must be one line, with no invisible characters.", f"`{name}` 只能有一行，且不能含不可见字符。"
        )
    return text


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


def _check_command(guard: dict) -> None:
    if "adds" in guard:
        raise BadGuard(
            "`adds` goes with `edit`, not with `command`.", "`adds` 只能和 `edit` 一起用，不能用于 `command`。"
        )
    pattern = patterns.CommandPattern(guard["command"])
    if not pattern.programs or any(not name or name.startswith(("-", "$")) for name in pattern.programs):
        raise BadGuard(
            "`command` must start with a program, as in `git commit --no-verify`.",
            "`command` 必须以程序名开头，例如 `git commit --no-verify`。",
        )
    if any("*" in name and len(name.replace("*", "")) < 3 for name in pattern.programs):
        raise BadGuard(
            "This guard would match nearly every command. Name the program.",
            "这条拦截几乎会匹配所有命令。请写明程序名。",
        )
    lifting = patterns.split(guard.get("unless", ""))
    if lifting and all(word in patterns.split(guard["command"]) or not word.strip("*") for word in lifting):
        raise BadGuard(
            "`unless` would lift this guard for every command that it matches.",
            "`unless` 会让这条拦截对任何命令都不生效。",
        )


def _clean_edit(guard: dict) -> None:
    if re.search(r"^\^|\$$|\\\.\w+$|(?:^|/)\.\*[/\\]|\.\+|\(\?", guard["edit"]):
        raise _regular_expression("edit")
    if "|" in guard["edit"]:
        raise BadGuard("In `edit`, write alternatives as {a,b}.", "在 `edit` 里，多个选项请写成 {a,b}。")
    try:
        guard["edit"] = globs.clean(guard["edit"])
        for choice in guard.get("unless", "").replace("|", " ").split():
            globs.spellings(choice)
    except ValueError as error:
        raise BadGuard(
            f"`edit` is not a usable path pattern: {error}.",
            "`edit` 不是可用的路径模式：应从仓库根目录写起，如 src/**/*.py，且花括号里的选项不能太多。",
        ) from None
    covers_all = any(not "".join(parts).strip("*?.") for parts in globs.spellings(guard["edit"]))
    is_narrowed = "branch" in guard or ("adds" in guard and min(map(len, patterns.texts(guard["adds"]))) > 1)
    if covers_all and not is_narrowed and not guard["edit"].rpartition("/")[2].startswith("."):
        raise BadGuard(
            "This guard would match nearly every edit. Name a folder or a kind of file, or give `adds` or `branch`.",
            "这条拦截几乎会匹配所有修改。请写明目录或文件类型，或加上 `adds`、`branch`。",
        )


def _regular_expression(name: str) -> BadGuard:
    return BadGuard(
        f"`{name}` looks like a regular expression. Write plain words, with * for any text within one.",
        f"`{name}` 看起来是正则表达式。请直接写出各个词，用 * 表示词内的任意文本。",
    )
