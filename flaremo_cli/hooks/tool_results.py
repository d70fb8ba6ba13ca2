"""How a command ended, from any harness."""

import re

from flaremo_cli.hooks.payload import as_object, as_text, decoded, first_text

_RESULT = ("tool_response", "toolResult", "tool_output", "result")
_OUTPUT = ("stdout", "stderr", "output", "llmContent", "textResultForLlm")

# Gemini CLI and Copilot CLI give the status as a closing line of the output.
_STATUS_LINE = r"(?m)^Exit Code: (\d+)|^<[^<>\n]*exit code (\d+)>"
_ERROR_WORDS = (
    r"(?im)(?:error|exception)\b|\b(?:fail(?:ed|ure)|fatal|panic|traceback|denied|refused|cannot|can't|could not|unable"
    r"|not found|no such|invalid|timed out|unrecognized|unknown|err!)|^no \w+|错误|失败|异常|无法|找不到|不存在"
)
# What these print is somebody's text, however many errors it mentions.
_VIEWER = r"\s*(?:cat|head|tail|sed|nl|grep|rg|find|git (?:diff|log|show|grep|blame)|\S*flaremo)\s[^;&\n]*"
_TAIL_CHARS = 4000
_NOTHING_WRONG = r"(?i)\b(?:0|no) (?:\w+ )?(?:errors?|fail(?:ed|ures?))\b|\b(?:errors?|fail(?:ed|ures?))[:=] ?0\b"
_PASSED = r"^OK(?: \(.*\))?$|^[= ]*\d+ passed\b"
_FAILED = r"(?m)^FAIL|\b[1-9]\d* failed\b"  # An earlier suite's verdict.
_STILL_RUNNING = r"(?im)^(?:Process running with session ID|<command (?:with \w+: \S+ is still running|started in))"


class Result:
    """`status` is None where the harness doesn't give it."""

    def __init__(self, payload: dict) -> None:
        given = next((payload[name] for name in _RESULT if payload.get(name)), "")
        fields = as_object(given) if "tool_response" in payload else decoded(given)
        parts = filter(None, (as_text(fields.get(name)) for name in _OUTPUT))
        self.output = "\n".join(parts) if fields else as_text(given)
        self._tail = self.output[-_TAIL_CHARS:]
        self.error = first_text(payload, ("error", "error_message"))
        self.status = _status(payload | fields, self._tail)
        is_denied = payload.get("failure_type") == "permission_denied"
        self.was_stopped = bool(payload.get("is_interrupt") or is_denied or fields.get("interrupted"))
        self.is_running = bool(
            fields.get("backgroundTaskId")
            or fields.get("status") in ("backgrounded", "running")
            or re.search(_STILL_RUNNING, self._tail)
        )

    @property
    def succeeded(self) -> bool:
        has_failed = self._mentions_errors if self.status is None else self.status
        return not (has_failed or self.error or self.was_stopped or self.is_running)

    @property
    def reads_well(self) -> bool:
        return bool(self._tail.strip()) and not self._mentions_errors

    @property
    def _mentions_errors(self) -> bool:
        """A test runner's closing verdict outweighs the errors that its tests logged."""
        last_line = self._tail.strip().rpartition("\n")[2]
        has_passed = re.search(_PASSED, last_line) and not re.search(_FAILED, self._tail)
        text = last_line if has_passed else self._tail
        return bool(re.search(rf"{_ERROR_WORDS}|\b(?:fail(?:s|ing|ures)?|errors)\b", re.sub(_NOTHING_WRONG, "", text)))

    def error_of(self, command: str) -> str:
        """What the command printed if it failed, and else nothing."""
        if not command or self.was_stopped:
            return ""
        if self.error or self.status:
            return self.output or self.error
        # In `make | tail` and `make; echo done`, the status is the last command's.
        is_unsure = self.status is None or any(mark in command for mark in "|;\n")
        seems_failed = is_unsure and not re.fullmatch(_VIEWER, command) and re.search(_ERROR_WORDS, self._tail)
        return self.output if seems_failed else ""


def _status(result: dict, output: str) -> int | None:
    for name in ("exit_code", "exitCode"):
        if isinstance(result.get(name), int):
            return result[name]
    if "llmContent" in result or "textResultForLlm" in result:
        return next((int("".join(groups)[:9]) for groups in reversed(re.findall(_STATUS_LINE, output))), 0)
    return 0 if "stdout" in result else None
