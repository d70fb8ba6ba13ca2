"""Puts one question to an installed coding agent, run with no tools, hooks, MCP servers or saved session."""

from flaremo_common.headless.base import Headless
from flaremo_common.headless.claude_code import ClaudeCode
from flaremo_common.headless.codex import Codex
from flaremo_common.headless.copilot import Copilot
from flaremo_common.headless.gemini import Gemini
from flaremo_common.headless.opencode import OpenCode
from flaremo_common.headless.pi import Pi

# `flaremo connect` offers the first that is installed.
PROGRAMS: dict[str, type[Headless]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini": Gemini,
    "copilot": Copilot,
    "opencode": OpenCode,
    "pi": Pi,
}


def installed() -> list[str]:
    return [name for name, program in PROGRAMS.items() if program.path()]
