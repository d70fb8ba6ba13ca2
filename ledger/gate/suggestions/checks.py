"""Guards for a rule that asks for a command to be run first, as in "Run `make lint` before committing"."""

import re

_COMMAND = r"`[^`\n]{2,100}`"
_COMMANDS = rf"(?P<commands>{_COMMAND}(?:\s*(?:,? and|,|、|和|及)\s*{_COMMAND}){{0,5}})"
_RUN = r"(?:(?:always|you must|must|please|make sure to) )?run "
_BEFORE = (
    r"before (?:(?:you|every|each|any|a) )?"
    r"(?P<moment>commit|push|finish|(?:open|creat|submitt?)(?:e|ing)? (?:a|the) (?:PR|pull request))\w*"
    r"(?: changes| code)?"
)
# Each is a whole sentence, or follows a label. One with a condition or a ban in it is left to a person.
_START, _END = r"(?:^|(?<=[.!:] )|(?<=[。！：]))", r"\s*(?:$|[.!。！])"
_SENTENCES = [
    re.compile(f"{_START}{sentence}{_END}", re.IGNORECASE)
    for sentence in (
        f"{_RUN}{_COMMANDS} {_BEFORE}",
        f"{_BEFORE},? {_RUN}{_COMMANDS}",
        rf"(?:每次|在)?(?P<moment>提交|推送|完成)(?:代码|任务)?之?前，?(?:必须|务必|请|要)?先?(?:运行|执行|跑)(?:一[遍次下])?\s*{_COMMANDS}",
    )
]
_DUE_AT = {"commit": "git commit", "提交": "git commit", "push": "git push", "推送": "git push"}


def required(content: str) -> list[dict]:
    guards = []
    for found in (found for sentence in _SENTENCES for found in sentence.finditer(content)):
        due = {"before": command} if (command := _DUE_AT.get(found["moment"].lower())) else {}
        commands = [part for quoted in re.findall(_COMMAND, found["commands"]) for part in quoted[1:-1].split("&&")]
        guards += [{"edit": "**", "run": command, **due} for command in commands if not re.search("[<>]", command)]
    return guards
