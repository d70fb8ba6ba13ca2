"""Where a `git push` goes."""

from collections.abc import Callable

from flaremo_common.guards.disk import NoDisk
from flaremo_common.guards.script import Run
from flaremo_common.guards.shell import UNKNOWN


def destinations(run: Run, current: Callable[[], str | None], disk: NoDisk) -> list[str]:
    """The remote's branches that it would update, with `*` for all. `current` gives the one checked out."""
    flags, refspecs = run.arguments.flags, run.arguments.operands[2:]
    if {"--all", "--branches", "--mirror"} & flags:
        return ["*"]
    if not refspecs:
        return [] if "--tags" in flags or not (branch := current()) else [_by_settings(branch, run.folder, disk)]
    found = []
    for before, refspec in zip(["", *refspecs], refspecs, strict=False):
        _, colon, name = refspec.lstrip("+").rpartition(":")
        name = name.removeprefix("refs/heads/").removeprefix("heads/")
        if "tag" in (before, refspec) or name.startswith("refs/"):
            continue
        # A name that is computed at run time is taken for the current branch, unless the push deletes it.
        if name in ("HEAD", "@") or (name == UNKNOWN and "--delete" not in flags):
            found.append(current())
        elif name in ("", "*"):
            found.append("*")
        else:
            found.append(name if colon or "--delete" in flags else _by_settings(name, run.folder, disk))
    return list(filter(None, found))


def _by_settings(branch: str, folder: str, disk: NoDisk) -> str:
    """With `push.default` set to `upstream`, a branch that was cut from `origin/main` is pushed to main."""
    return disk.git(folder, "for-each-ref", "--format=%(push:lstrip=3)", f"refs/heads/{branch}") or branch
