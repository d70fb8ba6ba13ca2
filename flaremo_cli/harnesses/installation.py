"""Carries out edits on people's files, keeping their links, modes and encodings, and noting how to undo them."""

import codecs
import contextlib
import os
from pathlib import Path

from flaremo_cli import harnesses
from flaremo_cli.errors import LeftAlone
from flaremo_cli.harnesses.base import Harness
from flaremo_cli.hooks.payload import as_list
from flaremo_cli.install import launcher, skill
from flaremo_cli.install.edits import Edit, mentions_hooks, notes_on, receipt_path, recorded_files
from flaremo_cli.local import files
from flaremo_cli.terminal.messages import tr


class Change:
    """One file's planned change. Planning reads the file and raises `LeftAlone` if it must not be touched."""

    def __init__(self, edit: Edit, *, adding: bool) -> None:
        self.path, self.mode, self.adding = edit.path, edit.mode, adding
        self.notes = notes_on(self.path)
        try:
            self._mark, self.before = _read(self.path)
            self.after = self.before
            if adding:
                self.after = edit.add(self.before, self.notes)
            elif self.before is not None:
                self.after = edit.remove(self.before, self.notes)
            if self.is_needed and self.before is not None and not _is_writable(self.path):
                raise LeftAlone(tr("it is read-only", "它是只读文件"))
        except (LeftAlone, OSError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise LeftAlone(tr(f"{self.path} was left alone: {why}.", f"未改动 {self.path}：{why}。")) from None

    @property
    def is_needed(self) -> bool:
        return self.after != self.before

    def apply(self) -> None:
        if not self.is_needed:
            return
        receipt = files.read_json(receipt_path())
        folders = as_list(receipt.get("folders"))
        receipt[str(self.path)] = self.notes if self.adding else {}
        if self.after is None:
            Path(os.path.realpath(self.path)).unlink()
        else:
            folders += [str(folder) for folder in self.path.parents if not folder.exists()]
            _write(self.path, self._mark + self.after.encode("utf-8", "surrogateescape"), self.mode)
        for folder in map(str, self.path.parents):
            if folder in folders:
                with contextlib.suppress(OSError):  # Only an empty one goes.
                    os.rmdir(folder)
                    folders.remove(folder)
        files.write_json(receipt_path(), receipt | {"folders": folders})


def plan_install(harness: Harness) -> list[Change]:
    return [Change(edit, adding=True) for edit in [*harness.edits(), skill.edit(harness.skills)]]


def plan_uninstall(harness: Harness, *, keep_skill: bool) -> list[Change]:
    edits = harness.edits() if keep_skill else [*harness.edits(), skill.edit(harness.skills)]
    return [Change(edit, adding=False) for edit in edits]


def is_installed(harness: Harness) -> bool:
    """A settings file that can't be read counts if it mentions our hooks."""
    edit = harness.edits()[0]
    try:
        return Change(edit, adding=False).is_needed
    except LeftAlone:
        return mentions_hooks(edit.path)


def is_launcher_needed() -> bool:
    """Hooks may remain in a folder that the environment named for an earlier `init`, such as a second profile."""
    return any(map(mentions_hooks, recorded_files()))


def install_launcher() -> None:
    source = launcher.running_from()
    if not source.is_file():
        from flaremo_cli.install import bundle

        # A spare, for the day on which an upgrade of Python takes the installed package with it.
        files.write_atomically(launcher.zipapp_copy(), bundle.build(compiled=False))
    elif source != launcher.zipapp_copy():
        files.write_atomically(launcher.zipapp_copy(), source.read_bytes())
    files.make_private_folder(launcher.path().parent)
    Change(launcher.edit(_warnings()), adding=True).apply()


def remove_launcher() -> None:
    Change(launcher.edit({}), adding=False).apply()
    launcher.zipapp_copy().unlink(missing_ok=True)


def _warnings() -> dict[str, dict]:
    """By harness and event, the reply of a launcher that can't start FlareMo."""
    return {
        f"{each.name} {each.opening_event}": each.warning(each.opening_event, launcher.broken_notice())
        for each in harnesses.every()
    }


def _is_writable(path: Path) -> bool:
    # The mode is asked too, because root may write anything.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _read(path: Path) -> tuple[bytes, str | None]:
    """The byte-order mark and the text. Bytes that aren't UTF-8 come back out as they went in."""
    if not path.exists():
        return b"", None
    if not path.is_file():
        raise LeftAlone(tr("it isn't a regular file", "它不是普通文件"))
    data = path.read_bytes()
    if b"\0" in data:
        raise LeftAlone(tr("it is UTF-16 or binary; save it as UTF-8", "它是 UTF-16 或二进制文件，请另存为 UTF-8"))
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return mark, data[len(mark) :].decode("utf-8", "surrogateescape")


def _write(path: Path, data: bytes, new_mode: int) -> None:
    target = Path(os.path.realpath(path))  # Replacing a link would cut it off from a dotfiles repository.
    target.parent.mkdir(parents=True, exist_ok=True)
    old = target.stat() if target.exists() else None
    if old and old.st_nlink > 1:
        target.write_bytes(data)
        return
    files.write_atomically(target, data, durable=True)
    if old and hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):
            os.chown(target, old.st_uid, old.st_gid)
    target.chmod(old.st_mode & 0o7777 if old else new_mode)
