"""What `init` does to one file, as functions from the text that is there to the text that should be."""

import contextlib
import re
from pathlib import Path

from flaremo_cli.errors import LeftAlone
from flaremo_cli.local import config, files
from flaremo_cli.terminal.messages import tr

SIGNATURE = "Written by flaremo init, which replaces it. flaremo uninstall removes it."
# Raise the number when a file that holds hooks gains an event or a tool, so that people are told to run `init`.
HOOKS_SIGNATURE = f"{SIGNATURE} Hooks 2."


class Edit:
    """None stands for a missing file. In `notes`, `add` keeps what `remove` needs to put the file back as it was."""

    path: Path
    mode = 0o600  # For a new file.

    def add(self, text: str | None, notes: dict) -> str:
        raise NotImplementedError

    def remove(self, text: str, notes: dict) -> str | None:
        raise NotImplementedError

    def has_old_hooks(self) -> bool:
        """Whether the file has those of an earlier release, which miss events or tools."""
        with contextlib.suppress(LeftAlone, OSError):
            return mentions_hooks(self.path) and not self.is_current(self.path.read_text("utf-8-sig", "replace"))
        return False

    def is_current(self, text: str) -> bool:
        """Whether the hooks in the text cover all that this release's do."""
        return self.add(text, {}) == text


class OwnFile(Edit):
    """A file that is ours alone, as its signature shows."""

    def __init__(self, path: Path, content: str, mode: int = 0o644) -> None:
        self.path = path
        self.content = content
        self.mode = mode

    def add(self, text: str | None, notes: dict) -> str:
        if text and SIGNATURE not in text:
            raise LeftAlone(tr("FlareMo didn't write it; move it away first", "它不是 FlareMo 写的，请先把它移走"))
        return self.content

    def remove(self, text: str, notes: dict) -> str | None:
        return None if SIGNATURE in text else text

    def is_current(self, text: str) -> bool:
        return HOOKS_SIGNATURE in text or HOOKS_SIGNATURE not in self.content


def mentions_hooks(path: Path, harness: str = "[a-z]") -> bool:
    with contextlib.suppress(OSError):
        return path.is_file() and bool(re.search(rf"flaremo\S* hook {harness}".encode(), path.read_bytes()))
    return False


def receipt_path() -> Path:
    return config.home() / "installed.json"


def recorded_files() -> list[Path]:
    """Those that `init` has changed."""
    return [path for path in map(Path, files.read_json(receipt_path())) if path.is_absolute()]


def notes_on(path: Path) -> dict:
    """What `add` noted when it last changed the file."""
    notes = files.read_json(receipt_path()).get(str(path))
    return notes if isinstance(notes, dict) else {}


def packaged_text(package: str, name: str) -> str:
    import pkgutil  # It also reads from the zipapp.

    return (pkgutil.get_data(package, name) or b"").decode().replace("\r\n", "\n")
