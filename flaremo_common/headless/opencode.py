import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from flaremo_common.headless.base import PROVIDER_KEYS, Answer, Failed, Headless, events, failure, link, settings_in

VERSION_SECONDS = 30


class OpenCode(Headless):
    """It always saves a session and loads the global AGENTS.md, so it gets folders with only log-ins and providers."""

    title = "OpenCode"
    command = "opencode"
    own_variables = f"OPENCODE_API_KEY OPENCODE_DISABLE_* npm_config_offline {PROVIDER_KEYS}"

    @classmethod
    def is_supported(cls) -> bool:
        """Version 2 keeps log-ins in the same database as sessions, so it can't be logged in and save none."""
        with tempfile.TemporaryDirectory() as folder, suppress(Failed):
            printed, _errors = cls("", VERSION_SECONDS)._run(["--version"], "", Path(folder), {})
            return printed.startswith("1.")
        return False

    def _answer(self, instructions: Path, message: str, folder: Path) -> Answer:
        their_settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
        their_data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"
        (folder / "data" / "opencode").mkdir(parents=True)
        link(their_data / "auth.json", folder / "data" / "opencode" / "auth.json")
        own = settings_in(their_settings / "opencode.json") | settings_in(their_settings / "opencode.jsonc")
        kept = ("model", "provider", "enabled_providers", "disabled_providers")
        settings = {name: own[name] for name in kept if name in own} | {
            "agent": {"reader": {"mode": "primary", "prompt": f"{{file:{instructions.as_posix()}}}"}},
            "permission": {"*": "deny"},
            "share": "disabled",
            "autoupdate": False,
        }
        variables = {
            "XDG_CONFIG_HOME": str(folder / "config"),
            "XDG_DATA_HOME": str(folder / "data"),
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "OPENCODE_DISABLE_CLAUDE_CODE": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        }
        # With a title given, it makes no second call for one.
        arguments = ["run", "--pure", "--agent", "reader", "--title", "reader", "--format", "json"]
        arguments += [f"--model={self.model}"] if self.model else []
        printed, errors = self._run(arguments, message, folder, variables)
        last = {event.get("type"): event.get("part", event) for event in events(printed)}
        if "error" in last or "text" not in last:
            raise failure(f"{last.get('error')} {errors}")
        return Answer(last["text"].get("text", ""), last.get("step_finish", {}).get("tokens", {}).get("total", 0))
