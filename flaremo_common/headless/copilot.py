import json
import os
from pathlib import Path

from flaremo_common.headless.base import Answer, Headless, events, failure, settings_in


class Copilot(Headless):
    """It always saves a session and runs its hooks, so it gets a home that only says who is logged in."""

    title = "Copilot CLI"
    command = "copilot"
    own_variables = "COPILOT_GITHUB_TOKEN COPILOT_PROVIDER_* COPILOT_MODEL COPILOT_OFFLINE GH_HOST"

    def _answer(self, instructions: Path, message: str, folder: Path) -> Answer:
        theirs, ours = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot"), folder / "home"
        ours.mkdir()
        log_in = {
            name: value
            for name, value in settings_in(theirs / "config.json").items()
            if name.replace("_", "").lower() in ("loggedinusers", "lastloggedinuser", "copilottokens")
        }
        (ours / "config.json").write_text(json.dumps(log_in), encoding="utf-8")
        # An empty list of tools would mean all of them.
        arguments = ["--available-tools=none", "--disable-builtin-mcps", "--no-custom-instructions", "--no-ask-user"]
        arguments += ["--no-remote-export", "--no-auto-update", "--output-format", "json"]
        arguments += [f"--model={self.model}"] if self.model else []
        prompt = f"{instructions.read_text(encoding='utf-8')}\n\nThe input:\n{message}"
        printed, errors = self._run(arguments, prompt, folder, {"COPILOT_HOME": str(ours)})
        last = {event.get("type"): event.get("data", {}) for event in events(printed)}
        if "session.error" in last or "assistant.message" not in last:
            raise failure(f"{last.get('session.error')} {errors}")
        return Answer(last["assistant.message"].get("content", ""))
