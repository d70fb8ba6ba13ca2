"""Chooses the words of its headings that a statement needs in order to be read on its own."""

import re
from collections.abc import Sequence

from ledger.dreaming.documents.markdown import Block
from ledger.language.normalising import any_of, plain
from ledger.language.sentences import word_count

LONGEST_HEADING = 300
# In words.
LONGEST_RULE_LABEL = 8

_DECORATION = re.compile(r"^(?:(?![❌🚫⛔✗✘])[^\w`.@<\[(（《/])*(?:\d+[.、)](?!\d) ?|[一二三四五六七八九十]+、)?")
# Words that say what kind of text follows, and not what it is about.
_KIND_OF_TEXT = any_of(
    "rule rules guideline guidelines guide guidance convention conventions standard standards instruction instructions "
    "practices best_practices principles note notes tips overview summary information details reference reminders "
    "requirements considerations patterns"
)
_KIND_OF_TEXT_ZH = any_of("规范 规则 约定 准则 原则 指南 说明 要求 概述 概览 简介 介绍 注意事项 最佳实践 备注")
_ENDING = re.compile(rf"(?i)(?:(?<!and)(?<!&)(?<!,) {_KIND_OF_TEXT}|(?<![与和及]){_KIND_OF_TEXT_ZH})$")
_NO_SUBJECT = any_of(
    "general important key core critical common essential basic additional other misc miscellaneous project repository "
    "repo codebase code coding style development dev agent agents ai claude assistant introduction intro about "
    "extra broad team description readme quick useful reusable knowledge and for the md "
    "通用 重要 核心 关键 基本 常用 其他 项目 代码 编码 风格 开发 与 和"
)
_EMPTY = re.compile(rf"(?>(?:(?:{_KIND_OF_TEXT}|{_KIND_OF_TEXT_ZH}|{_NO_SUBJECT})(?![a-z])|\W)*)")
_FORBIDS = re.compile(
    r"\b(?:never|don'?ts?|do not|must not|not to|^no|avoid|forbidden|prohibited|banned|disallowed|not allowed|"
    r"anti-?patterns?|bad|wrong)\b|禁止|严禁|禁用|不要|不得|不许|不准|避免|反模式|[❌🚫⛔✗✘]"
)
_INSISTS = re.compile(r"\b(?:always|must)\b|必须|务必")
_DEMANDS = re.compile(
    r"\b(?:always|must|only|required|mandatory|when|before|after|if|use|prefer)\b|必须|务必|[时前后]$"
)


def forbids(text: str) -> bool:
    return bool(_FORBIDS.search(plain(text)))


def makes_rules(label: str) -> bool:
    """Whether each item under this heading or lead-in is a rule of its own, as under "Never" or "Always:"."""
    return word_count(label) <= LONGEST_RULE_LABEL and (forbids(label) or bool(_INSISTS.search(plain(label))))


def is_banned_by_label(statement: str) -> bool:
    """Whether a heading or a mark makes an order of words that have no verb, as in "FORBIDDEN: `yarn add`"."""
    parts = re.split("[:›]", plain(re.sub("`[^`]*`", "x", statement)))
    labels = (part for part in parts[:-1] if word_count(part) <= 3)
    return any(map(makes_rules, labels)) or any(part.lstrip().startswith(tuple("❌🚫⛔✗✘")) for part in parts)


def carries_a_rule(heading: str) -> bool:
    """Whether what stands under it means something else without it, as under "Never" or "Before a release"."""
    return forbids(heading) or bool(_DEMANDS.search(plain(heading)))


def subjects(headings: Sequence[Block], *, with_title: bool) -> list[str]:
    """The headings worth repeating, outermost first. A title counts only `with_title`, or if it carries a rule."""
    chosen: list[str] = []
    for heading in reversed(headings):
        name = _DECORATION.sub("", heading.text[:LONGEST_HEADING]).rstrip(":： ")
        if carries_a_rule(name):
            chosen.insert(0, name)
        elif not _EMPTY.fullmatch(plain(name)) and (heading.kind != "title" or (with_title and not chosen)):
            chosen.insert(0, _ENDING.sub("", name).strip() if len(name.split()) <= 3 else name)
    return chosen


def label(names: Sequence[str], statement: str) -> str:
    """The subjects that the statement doesn't name itself."""
    said = plain(statement)

    def is_said(name: str) -> bool:
        # "Testing" is named by "tests". A short name must be the whole word: "Go" is not named by "good".
        stems = [re.sub(r"(?<=\w{4})(?:ing|s)$", "", word) for word in plain(name).split()]
        patterns = (re.escape(stem) + ("(?![a-z])" if len(stem) < 4 else "") for stem in stems)
        return all(re.search(f"(?<![a-z]){pattern}", said) for pattern in patterns)

    return " › ".join(name for name in names if carries_a_rule(name) or not is_said(name))
