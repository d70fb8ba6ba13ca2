"""A coding agent's sandbox has no network, which looks just like a server that is down."""

import os

from flaremo_cli.terminal.messages import tr

# What `init` lets an agent run unasked and outside its sandbox. The others would let it act as a person,
# or change how it is checked.
AGENT_COMMANDS = ("lens", "recall", "remember", "checkpoint", "history", "forget", "status", "guard")


def advice() -> str:
    """How to reach the server, if this command is running in a sandbox."""
    if os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
        agent = "Codex"
    elif os.environ.get("SANDBOX_RUNTIME"):
        agent = "Claude Code"
    else:
        return ""
    return tr(
        f"This ran inside {agent}'s sandbox, which blocks the server. `flaremo init` lets "
        f"{', '.join(AGENT_COMMANDS)} out of it when one is the whole command: run it again as plain `flaremo`, with "
        "the text as a quoted argument, and no here-document, pipe, `$(…)` or `VAR=x`. "
        "Or ask the user to run it outside.",
        f"这条命令运行在 {agent} 的沙箱里，连不到服务。`flaremo init` 会放行单独成句的 {'、'.join(AGENT_COMMANDS)}："
        "请直接用 `flaremo`、把内容写成带引号的参数重新运行，"
        "不要用 here-document、管道、`$(…)` 或 `VAR=x`。否则请用户在沙箱之外运行。",
    )
