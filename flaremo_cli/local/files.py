"""Private files that survive a crash and concurrent commands."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

try:  # Python's own SHA-256. `hashlib` loads OpenSSL, which would be a tenth of a hook's time.
    _sha256 = import_module("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:
    _sha256 = import_module("hashlib").sha256

ABANDONED_SECONDS = 600


def digest(*parts: str) -> str:
    """A file name for things that can't be one: addresses, project keys, tokens."""
    return _sha256("\0".join(parts).encode("utf-8", "backslashreplace")).hexdigest()[:24]


def make_private_folder(folder: Path) -> None:
    # mkdir(parents=True) would give the parents default permissions.
    if not folder.is_dir():
        if folder.parent != folder:
            make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_atomically(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Replace `path` with a mode-0600 file. Readers see the old content or the new, never a part."""
    make_private_folder(path.parent)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=_open_private) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        _sync_folder(path.parent)


def write_json(path: Path, value: object, *, durable: bool = False) -> None:
    write_atomically(path, json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace"), durable=durable)


def read_json(path: Path) -> dict:
    """The object in `path`; empty if the file is missing or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def load_attributes(target: object, saved: dict) -> None:
    """Set each attribute that `target` has to its saved value, unless that is missing or of another type."""
    vars(target).update({name: saved[name] for name, old in vars(target).items() if type(saved.get(name)) is type(old)})


def remove_abandoned_drafts(folder: Path) -> None:
    """Clear away what a killed writer left."""
    for draft in folder.glob(".*.tmp"):
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime >= ABANDONED_SECONDS:
                draft.unlink()


@contextlib.contextmanager
def lock(path: Path, wait: float = 0) -> Iterator[bool]:
    """Yield whether the lock was got within `wait` seconds. The system frees it if the holder dies."""
    make_private_folder(path.parent)
    give_up_at = time.monotonic() + wait
    with open(path, "ab", opener=_open_private) as file:
        while not (held := _try_lock(file.fileno())) and time.monotonic() < give_up_at:
            time.sleep(0.02)
        yield held


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _replace(source: Path, target: Path) -> None:
    # Windows refuses while a reader has the target open.
    for _ in range(20 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            os.replace(source, target)
            return
        time.sleep(0.05)
    os.replace(source, target)


def _sync_folder(folder: Path) -> None:
    # Windows and some network file systems can't sync a folder.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
