"""How each adapter's pre-tool hook is called and answered.

This part of the adapters stands apart because it is loaded before every tool call, and the rest is slow to import.
"""


class ToolHook:
    """The defaults are Claude Code's protocol, which a harness with no entry in `_HOOKS` is taken to speak."""

    asks = False  # Whether it can leave a call to the person. Codex would run the call instead.
    shows_messages = False  # Whether it shows the person a reply's `systemMessage`.
    no_decision: dict | None = {}  # Never "allow", which could skip the person's own prompt. None prints nothing.
    mcp_separator = ""  # What joins an MCP server's name to its tool's, where no `mcp_` stands in front of them.
    hides_subagents = False  # Whether a subagent's tool calls fire no hooks.
    windows_shell = "powershell"  # What its shell tool runs on Windows.

    def __init__(self, **facts: object) -> None:
        vars(self).update(facts)

    def ignores(self, payload: dict) -> bool:
        """Whether another program is running this harness's hooks, as well as its own."""
        return False

    def event_of(self, payload: dict) -> str:
        """Our event for a call of the pre-tool hook."""
        return "pre-tool"

    def can_ask(self, payload: dict) -> bool:
        return self.asks and not payload.get("headless")

    def refusal(self, reason: str, asks: bool) -> dict:
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **_permission(reason, asks)}}


class _ClaudeCode(ToolHook):
    asks = shows_messages = True
    windows_shell = "posix"

    def ignores(self, payload: dict) -> bool:
        return "cursor_version" in payload


class _Copilot(ToolHook):
    asks = True
    mcp_separator = "-"

    def refusal(self, reason: str, asks: bool) -> dict:
        """VS Code runs these hooks too, and reads Claude Code's reply."""
        return _permission(reason, asks) | super().refusal(reason, asks)


class _Cursor(ToolHook):
    def can_ask(self, payload: dict) -> bool:
        return payload.get("hook_event_name") == "beforeShellExecution"

    def refusal(self, reason: str, asks: bool) -> dict:
        return {"permission": "ask" if asks else "deny", "agent_message": reason, "user_message": reason}


class _Gemini(ToolHook):
    shows_messages = True

    def event_of(self, payload: dict) -> str:
        """It has no event for a subagent's start."""
        return "subagent-start" if payload.get("tool_name") == "invoke_agent" else "pre-tool"

    def refusal(self, reason: str, asks: bool) -> dict:
        return {"decision": "deny", "reason": reason}


class _Antigravity(ToolHook):
    asks = True
    no_decision = None  # It takes {} for a refusal.

    def refusal(self, reason: str, asks: bool) -> dict:
        """Its plain "ask" is skipped for a command that was once always allowed."""
        return {"decision": "force_ask" if asks else "deny", "reason": reason}


class _Hermes(ToolHook):
    windows_shell = "posix"

    def refusal(self, reason: str, asks: bool) -> dict:
        return {"action": "block", "message": reason}


def _permission(reason: str, asks: bool) -> dict:
    return {"permissionDecision": "ask" if asks else "deny", "permissionDecisionReason": reason}


_HOOKS = {
    "claude-code": _ClaudeCode(),
    "codex": ToolHook(shows_messages=True),
    "zcode": ToolHook(asks=True, shows_messages=True, hides_subagents=True, windows_shell="posix"),
    "antigravity": _Antigravity(),
    "pi": ToolHook(asks=True, shows_messages=True, windows_shell="posix"),
    "hermes": _Hermes(),
    "cursor": _Cursor(),
    "opencode": ToolHook(shows_messages=True, mcp_separator="_"),
    "gemini": _Gemini(),
    "copilot": _Copilot(),
}


def of(harness: str) -> ToolHook:
    return _HOOKS.get(harness) or ToolHook()
