"""Which files a fact is about, and how closely. The server, the offline CLI and `verify` share it."""

import re
from collections.abc import Iterable

from flaremo_common import globs, limits

# Without a folder, only a known ending tells a file from `os.path` or example.com.
_ENDINGS = (
    "c|cc|cfg|cjs|conf|cpp|cs|css|csv|dart|ex|exs|go|gradle|graphql|h|hpp|html|ini|java|js|json|jsx|kt|kts|lock|lua|md"
    "|mjs|mod|php|prisma|properties|proto|py|rb|rs|scala|scss|sh|sql|svelte|swift|tf|toml|ts|tsx|txt|vue|xml|yaml|yml"
)
_PART = r"[\w.@\[\]+-]{1,100}"
# Chinese has no spaces, so only a slash shows where a name in it begins.
_LATER_PART = rf"(?:{_PART}|\({_PART}\)|[\u4e00-\u9fff][\u4e00-\u9fff\d_-]{{0,40}})"
_WITHOUT_AN_ENDING = (
    r"(?:Docker|Container|Make|Gem|Rake|Jenkins|Proc|[Jj]ust)file|\.(?:env(?:\.[a-z]+)?|[a-z]+(?:rc|ignore))"
)
_NAMED = re.compile(
    rf"(?<![\w./\\@~$*}}>\[\]+-])(?:\./)?({_PART}/(?:{_LATER_PART}/){{0,19}}{_LATER_PART}\.[A-Za-z]\w{{0,9}}"
    rf"|{_PART}\.(?:{_ENDINGS})|(?:{_PART}/){{0,20}}(?:{_WITHOUT_AN_ENDING}))"
    r"(?![\w/*-]|\.\w)",
    re.ASCII,
)
# Forms that other words have too, such as and/or. They come after the surer names.
_MAY_BE_NAMED = [
    rf"(?a)(?<![\w./\\@~$*}}>\[\]+:-])(?:\./)?({path})(?![\w/*-]|\.\w)"
    for path in (
        rf"(?:[A-Za-z]:)?/(?:{_LATER_PART}/){{2,20}}{_LATER_PART}\.[A-Za-z]\w{{0,9}}",
        rf"(?<![\u4e00-\u9fff])[\u4e00-\u9fff]{{1,40}}/(?:{_LATER_PART}/){{0,19}}{_LATER_PART}\.[A-Za-z]\w{{0,9}}",
        r"(?:\.?[a-z][a-z\d_-]{0,100}/){1,20}[a-z][a-z\d_-]{0,100}",
    )
]
# In backticks a name may have spaces. A command's first word has no folder and no capital.
_IN_BACKTICKS = (
    rf"`(?:\./)?((?=[^ `]*/|[^a-z\s])[\w./()-]{{1,200}}(?: [\w(][\w./()-]{{0,200}}){{0,9}}\.(?:{_ENDINGS}))`"
)
# Many folders have a file called this, so the name means only the one at that very path.
_USUAL_NAME = re.compile(
    r"(?i)(?:__init__|app|build|cargo|config|conftest|constants|go|index|layout|lib|main|mod|models|package|page|pom"
    rf"|pyproject|readme|route|settings|setup|tsconfig|types|urls|utils|views)\.\w+|{_WITHOUT_AN_ENDING}"
)

Closeness = tuple[int, int]  # Sorts the closest first.
CITES: Closeness = (0, 0)


def named_in(statement: str) -> list[str]:
    """The files that a statement names, as it spells them."""
    found = _NAMED.findall(statement)
    found += [name for form in (_IN_BACKTICKS, *_MAY_BE_NAMED) for name in re.findall(form, statement)]
    names = (name.lstrip("[") if "]" not in name else name for name in found)
    return list(dict.fromkeys(name for name in names if ".." not in name.split("/")))[: limits.PATHS]


def is_absolute(name: str) -> bool:
    return name.startswith("/") or name[1:3] == ":/"


def pattern_for(name: str) -> str:
    """A glob for the files that a name may mean. People leave out the folders above it."""
    return name if is_absolute(name) or _USUAL_NAME.fullmatch(name.rpartition("/")[2]) else f"**/{name}"


def closeness_by_name(name: str, path: str) -> Closeness | None:
    if name == path:
        return CITES
    return (0, 1) if path.endswith(f"/{name}") and pattern_for(name) != name else None


def closeness_by_glob(glob: str, path: str) -> Closeness | None:
    """The more of the path that a glob spells out, the narrower it is."""
    fitting = ["/".join(parts) for parts in globs.spellings(glob) if globs.covers("/".join(parts), path)]
    if not fitting:
        return None
    return CITES if path in fitting else (1, -max(len(re.sub(r"\*+/?|\?", "", one)) for one in fitting))


def closeness(path: str, *, statement: str, cited: Iterable[str], patterns: Iterable[str]) -> Closeness | None:
    """None if the fact is not about the file."""
    names = named_in(statement) if path.rpartition("/")[2] in statement else []
    ways = [
        CITES if path in cited else None,
        *(closeness_by_name(name, path) for name in names),
        *(closeness_by_glob(glob, path) for glob in patterns),
    ]
    return min(filter(None, ways), default=None)
