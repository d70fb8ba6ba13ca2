from pathlib import Path

from flaremo_common.headless.base import PROVIDER_KEYS, Answer, Headless, events, failure


class Pi(Headless):
    title = "Pi"
    command = "pi"
    own_variables = f"PI_* {PROVIDER_KEYS}"

    def _answer(self, instructions: Path, message: str, folder: Path) -> Answer:
        arguments = ["--print", "--mode", "json", "--no-session", "--no-tools", "--no-extensions", "--no-mcp"]
        arguments += ["--no-skills", "--no-prompt-templates", "--no-context-files", "--no-approve"]
        # Naming something to append keeps the person's APPEND_SYSTEM.md out.
        arguments += ["--system-prompt", str(instructions), "--append-system-prompt", "."]
        arguments += ["--model", self.model] if self.model else []
        printed, errors = self._run(arguments, message, folder, {})
        ended = (event.get("message", {}) for event in events(printed) if event.get("type") == "message_end")
        replies = [one for one in ended if one.get("role") == "assistant"]
        if not replies or replies[-1].get("stopReason") in ("error", "aborted"):
            raise failure(f"{replies[-1].get('errorMessage') if replies else ''} {errors}")
        text = "".join(part.get("text", "") for part in replies[-1].get("content", ()))
        return Answer(text, sum(reply.get("usage", {}).get("totalTokens", 0) for reply in replies))
