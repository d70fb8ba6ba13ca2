"""Which release last used the data folder."""

import re

from flaremo_common import __version__
from flaremo_site import folder
from ledger.runtime.environment import StartupError

_RELEASE_FILE = "release"


def check_folder() -> None:
    """Refuse a data folder that a newer release has used. This only reads."""
    try:
        found = (folder.data_dir() / _RELEASE_FILE).read_text(errors="replace").strip()
    except OSError:
        return
    if _numbers(found) > _numbers(__version__):
        raise StartupError(
            f"The data folder {folder.data_dir()} was last used by FlareMo {found}, and this is {__version__}. "
            + way_forward(f"FlareMo {found} or later")
        )


def note() -> None:
    path = folder.ensure() / _RELEASE_FILE
    if not path.exists() or path.read_text(errors="replace").strip() != __version__:
        path.write_text(f"{__version__}\n")


def way_forward(release: str) -> str:
    return (
        f"Nothing was changed. Install {release}. To stay on this release, point FLAREMO_DATA_DIR (and DATABASE_URL, "
        "if you use it) somewhere new and run `flaremo restore` on a backup from before the upgrade; "
        f"look in {folder.backups()}."
    )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]
