"""Host aliases from ~/.ssh/config, which people use to keep one key for each account."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

_SSH_HOST = r"(?:(?:git\+)?ssh://(?:[^/@]+@)?(?P<url>[^/:]+)|(?:[^/@]+@)?(?P<scp>[^/:]+)(?=:(?!//)))"
_INCLUDE_DEPTH = 3


def without_alias(url: str) -> str:
    """A remote's address with the host that ssh would really call."""
    if url.startswith(("https:", "http:")):  # Spares a hook compiling the pattern.
        return url
    if not (match := re.match(_SSH_HOST, url)) or not (host := _host_name(match["url"] or match["scp"])):
        return url
    return ("ssh://" if match["url"] else "git@") + host + url[match.end() :]


def _host_name(alias: str) -> str | None:
    applies = True
    for keyword, values in _settings(Path(os.path.expanduser("~/.ssh")), "config", _INCLUDE_DEPTH):
        if keyword in ("host", "match"):
            hits = [value for value in values if fnmatchcase(alias, value.removeprefix("!"))]
            applies = keyword == "host" and bool(hits) and not any(hit.startswith("!") for hit in hits)
        elif keyword == "hostname" and applies and values:
            return values[0].replace("%h", alias)
    return None


def _settings(folder: Path, name: str, depth: int) -> Iterator[tuple[str, list[str]]]:
    try:
        lines = (folder / name).read_text("utf-8-sig", "replace").splitlines()
    except (OSError, ValueError):
        return
    for line in lines:
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|[^\s=]+', line.partition("#")[0])]
        keyword, values = words[0].lower() if words else "", words[1:]
        if keyword != "include":
            yield keyword, values
        elif depth:
            from glob import glob

            for found in (one for value in values for one in sorted(glob(os.path.expanduser(value), root_dir=folder))):
                yield from _settings(folder, found, depth - 1)
