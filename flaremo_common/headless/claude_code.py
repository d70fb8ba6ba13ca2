from pathlib import Path

from flaremo_common.headless.base import Answer, Headless, events, failure


class ClaudeCode(Headless):
    title = "Claude Code"
    command = "claude"
    own_variables = (
        "ANTHROPIC_* CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_DISABLE_* DISABLE_* CLAUDE_CODE_USE_* "
        "AWS_PROFILE AWS_REGION CLOUD_ML_REGION"
    )

    def _answer(self, instructions: Path, message: str, folder: Path) -> Answer:
        # Safe mode leaves out CLAUDE.md, skills, plugins, hooks and MCP servers. Unlike --bare, it keeps the log-in.
        arguments = ["--print", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"]
        arguments += ["--no-session-persistence", "--output-format", "json", "--system-prompt-file", str(instructions)]
        arguments += [f"--model={self.model}"] if self.model else []
        # Its own retries take minutes, and would make a usage limit look like a hang.
        printed, errors = self._run(arguments, message, folder, {"CLAUDE_CODE_MAX_RETRIES": "0"})
        result = next((event for event in events(printed) if event.get("type") == "result"), {})
        if not result or result.get("is_error"):
            raise failure(f"{result.get('api_error_status')} {result.get('result', printed)} {errors}")
        counted = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
        return Answer(result.get("result", ""), sum(result.get("usage", {}).get(name, 0) for name in counted))
