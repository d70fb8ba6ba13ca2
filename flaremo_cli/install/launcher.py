"""The script that hooks run.

Desktop apps have no PATH to speak of, and Codex and Hermes ask for approval again whenever a hook's command
changes. So hooks name this one file, and only the file knows which Python and which copy of the CLI to run.
"""

import shlex
import sys
from pathlib import Path

from flaremo_cli.install.edits import SIGNATURE, Edit, OwnFile
from flaremo_cli.local import background, config, sandbox

_WINDOWS = sys.platform == "win32"


def path() -> Path:
    return config.home() / "bin" / ("flaremo.cmd" if _WINDOWS else "flaremo")


def command() -> str:
    if not _WINDOWS:
        return shlex.quote(str(path()))
    # Forward slashes suit both cmd and Git Bash.
    return f'"{path().as_posix()}"' if " " in str(path()) else path().as_posix()


def is_on_path() -> bool:
    import shutil

    return shutil.which("flaremo") is not None


def name_for_agents() -> str:
    return command() if path().exists() and not is_on_path() else "flaremo"


def agent_commands() -> list[str]:
    """How each command that an agent may run unasked begins, by the short name and by the launcher's path."""
    return [f"{program} {name}" for program in ("flaremo", command()) for name in sandbox.AGENT_COMMANDS]


def zipapp_copy() -> Path:
    return path().with_name("flaremo.pyz")


def running_from() -> Path:
    """The folder or the zipapp that holds this package."""
    return Path(__file__).absolute().parents[2]


def edit() -> Edit:
    # A zipapp is copied, since a download tends to be moved or deleted.
    location = zipapp_copy() if running_from().is_file() else running_from()
    arguments = [sys.executable, "-I", "-X", "utf8", "-c", background.LAUNCHER, str(location)]
    return OwnFile(path(), _batch_file(arguments) if _WINDOWS else _shell_script(arguments), mode=0o700)


def _shell_script(arguments: list[str]) -> str:
    """A hook exits 0 whatever happens, since some harnesses block the tool call otherwise. -S starts it sooner."""
    python, *rest = map(shlex.quote, arguments)
    return f"""#!/bin/sh
# {SIGNATURE}
[ -n "$FLAREMO_HOME" ] || export FLAREMO_HOME={shlex.quote(str(config.home()))}
if [ -x {python} ] && [ -e {rest[-1]} ]; then
    [ "$1" = hook ] || exec {python} {" ".join(rest)} "$@"
    {python} -S {" ".join(rest)} "$@" && exit 0
fi
problem='FlareMo is moved, removed or damaged: no memory is loaded and no guard acts. Run `flaremo init` again.'
echo "$problem" >&2
case "$1 $2 $3" in
    "hook antigravity pre-tool") ;;  # It takes any reply for a refusal.
    "hook "*" session-start") echo "{{\\"systemMessage\\": \\"$problem\\"}}" ;;
    "hook "*) echo '{{}}' ;;
    *) exit 1 ;;
esac
"""


def _batch_file(arguments: list[str]) -> str:
    line = " ".join(f'"{argument}"' for argument in arguments).replace("%", "%%")
    home = str(config.home()).replace("%", "%%")
    lines = ["@echo off", f"rem {SIGNATURE}", "setlocal", "chcp 65001 >nul"]
    return "\r\n".join(
        [
            *lines,
            f'if not defined FLAREMO_HOME set "FLAREMO_HOME={home}"',
            f"{line} %*",
            'if "%~1"=="hook" exit /b 0',
            "exit /b %errorlevel%",
            "",
        ]
    )
