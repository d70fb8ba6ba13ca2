"""Path patterns, counted from a repository's root."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

MAX_SPELLINGS = 64
_BRACES = r"\{([^{}]*,[^{}]*)\}"  # `re` compiles each on first use, which most tool calls never come to.
# The end of a word after which a space can't well be part of a name.
_FINISHED = r"(?:[*/]|\.[a-z]{1,5}|\.\{[^{}]*\})[,;]?$"
_TYPED = r'"([^"]*)"|`([^`]*)`|“([^“”]*)”|((?:\{[^{}]*\}|[^,，、;；|\n"`“])+)'
# Spaces that don't separate patterns: in a name such as `User Guide/`, and in `{ts, tsx}`.
_INNER_SPACES = r"(?:^|(?<=/))(?:[A-Z][a-z]+ )+(?=[A-Z][a-z]+[/.])|\{[^{}]*\}"


class Unclear(ValueError):
    """Its argument is a text that may be one pattern or several."""


def listed(typed: str) -> list[str]:
    """The patterns in a form's field or a table's cell. One in quotes is taken as it stands."""
    found: list[str] = []
    for *quoted, plain in re.findall(_TYPED, typed):
        found += filter(str.strip, quoted)
        for pattern in separate(plain):
            if " " in re.sub(_INNER_SPACES, "", pattern):
                raise Unclear(pattern)
            found.append(pattern)
    return found


def as_typed(patterns: Sequence[str]) -> str:
    """Text that `listed` reads back as these patterns."""
    return ", ".join(f'"{one}"' if re.search(r"[\s,，、;；|]", re.sub(_BRACES, "", one)) else one for one in patterns)


def separate(typed: str) -> list[str]:
    """`web/** api/**` is two patterns, and `docs/Meeting *.md` is one."""
    found: list[str] = []
    for word in typed.split():
        last = found[-1] if found else ""
        shares_folder = "/" in word and "/" in last and word.partition("/")[0] == last.partition("/")[0]
        is_in_braces = last.count("{") > last.count("}")
        if last and (is_in_braces or not (re.search(_FINISHED, last) or shares_folder)):
            found[-1] += word if is_in_braces and last.endswith(",") else f" {word}"
        else:
            found[-1:] = [last.rstrip(",;"), word] if last else [word]
    return found


def clean(glob: str) -> str:
    """One spelling for a pattern. Raises ValueError, with the reason, for one that can't match in a repository."""
    glob = re.sub(r"^(?:\./|/)+", "", re.sub(r"/+", "/", glob.strip().replace("\\", "/")))
    glob += "**" if glob.endswith("/") else ""
    if glob in ("", "."):
        raise ValueError("it names no file")
    if ".." in glob.split("/") or re.match(r"~/|[A-Za-z]:/", glob):
        raise ValueError("it must be counted from the repository's root, as in src/**/*.py")
    spellings(glob)
    return glob


def covers(glob: str, path: str) -> bool:
    """Whether a pattern matches a path or a folder above it. One such as `*.py` matches at any depth."""
    names = path.split("/")
    return any(_matches_start(parts, names) for parts in spellings(glob))


def select(glob: str, paths: Sequence[str]) -> list[int]:
    """The positions of the paths that a pattern covers. It is quicker than asking `covers` about each."""
    found: set[int] = set()
    for parts in spellings(glob):
        left: Sequence[int] = range(len(paths))
        for part in parts:
            if clue := "" if "[" in part else max(part.replace("?", "*").split("*"), key=len):
                left = [index for index in left if clue in paths[index]]
        found.update(index for index in left if _matches_start(parts, paths[index].split("/")))
    return sorted(found)


def is_inside(folder: str, glob: str) -> bool:
    """Whether work that starts in `folder` is within the pattern's area, as `web/src` is for `web/**/*.ts`."""
    if not folder:
        return False
    names = folder.split("/")
    for parts in spellings(glob):
        areas = [parts[: parts.index("**")]] if "**" in parts else [parts]
        if "**" not in parts and len(names) == len(parts) - 1:  # The folder that holds the files it names.
            areas.append(parts[:-1])
        if any(area and _matches_start(area, names) for area in areas):
            return True
    return False


@lru_cache(maxsize=1024)
def spellings(glob: str) -> tuple[tuple[str, ...], ...]:
    """The pattern's parts, once for each choice among its `{a,b}` groups."""
    done: list[tuple[str, ...]] = []
    waiting = [glob]
    while waiting:
        if "{" in (text := waiting.pop()) and (group := re.search(_BRACES, text)):
            waiting += [text[: group.start()] + choice + text[group.end() :] for choice in group[1].split(",")]
        else:
            done.append(("**", text) if "/" not in text and "*" in text else tuple(text.split("/")))
        if len(done) + len(waiting) > MAX_SPELLINGS:
            raise ValueError(f"its braces give more than {MAX_SPELLINGS} patterns")
    return tuple(done)


def _matches_start(parts: tuple[str, ...], names: list[str]) -> bool:
    # The numbers of names that the parts so far can account for. No backtracking, so `**/**/**` costs no more.
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            # Brackets are also literal, for routes such as app/[id]/page.tsx.
            reached = {n + 1 for n in reached if n < len(names) and (names[n] == part or fnmatchcase(names[n], part))}
        if not reached:
            return False
    return True
