"""Work that must not keep an agent waiting."""

import os
import sys
from pathlib import Path

# The package's parent is a folder or the zipapp; either can stand on sys.path.
LAUNCHER = "import sys; sys.path.insert(0, sys.argv.pop(1)); from flaremo_cli.main import main; sys.exit(main())"


def start(*arguments: str, cwd: str | Path | None = None) -> bool:
    """Run `flaremo ARGUMENTS` detached and silent. Returns whether it started."""
    import subprocess

    from flaremo_cli.local.config import home

    location = str(Path(__file__).absolute().parents[2])
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        # -I keeps the user's repository off sys.path, where its json.py would be run in place of Python's.
        subprocess.Popen(
            [sys.executable, "-I", "-X", "utf8", "-c", LAUNCHER, location, *arguments],
            cwd=cwd,
            env=os.environ | {"FLAREMO_HOME": str(home())},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=flags,
        )
    except (OSError, ValueError):
        return False
    return True
