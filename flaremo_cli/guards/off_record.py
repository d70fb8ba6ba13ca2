"""The guard of a conversation that is off the record, by which the agent must ask before it saves anything itself."""

from flaremo_cli.terminal.messages import tr
from flaremo_common.guards.matching import Call, Hit, Judgement, RuleSet

_PROPOSING = "--guard|--command|--edit|--read|--tool"
_RULE = {
    "id": "off-the-record",
    "key": None,
    "content": tr(
        "This conversation is off the record. What is saved from it is kept, and teammates can read it.",
        "这段对话不留记录。从中保存的内容会留下来，队友也能看到。",
    ),
    "level": "locked",
    "source": "conversation",
    "guards": [
        {"command": "flaremo|flaremo_cli|flaremo.pyz remember|checkpoint|forget", "action": "ask"},
        {"command": f"flaremo|flaremo_cli|flaremo.pyz guard {_PROPOSING}", "unless": "test", "action": "ask"},
        {"tool": "*/memory_remember|memory_checkpoint|memory_forget", "action": "ask"},
    ],
}


def hits(call: Call) -> list[Hit]:
    everywhere = [RuleSet("/", [_RULE], is_repository=False)]
    return Judgement(call, lambda _path: everywhere).hits()
