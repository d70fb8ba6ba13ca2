"""What running any agent headless shares: an empty folder, a bare environment and a time limit."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

# Our own environment holds a token, or a server's database password and keys, so only these are passed on.
_PASSED_ON = (
    "PATH HOME USER LOGNAME LANG LC_* TZ TMPDIR XDG_* DBUS_SESSION_BUS_ADDRESS *_PROXY *_proxy SSL_CERT_* "
    "NODE_EXTRA_CA_CERTS DO_NOT_TRACK SYSTEMROOT COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA TEMP TMP"
)
_LOGGED_OUT = re.compile(
    r"not logged in|/login|log ?in again|sign in again|unauthorized|authenticat|auth method|api.key|\b401\b", re.I
)
_USAGE_LIMIT = re.compile(r"(?:usage|rate|weekly|session|your)[ _]limit|quota|credit balance|\b429\b", re.I)
# For the programs that work with any provider.
PROVIDER_KEYS = (
    "ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY OPENROUTER_API_KEY DEEPSEEK_API_KEY MOONSHOT_API_KEY ZAI_API_KEY "
    "MISTRAL_API_KEY GROQ_API_KEY XAI_API_KEY"
)
MAX_OUTPUT_CHARS = 16_000_000
USAGE_LIMIT_PAUSE = 1800


class Failed(Exception):
    """`problem` is not_installed, logged_out, usage_limit, hung or program_failed."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem


class Answer(NamedTuple):
    text: str
    # Zero if the program doesn't say.
    tokens: int = 0


class Headless:
    """With no `model`, the program uses its own default."""

    title: str
    command: str
    own_variables: str

    def __init__(self, model: str, timeout: float) -> None:
        self.model = model
        self.timeout = timeout

    @classmethod
    def path(cls) -> str | None:
        return shutil.which(cls.command)

    @classmethod
    def is_supported(cls) -> bool:
        """Whether the installed version can be run with no tools."""
        return True

    def ask(self, instructions: str, message: str) -> Answer:
        """`message` is JSON. Raises Failed."""
        with tempfile.TemporaryDirectory(prefix="flaremo-dream-", ignore_cleanup_errors=True) as folder:
            (Path(folder) / "instructions.md").write_text(instructions, encoding="utf-8")
            # In a prompt, "@path" makes the program attach that file. JSON can spell the sign another way.
            answer = self._answer(Path(folder) / "instructions.md", message.replace("@", "\\u0040"), Path(folder))
        if not isinstance(answer.text, str):
            raise Failed("program_failed")
        return answer

    def _answer(self, instructions: Path, message: str, folder: Path) -> Answer:
        """`folder` is for files, and is deleted afterwards."""
        raise NotImplementedError

    def _run(self, arguments: list[str], prompt: str, folder: Path, variables: Mapping[str, str]) -> tuple[str, str]:
        """What the program printed, and its errors."""
        if not (program := self.path()):
            raise Failed("not_installed")
        patterns = f"{_PASSED_ON} {self.own_variables}".split()
        environment = {name: value for name, value in os.environ.items() if any(fnmatchcase(name, p) for p in patterns)}
        # Should a hook of ours run all the same, it captures nothing and starts no reader.
        environment |= {**variables, "FLAREMO_CAPTURE": "off"}
        (folder / "empty").mkdir(exist_ok=True)
        (folder / "prompt").write_text(prompt, encoding="utf-8")
        # Files and not pipes, which a child of the program could hold open after it has ended.
        with open(folder / "prompt") as stdin, open(folder / "out", "w") as out, open(folder / "err", "w") as err:
            streams: dict[str, Any] = {"stdin": stdin, "stdout": out, "stderr": err}
            try:
                process = subprocess.Popen(
                    [program, *arguments], cwd=folder / "empty", env=environment, start_new_session=True, **streams
                )
            except OSError:
                raise Failed("not_installed") from None
        try:
            process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            raise Failed("hung") from None
        finally:
            _stop(process)
        return _start_of(folder / "out"), _start_of(folder / "err")


def events(printed: str) -> Iterator[dict[str, Any]]:
    """The JSON objects among its lines. With `verbose` set, Claude Code prints them as one list."""
    for line in printed.split("\n"):
        with suppress(ValueError, RecursionError):
            value = json.loads(line)
            yield from (event for event in (value if isinstance(value, list) else [value]) if isinstance(event, dict))


def failure(complaint: str) -> Failed:
    if _USAGE_LIMIT.search(complaint):
        return Failed("usage_limit")
    return Failed("logged_out" if _LOGGED_OUT.search(complaint) else "program_failed")


def link(theirs: Path, ours: Path) -> None:
    """Link to a log-in file. A copy won't do: a program renews it in place, and the old token then stops working."""
    if theirs.exists():
        # On Windows a symbolic link needs a privilege.
        (os.link if sys.platform == "win32" else os.symlink)(theirs.absolute(), ours)


def settings_in(path: Path) -> dict[str, Any]:
    """A program's settings, in JSON that may have comments and trailing commas. Empty if there is no such file."""
    string = r'("(?:[^"\\]|\\.)*")'
    try:
        text = re.sub(rf"{string}|//[^\n]*|/\*.*?\*/", r"\1", path.read_text(encoding="utf-8-sig"), flags=re.S)
        return dict(json.loads(re.sub(rf"{string}|,(?=\s*[}}\]])", r"\1", text).strip() or "{}"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError):
        raise Failed("program_failed") from None


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With all that it started."""
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _start_of(path: Path) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read(MAX_OUTPUT_CHARS)
