"""The repositories that a git command names by an address: the one that it clones, or the one that it pushes to."""

import os
import posixpath

from flaremo_common.guards.script import HOSTED, Run, locate
from flaremo_common.guards.shell import UNKNOWN
from flaremo_common.project_key import normalise_project_key


def cloned(run: Run) -> tuple[str, str] | None:
    """The place that it clones, and the folder that it would make."""
    operands = run.arguments.operands
    command = ["clone"] if run.program == "git" else ["repo", "clone"]
    if run.program not in ("git", "gh", "glab") or operands[: len(command)] != command:
        return None
    source, folder, *_ = [*operands[len(command) :], "", ""]
    if not source or UNKNOWN in source:
        return None
    name = posixpath.basename(source.replace(":", "/").rstrip("/").removesuffix(".git").rstrip("/"))
    place = _place(source, run.folder) if run.program == "git" else HOSTED + normalise_project_key(source)
    return place, locate(folder or name, run.folder)


def pushed_to(run: Run) -> list[str]:
    """The place, if it is given by an address and not by a remote's name."""
    remote = run.arguments.value("--repo") or "".join(run.arguments.operands[1:2])
    is_address = ":" in remote or remote.startswith(("/", "../", "~/"))
    is_known = run.arguments.subcommand == "git push" and is_address and UNKNOWN not in remote
    return [_place(remote, run.folder)] if is_known else []


def _place(address: str, folder: str) -> str:
    if ":" in address and not address.startswith("file://") and not os.path.isabs(address):
        return HOSTED + normalise_project_key(address)
    return locate(address.removeprefix("file://"), folder)
