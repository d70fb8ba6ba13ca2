import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flaremo_common.headless.base import Answer, Failed, Headless, events, failure, link


class Codex(Headless):
    """Codex has no switch for its global AGENTS.md or MCP servers, so it gets a home that holds only the log-in."""

    title = "Codex"
    command = "codex"
    own_variables = "CODEX_API_KEY CODEX_CA_CERTIFICATE"

    _KEPT_SETTINGS = ("model", "model_provider", "model_providers", "openai_base_url", "chatgpt_base_url", "analytics")
    _FEATURES_OFF = (
        "shell_tool unified_exec shell_snapshot view_image image_generation browser_use computer_use sleep_tool "
        "multi_agent goals apps plugins tool_suggest hooks memories daemon_auto_start unbounded_connection_retries"
    )
    # Codex's catalogue gives each model tools that no setting takes away.
    _TOOLS_IN_CATALOGUE = ("apply_patch_tool_type", "tool_mode", "multi_agent_version")

    def _answer(self, instructions: Path, message: str, folder: Path) -> Answer:
        theirs, ours = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex"), folder / "home"
        settings = self._settings_in(theirs)
        if not ((theirs / "auth.json").exists() or "model_provider" in settings or "CODEX_API_KEY" in os.environ):
            raise Failed("logged_out")
        ours.mkdir()
        link(theirs / "auth.json", ours / "auth.json")
        variables = {"CODEX_HOME": str(ours)}
        key_name = settings.get("model_providers", {}).get(settings.get("model_provider"), {}).get("env_key", "")
        if key_name in os.environ:
            variables[key_name] = os.environ[key_name]

        (ours / "models.json").write_text(self._catalogue_without_tools(folder, variables), encoding="utf-8")
        settings |= {
            "model_catalog_json": str(ours / "models.json"),
            "model_instructions_file": str(instructions),
            "features": dict.fromkeys(self._FEATURES_OFF.split(), False),
            "tools": {"experimental_request_user_input": {"enabled": False}},
            "agents": {"enabled": False},
            "skills": {"include_instructions": False},
            "web_search": "disabled",
            "project_doc_max_bytes": 0,
            "include_environment_context": False,
            "include_permissions_instructions": False,
            "approval_policy": "never",
        }
        lines = (f"{name} = {_toml(value)}\n" for name, value in settings.items())
        (ours / "config.toml").write_text("".join(lines), encoding="utf-8")

        arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "-"]
        printed, errors = self._run(arguments, message, folder, variables)
        # The last event of each type.
        last = {event.get("item", event).get("type"): event.get("item", event) for event in events(printed)}
        if "turn.completed" not in last:
            raise failure(str(last.get("turn.failed") or last.get("error") or errors))
        usage = last["turn.completed"].get("usage", {})
        tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
        return Answer(last.get("agent_message", {}).get("text", ""), tokens)

    def _settings_in(self, home: Path) -> dict[str, Any]:
        try:
            settings = tomllib.loads((home / "config.toml").read_text(encoding="utf-8"))
        except FileNotFoundError:
            settings = {}
        except (OSError, ValueError):
            raise Failed("program_failed") from None
        chosen = {"model": self.model} if self.model else {}
        return {name: settings[name] for name in self._KEPT_SETTINGS if name in settings} | chosen

    def _catalogue_without_tools(self, folder: Path, variables: Mapping[str, str]) -> str:
        printed, errors = self._run(["debug", "models", "--bundled"], "", folder, variables)
        if not (models := next(events(printed), {}).get("models")):
            raise failure(errors)
        bare: dict[str, object] = dict.fromkeys(self._TOOLS_IN_CATALOGUE) | {"experimental_supported_tools": []}
        return json.dumps({"models": [model | bare | {"supports_search_tool": False} for model in models]})


def _toml(value: object) -> str:
    """An inline value. TOML writes strings, numbers, booleans and lists of them as JSON does."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(inner)}" for name, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
