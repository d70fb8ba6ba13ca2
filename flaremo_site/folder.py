"""The data folder: everything that a local installation stores."""

import os
import secrets
import sys
from pathlib import Path

from ledger.runtime.environment import StartupError


def data_dir() -> Path:
    if chosen := os.environ.get("FLAREMO_DATA_DIR"):
        return Path(chosen).expanduser().absolute()
    if os.geteuid() == 0:
        return Path("/var/lib/flaremo")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/flaremo"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "flaremo"


def backups() -> Path:
    return Path(os.environ.get("FLAREMO_BACKUP_DIR") or data_dir() / "backups").expanduser().absolute()


def ensure(name: str = "") -> Path:
    """The data folder, or a folder in it, made if need be and closed to other accounts."""
    root = data_dir()
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StartupError(
            f"The data folder {root} can't be used: {error.strerror}. Set FLAREMO_DATA_DIR to a folder you can write."
        ) from None
    return root / name


def secret_key() -> str:
    """Django's signing key: FLAREMO_SECRET_KEY, or one made on first use and kept in the data folder."""
    if chosen := os.environ.get("FLAREMO_SECRET_KEY"):
        return chosen
    path = ensure() / "secret_key"
    try:
        if not path.exists():
            draft = path.with_name(f"secret_key.{os.getpid()}")
            with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(secrets.token_urlsafe(48))
                file.flush()
                os.fsync(file.fileno())
            try:
                # Unlike a rename, a link fails when another process got there first.
                os.link(draft, path)
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        return path.read_text().strip()
    except OSError as error:
        raise StartupError(f"{path} can't be used: {error.strerror}. Check who owns the data folder.") from None
