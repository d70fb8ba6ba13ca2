"""Removes from a conversation everything that neither the person nor the agent said in their own words."""

import re
from collections.abc import Iterable

from ledger.dreaming.extract.base import ASSISTANT, USER, Turn

_ROLES = {"user": USER, "human": USER, "assistant": ASSISTANT, "agent": ASSISTANT, "model": ASSISTANT, "ai": ASSISTANT}

# The lens and recall's output. A second opening ends the search, so that many openings with no closing can't make it quadratic.
_OUR_BLOCK = re.compile(r"【FlareMo (记忆|召回)】(?:(?!【FlareMo \1】).)*?【FlareMo \1结束】", re.S)
_FRAMES = (
    r"system[-_]reminder|task-notification|command-(?:name|message|args)|local-command-\w+|bash-(?:input|stdout|stderr)"
    r"|hook_prompt|flaremo[\w-]*|environment_context|user_instructions|instructions|ide_\w+|additional_metadata"
    r"|tool_(?:result|response|output|use|call)|function_(?:results|calls)|think(?:ing)?|memory-context|attached_files"
)
_INJECTED = re.compile(rf"<({_FRAMES})(?:\s[^<>]{{0,500}})?>.*?(?:</\1>|\Z)", re.S | re.I)
_FENCE = re.compile(r"^[ \t]*(```|~~~)[^`\n]*$.*?(?:^[ \t]*\1[`~]*[ \t]*$|\Z)", re.S | re.M)
_OUR_LINE = re.compile(
    r"📌|✅|👀|💡 ?(?:\[|[0-9a-f]{6}|已作为|AI)|【FlareMo|\[离线模式\]|本次未取到记忆|收尾前检查|more left out"
    r"|^\s*(?:Remembered: |Already known: |Checkpoint saved: |已记下：|已有这条记忆：|战报已保存：)"
    r"|flaremo (?:recall|lens|remember|checkpoint) [\"'“A-Z]"
)
_MEMORY_LINE = re.compile(r"(?m)^(?:- )?[📌✅👀] (?:\[[^\]\n]*\] )?(.{8,})$")
_DETAILS_OF_A_HIT = re.compile(r"(?m)^( *- [📌✅👀💡] .*)(?:\n  +[^-\s].*)+")
_MACHINE_LINE = re.compile(
    r"""^\s*(?:
        >\s | \$\s | >>> | \+\+\+\s | ---\s\S | @@\s | diff\s--git | \| | [{}\]] | \[[{"] | "[\w-]+":
      | \[?\d{4}[-/]\d\d[-/]\d\d[T\s]\d\d:\d\d | \[?\d\d:\d\d:\d\d
      | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAIL|FAILED|PASS|PASSED)\b | npm\s(?:ERR|WARN|warn|error)
      | Traceback\s\( | File\s" | at\s\S+\s?\( | E\s{3} | Caused\sby: | [\w.]*(?:Error|Exception|Warning)(?:\[\w+\])?:
      | (?:error|fatal|warning|panic|hint)(?:\[\w+\])?: | [\w./-]+:\d+(?::\d+)?:\s | \#\s?include | //\s | /\*
    )""",
    re.X,
)


def spoken_turns(turns: Iterable[Turn]) -> list[Turn]:
    """The person's and the agent's turns, without tool output, injected text, code, logs or our own blocks."""
    turns = list(turns)
    recited = {line[1].strip(" .。") for turn in turns for line in _MEMORY_LINE.finditer(_without_ticks(turn.text))}
    turns = [Turn(turn.role, _without(turn.text, recited)) if turn.role == ASSISTANT else turn for turn in turns]
    spoken = (Turn(_ROLES[turn.role.lower()], own_words(turn.text)) for turn in turns if turn.role.lower() in _ROLES)
    return [turn for turn in spoken if turn.text]


def _without(text: str, recited: set[str]) -> str:
    """A reply without the lines in which the agent reads our own memory back."""
    echoes = [memory for memory in list(recited)[:500] if memory in text]
    return "\n".join(line for line in text.split("\n") if not any(memory in line for memory in echoes))


def own_words(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    for pattern in (_OUR_BLOCK, _INJECTED, _FENCE):
        text = pattern.sub("\n\n", text)
    text = _without_ticks(text)
    text = _DETAILS_OF_A_HIT.sub(r"\1", text)
    lines = ("" if _OUR_LINE.search(line) or _MACHINE_LINE.match(line) else line for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip()


def _without_ticks(text: str) -> str:
    """Agents decorate their own findings with ✅. It is our badge only before a key, or among our other marks."""
    return text if re.search("📌|👀|【FlareMo", text) else re.sub(r"✅(?! \[) ?", "", text)


def without_our_blocks(text: str) -> str:
    """A document with any lens in it blanked, every other line staying at its number."""
    return _OUR_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text)
