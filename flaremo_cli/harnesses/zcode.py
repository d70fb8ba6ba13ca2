"""Z.ai's ZCode."""

from flaremo_cli.harnesses.base import TIMEOUT_SECONDS, Harness
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.hooks.payload import as_object
from flaremo_cli.install.edits import Edit
from flaremo_cli.local import files
from flaremo_cli.terminal.messages import tr


class ZCode(Harness):
    name = "zcode"
    title = "ZCode"
    programs = ("zcode",)
    folder = ".zcode"
    events = {
        "session-start": "SessionStart",
        "user-prompt": "UserPromptSubmit",
        "pre-tool": "PreToolUse",
        "post-tool": "PostToolUse PostToolUseFailure",
        "stop": "Stop",
    }
    matchers = dict.fromkeys(["pre-tool", "post-tool"], "^(Bash|Write|Edit|Read|Grep|Agent|Task|js|mcp__.*)$")
    instructions = Instructions("AGENTS.md", reads_parents=False)

    def edits(self) -> list[Edit]:
        path = self.root / "cli" / "config.json"
        return [JsonHooks(path, ("hooks", "events"), self.handler_groups(), switch=("hooks", "enabled"))]

    def handler(self, event: str) -> dict:
        return {"type": "command", "command": self.command(event), "timeoutMs": TIMEOUT_SECONDS * 1000}

    def step_left(self) -> str:
        path = self.edits()[0].path
        hooks = as_object(files.read_json(path).get("hooks"))
        if hooks.get("enabled", not hooks.get("events")) is True:
            return ""
        return tr(
            f'Hooks are switched off in ZCode. Set "enabled": true under "hooks" in {path}.',
            f'ZCode 的钩子处于关闭状态。请在 {path} 的 "hooks" 下设置 "enabled": true。',
        )


HARNESS = ZCode()
