"""The files that a `find` would give from the folders below its start."""

import posixpath
from fnmatch import fnmatchcase

from flaremo_common.guards.disk import NoDisk
from flaremo_common.guards.script import Run, locate

_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir", "-delete", "-print", "-print0")


def files_of(find: Run, disk: NoDisk) -> list[str]:
    """Those that git doesn't ignore. Empty if it has a test that isn't known here, which may leave any of them out."""
    if find.words.count("-exec") > 1:  # The first is a test for the second.
        return []
    words = find.words[: next((at for at, word in enumerate(find.words) if word in _ACTIONS), None)]
    start = words.pop(0) if words and not words[0].startswith(("-", "!")) else "."
    tests = []
    while words:
        if is_negated := words[0] in ("!", "-not"):
            words.pop(0)
        if len(words) > 1 and words[0] in ("-name", "-iname", "-path"):
            tests.append((words[0], words[1], is_negated))
        elif is_negated or words[:2] != ["-type", "f"]:
            return []
        del words[:2]
    folder = disk.real(locate(start, find.folder))
    listed = disk.git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return [
        f"{folder}/{path}"
        for path in filter(None, listed)
        if all(_passes(test, pattern, posixpath.join(start, path)) != is_negated for test, pattern, is_negated in tests)
    ]


def _passes(test: str, pattern: str, path: str) -> bool:
    text = path if test == "-path" else posixpath.basename(path)
    return fnmatchcase(text.lower(), pattern.lower()) if test == "-iname" else fnmatchcase(text, pattern)
