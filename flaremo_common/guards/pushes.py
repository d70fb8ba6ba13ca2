"""Where a `git push` goes."""

from flaremo_common.guards.arguments import Arguments
from flaremo_common.guards.shell import UNKNOWN

CURRENT = "HEAD"
EVERY = "*"


def destinations(arguments: Arguments) -> list[str]:
    """The remote's branches that it would update. CURRENT is the one checked out, and EVERY is all of them."""
    refspecs = arguments.operands[2:]
    if {"--all", "--branches", "--mirror"} & arguments.flags:
        return [EVERY]
    if not refspecs:
        return [] if "--tags" in arguments.flags else [CURRENT]
    branches = (spec for before, spec in zip(["", *refspecs], refspecs, strict=False) if "tag" not in (before, spec))
    return [name for name in map(_destination, branches) if not name.startswith("refs/")]


def _destination(refspec: str) -> str:
    name = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
    if name in ("", "*"):
        return EVERY
    # What a script works out here is nearly always the branch that it is on.
    return CURRENT if name in ("@", UNKNOWN) else name
