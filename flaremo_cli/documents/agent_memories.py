"""Where each coding agent keeps its own memory, and which project each file is about. Nothing here writes."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from flaremo_cli.documents.upload import Document, DocumentReader


@dataclass
class Memory:
    """A file, or the part of one that is about a single project."""

    document: Document
    # Whether it is about the project in this folder. None for what holds everywhere.
    is_about: Callable[[Path], bool] | None = None
    # Folders that it may be about, as far as the agent's files tell.
    folders: list[Path] = field(default_factory=list)
    # Its project in the agent's own words, where one file is about several.
    subject: str = ""


def _root(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def claude_code(reader: DocumentReader, here: Path) -> Iterator[Memory]:
    root = _root("CLAUDE_CONFIG_DIR", "~/.claude")
    for folder in sorted(root.glob("projects/*/memory")):
        yield from _topic_files(reader, folder, _is_claude_name(folder.parent.name), _session_folders(folder.parent))
    for settings in (here / ".claude/settings.local.json", root / "settings.json"):
        if isinstance(chosen := _json_file(settings).get("autoMemoryDirectory"), str) and chosen:
            yield from _topic_files(reader, here / Path(chosen).expanduser(), here.__eq__, [here])
            break


def _is_claude_name(name: str) -> Callable[[Path], bool]:
    def matches(folder: Path) -> bool:
        # JavaScript replaces UTF-16 units, so a character beyond the first plane becomes two dashes.
        spelled = re.sub("[^A-Za-z0-9]", lambda char: "-" * (1 + (ord(char[0]) > 0xFFFF)), str(folder))
        return name == spelled or (len(spelled) > 200 and name.startswith(spelled[:200]))

    return matches


def _session_folders(project: Path) -> list[Path]:
    """The folder's name can't be turned back into a path, but transcripts say where they were recorded."""
    for transcript in project.glob("*.jsonl"):
        try:
            with transcript.open("rb") as file:
                if found := re.search(rb'"cwd": ?("(?:[^"\\]|\\.)+")', file.read(200_000)):
                    folder = Path(json.loads(found[1]))
                    return [folder, *folder.parents]
        except (OSError, ValueError):
            continue
    return []


def _json_file(path: Path) -> dict:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def _topic_files(
    reader: DocumentReader, folder: Path, is_about: Callable[[Path], bool], folders: list[Path]
) -> Iterator[Memory]:
    for path in sorted(folder.rglob("*.md")):
        if document := reader.read(path):
            if path.name == "MEMORY.md":
                document.text = _without_pointers(document.text, folder)
            yield Memory(document, is_about, folders)


def _without_pointers(index: str, folder: Path) -> str:
    """An index line only summarises a topic file, which is imported whole. Other lines are memories themselves."""

    def blank_if_pointer(line: re.Match[str]) -> str:
        return "" if os.path.isfile(folder / line[1]) else line[0]

    return re.sub(r"(?m)^[ \t]*[-*] +\[[^\]\n]*\]\(([^)\n]+\.md)\).*$", blank_if_pointer, index)


def zcode(reader: DocumentReader, here: Path) -> Iterator[Memory]:
    for folder in sorted(Path.home().glob(".zcode/cli/memories/projects/*/memory")):
        yield from _topic_files(reader, folder, _is_zcode_name(folder.parent.name), [])


def _is_zcode_name(name: str) -> Callable[[Path], bool]:
    return lambda folder: name.endswith("-" + hashlib.sha256(os.fsencode(folder)).hexdigest()[:16])


_CODEX_EVERYWHERE = ("user profile", "user preferences", "general tips")
_CODEX_ANY_FOLDER = r"(?i)\W*(?:(?:any|all|global)(?: (?:repo|project|folder|workspace|checkout|cwd)\w*)?\W*)?$"
_CODEX_LASTING = ("user preferences", "reusable knowledge", "failures and how to do differently")


def codex(reader: DocumentReader, here: Path) -> Iterator[Memory]:
    root = _root("CODEX_HOME", "~/.codex") / "memories"
    if summary := reader.read_if_present(root / "memory_summary.md"):
        summary.text = _only_sections(summary.text, _CODEX_EVERYWHERE)
        yield Memory(summary)
    if not (handbook := reader.read_if_present(root / "MEMORY.md")):
        return
    lines_before = 0
    for group in re.split(r"(?m)^(?=# )", handbook.text):
        # Blank lines stand in for the other groups, so that evidence cites the file's real line numbers.
        text = "\n" * lines_before + _only_sections(group, _CODEX_LASTING)
        lines_before += group.count("\n")
        named = re.search(r"(?m)^\W*applies_to:.*?cwd=([^;\n]*)", group)
        folders = _paths_in(named[1]) if named else []
        part = Document(handbook.name, text, handbook.observed_at)
        if named and not re.match(_CODEX_ANY_FOLDER, named[1]):
            # "cwd=billing-service checkouts" is about some project, though it names no folder to tell which.
            yield Memory(part, _holds_any(folders), folders, subject=f"cwd={named[1].strip()}")
        else:
            yield Memory(part)


def _paths_in(listing: str) -> list[Path]:
    parts = re.split(r"(?:,|\||\s(?:and|or)\s|\s)\s*(?=[`'\"]?(?:[/~]|[A-Za-z]:[\\/]))", listing)
    paths = (Path(os.path.expanduser(part.strip(" `'\"[],*"))) for part in parts)
    return [Path(os.path.realpath(path)) for path in paths if path.is_absolute()]


def _holds_any(folders: list[Path]) -> Callable[[Path], bool]:
    from flaremo_cli.repo.git import find_repository

    roots = {repository.main_root for folder in folders if folder.is_dir() and (repository := find_repository(folder))}
    return lambda project: project in folders or project in roots


def _only_sections(text: str, wanted: tuple[str, ...]) -> str:
    """The bodies of the wanted second-level sections, without Codex's references to its own task list."""
    kept, inside = [], False
    for line in text.split("\n"):
        if heading := re.match(r"#{1,2} +(.*)", line):
            inside = heading[1].strip().lower() in wanted
        kept.append(re.sub(r" ?\[Task \d+\]", "", line) if inside and not heading else "")
    return "\n".join(kept)


def pi(reader: DocumentReader, here: Path) -> Iterator[Memory]:
    root = _root("PI_CODING_AGENT_DIR", "~/.pi/agent")
    for name in ("MEMORY.md", "USER.md", "failures.md"):
        if document := reader.read_if_present(root / "pi-hermes-memory" / name):
            yield Memory(document)
    for path in sorted(root.glob("projects-memory/*/MEMORY.md")):
        if document := reader.read(path):
            yield Memory(document, _is_named(path.parent.name))


def _is_named(name: str) -> Callable[[Path], bool]:
    return lambda folder: folder.name == name


def hermes(reader: DocumentReader, here: Path) -> Iterator[Memory]:
    for name in ("MEMORY.md", "USER.md"):
        if document := reader.read_if_present(_root("HERMES_HOME", "~/.hermes") / "memories" / name):
            yield Memory(document)


FINDERS = {"claude-code": claude_code, "codex": codex, "zcode": zcode, "pi": pi, "hermes": hermes}
