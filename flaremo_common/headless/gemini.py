import json
import os
from pathlib import Path

from flaremo_common.headless.base import Answer, Headless, events, failure, link, settings_in


class Gemini(Headless):
    """It always saves a session and loads the global GEMINI.md, so it gets a home that holds only the log-in."""

    title = "Gemini CLI"
    command = "gemini"
    own_variables = "GEMINI_API_KEY GEMINI_MODEL GOOGLE_*"

    def _answer(self, instructions: Path, message: str, folder: Path) -> Answer:
        theirs, ours = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini", folder / "home" / ".gemini"
        ours.mkdir(parents=True)
        for name in ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env"):
            link(theirs / name, ours / name)
        own = settings_in(theirs / "settings.json")
        settings = {name: own[name] for name in ("model", "privacy") if name in own} | {
            "security": {"auth": own.get("security", {}).get("auth", {})},
            "tools": {"core": []},
            "skills": {"enabled": False},
            "hooksConfig": {"enabled": False},
            "experimental": {"enableAgents": False},
            "general": {"enableAutoUpdate": False, "maxAttempts": 1},
        }
        (ours / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
        arguments = ["--skip-trust", "--output-format", "stream-json", "--prompt", ""]
        arguments += [f"--model={self.model}"] if self.model else []
        variables = {"GEMINI_CLI_HOME": str(ours.parent), "GEMINI_SYSTEM_MD": str(instructions), "NO_BROWSER": "true"}
        printed, errors = self._run(arguments, message, folder, variables)
        result = next((event for event in events(printed) if event.get("type") == "result"), {})
        if result.get("status") != "success":
            raise failure(f"{result.get('error')} {errors}")
        text = "".join(event.get("content", "") for event in events(printed) if event.get("role") == "assistant")
        return Answer(text, result.get("stats", {}).get("total_tokens", 0))
