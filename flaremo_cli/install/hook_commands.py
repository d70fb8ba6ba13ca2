"""The command lines that stand in an agent's settings."""

import json
import os
import re
import shlex
import sys

from flaremo_cli.install import launcher

IN_REPOSITORY = "--repo"
# In both languages, so that the settings don't depend on who last ran `init`.
MISSING_NOTICE = (
    "FlareMo is not installed where this agent runs, so no memory is loaded and no guard acts. "
    "Install it here and run flaremo login. 这里没有安装 FlareMo，记忆和拦截都不生效。"
)
_USUAL_LAUNCHER = "~/.flaremo/bin/flaremo"
_NAME = r"flaremo(?:\.\w+)?"
_PROGRAM = rf"""'(?:[^']|'"'"')*[/\\]{_NAME}'|"[^"]*[/\\]{_NAME}"|(?:\S*[/\\])?{_NAME}"""
_COMMAND = (
    rf"(?:& )?(?P<program>{_PROGRAM})(?P<hook> hook [a-z-]+ [a-z-]+)"
    rf"(?P<rest> \|\| {re.escape(_USUAL_LAUNCHER)} hook .*| {IN_REPOSITORY} 2>/dev/null \|\| flaremo hook .*)?"
)


def plain(harness: str, event: str) -> str:
    return f"{launcher.command()} hook {harness} {event}"


def portable(harness: str, event: str, otherwise: dict, *, in_powershell: bool = False) -> str:
    """Settings are often shared with a container or another machine, where the launcher's path leads nowhere.

    A hook that starts always succeeds, so what follows runs only there. `otherwise` is the reply if FlareMo is missing.
    """
    command = plain(harness, event)
    if sys.platform == "win32":  # PowerShell takes a quoted program for a string.
        return f"& {command}" if in_powershell and command.startswith('"') else command
    others = (f"{program} hook {harness} {event}" for program in (_USUAL_LAUNCHER, "flaremo"))
    return " || ".join([command, *others, f"echo {shlex.quote(json.dumps(otherwise, ensure_ascii=False))}"])


def committed(harness: str, event: str) -> str:
    """For a repository: the same on every machine, and silent where FlareMo is missing."""
    tries = (
        f"{program} hook {harness} {event} {IN_REPOSITORY} 2>/dev/null" for program in (_USUAL_LAUNCHER, "flaremo")
    )
    return " || ".join([*tries, "echo '{}'"])


def is_our_command(command: object) -> bool:
    """Whether it runs one of our hooks and nothing else, from whichever folder."""
    return isinstance(command, str) and bool(re.fullmatch(_COMMAND, command))


def does_the_same(present: str, wanted: str, *, or_less: bool) -> bool:
    """Whether an installed command can stay. With `or_less`, one that works only on this machine can too."""
    old, new = re.fullmatch(_COMMAND, present), re.fullmatch(_COMMAND, wanted)
    if not (old and new and new["rest"]) or old["hook"] != new["hook"] or IN_REPOSITORY in wanted:
        return present == wanted
    if old["program"] == new["program"]:
        return bool(old["rest"]) or or_less
    # Another machine's, which falls back on our launcher here.
    is_usual = str(launcher.path()) == os.path.expanduser(_USUAL_LAUNCHER)
    return bool(old["rest"]) and is_usual and not os.path.exists(shlex.split(old["program"])[0])
