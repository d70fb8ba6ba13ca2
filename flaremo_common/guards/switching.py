"""Which branch a command would leave checked out."""

import re

from flaremo_common.guards.arguments import Arguments
from flaremo_common.guards.disk import NoDisk
from flaremo_common.guards.shell import UNKNOWN

PREVIOUS = "-"


def switched_to(arguments: Arguments, folder: str, disk: NoDisk) -> str | None:
    """Its name, PREVIOUS or UNKNOWN. None if the command stays where it is."""
    command, names = arguments.subcommand, arguments.operands[1:]
    if command == "gh pr" and names[:1] == ["checkout"]:
        return UNKNOWN
    if command == "git branch" and len(names) == 1 and {"-m", "-M", "--move"} & arguments.flags:
        return names[0]
    if command == "git rebase" and len(names) == 2:
        return names[1]
    if command not in ("git checkout", "git switch"):
        return None
    creating = ("-b", "-B", "--orphan") if command == "git checkout" else ("-c", "-C", "--create")
    if new := [value for flag, value in arguments.values[arguments.global_values :] if flag in creating]:
        return new[0]
    if len(names) != 1 or "--" in arguments.flags:
        return None
    if command == "git checkout" and _is_file(names[0], folder, disk):
        return None
    return UNKNOWN if "--detach" in arguments.flags else names[0]


def _is_file(name: str, folder: str, disk: NoDisk) -> bool:
    """A branch may be named `release-1.x`, and a file `Makefile`. Where both have the name, git takes the branch."""
    is_there = disk.kinds_of_write(f"{folder}/{name}") == ("modify",)
    may_be_file = re.search(r"\.[a-z]{1,4}$|/$", name[-5:]) or (is_there and disk.git(folder, "ls-files", "--", name))
    return bool(may_be_file) and not disk.git(folder, "for-each-ref", f"refs/heads/{name}", f"refs/remotes/*/{name}")
