"""What matching may learn from the file system."""

import contextlib
import os
from itertools import islice

_MAX_EXPANSIONS = 64  # Of shell patterns, in one call.
_MAX_MATCHES = 500  # For one pattern.
_MAX_GIT_QUESTIONS = 8
_GIT_SECONDS = 3
_MAX_CHARS = 2 * 1024 * 1024


class NoDisk:
    """For a call that is only tried, as on the server, whose own files say nothing about the caller's."""

    def real(self, path: str) -> str:
        return path

    def expand(self, pattern: str) -> list[str]:
        """The paths that a shell would put in a pattern's place."""
        return []

    def is_folder(self, path: str) -> bool:
        return False

    def kinds_of_write(self, path: str) -> tuple[str, ...]:
        return ("create", "modify")

    def text(self, path: str, most: int = _MAX_CHARS) -> str:
        return ""

    def script(self, path: str) -> str:
        """The text of a script whose commands are to be judged as if they had been typed."""
        return ""

    def git(self, folder: str, *question: str) -> str:
        """What git prints there. Empty if it fails."""
        return ""

    def variables(self) -> dict[str, str]:
        """The environment's variables that name a place."""
        return {}


class Disk(NoDisk):
    def __init__(self) -> None:
        self._expansions = 0
        self._git_answers: dict[tuple[str, ...], str] = {}

    def real(self, path: str) -> str:
        try:
            return os.path.realpath(path).replace(os.sep, "/") if os.path.isabs(path) else path
        except ValueError:  # No file can have this name.
            return path

    def expand(self, pattern: str) -> list[str]:
        if {"*", "?", "["}.isdisjoint(pattern) or self._expansions >= _MAX_EXPANSIONS or not os.path.isabs(pattern):
            return []
        import glob

        self._expansions += 1
        try:
            return [path.replace(os.sep, "/") for path in islice(glob.iglob(pattern), _MAX_MATCHES)]
        except ValueError:
            return []

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def kinds_of_write(self, path: str) -> tuple[str, ...]:
        return ("modify",) if os.path.lexists(path) else ("create",)

    def text(self, path: str, most: int = _MAX_CHARS) -> str:
        try:
            if os.path.isfile(path):  # Opening a pipe would hang.
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    return file.read(most)
        except OSError:
            pass
        return ""

    def variables(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if os.path.isabs(value) and name != "OLDPWD"}

    def git(self, folder: str, *question: str) -> str:
        asking = ("git", "-C", folder, *question)
        if asking not in self._git_answers and len(self._git_answers) < _MAX_GIT_QUESTIONS:
            import subprocess

            self._git_answers[asking] = ""
            with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
                done = subprocess.run(asking, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
                self._git_answers[asking] = "" if done.returncode else done.stdout.decode("utf-8", "replace").strip()
        return self._git_answers.get(asking, "")
