"""The script that hooks run.

Desktop apps have no PATH to speak of, and Codex and Hermes ask for approval again whenever a hook's command
changes. So hooks name this one file, and only the file knows which Python and which copy of the CLI to run.
"""

import json
import re
import shlex
import sys
from pathlib import Path

from flaremo_cli.install.edits import SIGNATURE, Edit, OwnFile
from flaremo_cli.local import background, config, sandbox
from flaremo_cli.terminal.messages import tr

_WINDOWS = sys.platform == "win32"
# Set when the launcher has had to fall back on another Python or on the spare copy.
IS_MAKESHIFT = "FLAREMO_MAKESHIFT"
_OTHER_PYTHONS = (
    "python3 python3.15 python3.14 python3.13 python3.12 python3.11 "
    "/opt/homebrew/bin/python3 /usr/local/bin/python3 /usr/bin/python3"
)


def path() -> Path:
    return config.home() / "bin" / ("flaremo.cmd" if _WINDOWS else "flaremo")


def command() -> str:
    if not _WINDOWS:
        return shlex.quote(str(path()))
    # Forward slashes suit both cmd and Git Bash.
    return f'"{path().as_posix()}"' if re.search(r"[^\w:/.-]", path().as_posix()) else path().as_posix()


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


def broken_notice() -> str:
    return tr(
        "FlareMo is moved, removed or damaged: no memory is loaded and no guard acts. Run `flaremo init` again.",
        "FlareMo 已被移动、删除或损坏：不会加载记忆，拦截也不生效。请重新运行 `flaremo init`。",
    )


def edit(warnings: dict[str, dict]) -> Edit:
    """`warnings` has the replies for when nothing can be started, by harness and event."""
    # A zipapp is copied, since a download tends to be moved or deleted.
    location = zipapp_copy() if running_from().is_file() else running_from()
    arguments = [sys.executable, "-I", "-X", "utf8", "-c", background.LAUNCHER, str(location)]
    return OwnFile(path(), _batch_file(arguments) if _WINDOWS else _shell_script(arguments, warnings), mode=0o700)


def _shell_script(arguments: list[str], warnings: dict[str, dict]) -> str:
    """A hook exits 0 whatever happens, since some harnesses block the tool call otherwise. -S starts it sooner."""
    python, *options, location = map(shlex.quote, arguments)
    replies = "".join(
        f"""    "hook {names}") printf '%s\\n' {shlex.quote(json.dumps(reply, ensure_ascii=False))} ;;\n"""
        for names, reply in warnings.items()
    )
    return f"""#!/bin/sh
# {SIGNATURE}
[ -n "$FLAREMO_HOME" ] || export FLAREMO_HOME={shlex.quote(str(config.home()))}
python={python}
package={location}
if [ ! -f "$package" ] && [ ! -f "$package/flaremo_cli/main.py" ]; then
    export {IS_MAKESHIFT}=1
    package="${{0%/*}}/{zipapp_copy().name}"
fi
if [ ! -x "$python" ]; then
    export {IS_MAKESHIFT}=1
    for python in {_OTHER_PYTHONS} ""; do
        "$python" -ISc 'import sys; sys.exit(sys.version_info < (3, 11))' </dev/null 2>/dev/null && break
    done
fi
if [ -n "$python" ] && [ -e "$package" ]; then
    [ "$1" = hook ] || exec "$python" {" ".join(options)} "$package" "$@"
    "$python" -S {" ".join(options)} "$package" "$@" && exit 0
fi
echo {shlex.quote(broken_notice())} >&2
case "$1 $2 $3" in
    "hook antigravity pre-tool") ;;  # It takes any reply for a refusal.
{replies}    "hook "*) echo '{{}}' ;;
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
