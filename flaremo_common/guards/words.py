"""Says what a guard does, in English or Chinese."""

from collections.abc import Callable

from flaremo_common.guards import patterns

_MAX_SPELLED_OUT = 4
_PHRASES = {
    "command": ("running {}", "运行 {}"),
    "edit": ("changing {}", "修改 {}"),
    "anywhere": ("any file", "任何文件"),
    "adds": ("adding {} to {}", "向 {1} 加入 {0}"),
    "matches": ("adding a line that matches {} to {}", "向 {1} 加入匹配 {0} 的行"),
    "create": ("creating", "新建"),
    "modify": ("modifying", "改动"),
    "delete": ("deleting", "删除"),
    "verbs": (" or ", "或"),
    "change": ("{} {}", "{} {}"),
    "when": ("{} when {} it", "在{1}文件时{0}"),
    "message": ("committing with a first line that doesn't match {}", "提交首行不匹配 {} 的提交说明"),
    "read": ("reading {}", "读取 {}"),
    "tool": ("calling the MCP tool {}", "调用 MCP 工具 {}"),
    "run": ("run {} successfully", "成功运行 {}"),
    "also": ("also change {}", "同时修改 {}"),
    "turn": ("before it ends its turn", "结束本轮之前"),
    "before": ("before it runs {} or ends its turn", "运行 {} 或结束本轮之前"),
    "owed deny": ("After {}, the agent must {} {}", "Agent {0} 后，必须在{2}{1}"),
    "owed ask": ("After {}, the agent must {} {}, or ask you", "Agent {0} 后，须在{2}{1}，否则先询问你"),
    "owed remind": ("After {}, the agent is reminded to {} {}", "Agent {0} 后，提醒它在{2}{1}"),
    "except": ("{}, except {}", "{}，{} 除外"),
    "deny": ("Stops the agent from {}", "阻止 Agent {}"),
    "ask": ("Asks you before the agent goes ahead with {}", "先询问你，再让 Agent {}"),
    "remind": (
        "Reminds the agent of the rule, once in a conversation, before {}",
        "每次对话提醒一次规则，再让 Agent {}",
    ),
    "branch": ("{} on branch {}", "在 {1} 分支上{0}"),
    "unless": ("{}, unless it has {}", "{}，除非带有 {}"),
    "paused": ("{} (paused)", "{}（已暂停）"),
    "then": (", followed by ", "，后接 "),
    "or": (" or ", " 或 "),
    "and": (" and ", " 和 "),
    "end": ("{}.", "{}。"),
}


def describe(guard: dict, language: str, quote: Callable[[str], str] = "`{}`".format) -> str:
    """One plain sentence, with the guard's own words set off by `quote`. `language` is "en" or "zh"."""

    def say(phrase: str, *parts: str) -> str:
        return _PHRASES[phrase][language.startswith("zh")].format(*parts)

    def either(choices: list[str]) -> str:
        return say("or").join(map(quote, choices))

    def command(pattern: str) -> str:
        return say("then").join(map(either, _stretches(pattern)))

    def deed() -> str:
        if "command" in guard:
            return say("command", command(guard["command"]))
        if subject := next((name for name in ("message", "read", "tool") if name in guard), ""):
            return say(subject, quote(guard[subject]))
        files = say("anywhere") if guard["edit"] == "**" else quote(guard["edit"])
        verbs = say("verbs").join(map(say, guard["change"].split("|"))) if "change" in guard else ""
        if "adds" in guard:
            adding = say("adds", either(patterns.texts(guard["adds"])), files)
        elif "matches" in guard:
            adding = say("matches", quote(guard["matches"]), files)
        else:
            return say("change", verbs, files) if verbs else say("edit", files)
        return say("when", adding, verbs) if verbs else adding

    text, action = deed(), guard.get("action", "deny")
    if "branch" in guard:
        text = say("branch", text, either(patterns.choices(guard["branch"])))
    if "run" in guard or "also" in guard:
        owed = say("run", command(guard["run"])) if "run" in guard else say("also", quote(guard["also"]))
        due = say("before", command(guard["before"])) if "before" in guard else say("turn")
        text = say(f"owed {action}", text, owed, due)
    else:
        text = say(action, text)
    if "unless" in guard:
        words = patterns.split(guard["unless"])
        lifting = [either(patterns.choices(word)) for word in words] if "|" in guard["unless"] else []
        phrase = "except" if "read" in guard else "unless"
        text = say(phrase, text, say("and").join(lifting) or either([guard["unless"]]))
    return say("end", say("paused", text) if guard.get("paused") else text)


def _stretches(pattern: str) -> list[list[str]]:
    """The pattern spelled out for each of its alternatives, and cut wherever that would make too many."""
    if '"' in pattern or "'" in pattern:
        return [[pattern]]
    first, *others = map(patterns.choices, pattern.split(" "))
    stretches = [first]
    for choices in others:
        if len(stretches[-1]) * len(choices) > _MAX_SPELLED_OUT:
            stretches.append(choices)
        else:
            stretches[-1] = [f"{start} {choice}" for start in stretches[-1] for choice in choices]
    return stretches
