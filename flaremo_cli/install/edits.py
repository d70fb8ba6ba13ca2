"""What `init` does to one file, as functions from the text that is there to the text that should be."""

import re
from pathlib import Path

from flaremo_cli.terminal.messages import tr

SIGNATURE = "Written by flaremo init, which replaces it. flaremo uninstall removes it."


class LeftAlone(Exception):
    """The file can't be changed safely. The message says why."""


class Edit:
    """None stands for a missing file. In `notes`, `add` keeps what `remove` needs to put the file back as it was."""

    path: Path
    mode = 0o600  # For a new file.

    def add(self, text: str | None, notes: dict) -> str:
        raise NotImplementedError

    def remove(self, text: str, notes: dict) -> str | None:
        raise NotImplementedError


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


def is_our_command(command: object) -> bool:
    """Whether it runs one of our hooks and nothing else, from whichever folder."""
    program = r"""'(?:[^']|'"'"')*[/\\]NAME'|"[^"]*[/\\]NAME"|(?:\S*[/\\])?NAME""".replace("NAME", r"flaremo(?:\.\w+)?")
    return isinstance(command, str) and bool(re.fullmatch(rf"(?:{program}) hook [a-z-]+ [a-z-]+", command))


def packaged_text(package: str, name: str) -> str:
    import pkgutil  # It also reads from the zipapp.

    return (pkgutil.get_data(package, name) or b"").decode().replace("\r\n", "\n")
