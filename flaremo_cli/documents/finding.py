"""Finds the documents that `flaremo seed` reads."""

import os
from collections.abc import Iterator
from pathlib import Path

from flaremo_cli.documents.imports import imported_files
from flaremo_cli.repo.git import find_repository
from flaremo_common.instruction_files import leads_to_instructions, locate

READMES = ("readme.md", "readme.markdown", "readme.rst", "readme.txt", "readme")
DOCUMENT_SUFFIXES = (".md", ".mdc", ".markdown", ".rst")
_OTHER_PEOPLES_FOLDERS = {"node_modules", "vendor", "third_party", "site-packages", "venv", ".venv", "__pycache__"}


def usual_documents(root: Path) -> list[Path]:
    """Instruction files, the root's first, with the documents that they import; then the README."""
    # The root's own files count even when git ignores them, as it often does a personal CLAUDE.md.
    names = {*_walk(root, dot_folders_only=True), *work_tree_files(root)}
    places = {name: locate(name) for name in names if is_instruction_file(name)}
    rules = sorted((name for name in places if os.path.lexists(root / name)), key=lambda name: (places[name], name))
    at_the_top = {name.lower(): name for name in sorted(names) if "/" not in name and os.path.lexists(root / name)}
    readme = [at_the_top[name] for name in READMES if name in at_the_top][:1]
    return with_imports(root, [root / name for name in [*rules, *readme]])


def with_imports(root: Path, paths: list[Path]) -> list[Path]:
    """An import of source code or data, such as @package.json, holds no statements and is left alone."""
    names = [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]
    imported = imported_files(root, [name for name in names if locate(name)])
    return list(dict.fromkeys([*paths, *(root / name for name in imported if is_document(name))]))


def is_instruction_file(name: str) -> bool:
    """Not one that came with someone else's code."""
    place = locate(name)
    return place is not None and _is_ours(place[0])


def is_document(name: str) -> bool:
    return name.lower().endswith((*DOCUMENT_SUFFIXES, ".txt")) or locate(name) is not None


def documents_in(folder: Path) -> list[Path]:
    return [folder / name for name in _walk(folder) if name.lower().endswith(DOCUMENT_SUFFIXES) or locate(name)]


def work_tree_files(root: Path) -> list[str]:
    """The names of the files that git doesn't ignore."""
    repository = find_repository(root)
    listing = repository and repository.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard", timeout=10)
    return list(filter(None, listing.split("\0")) if listing else _walk(root))


def deleted(root: Path, names: list[str]) -> list[str]:
    """Those that this checkout's history had and its work tree lacks. A file that only a teammate has is not one."""
    repository = find_repository(root)
    missing = (name for name in names if not os.path.lexists(root / name))
    return [
        name for name in missing if repository and repository.ask("log", "-1", "--", f":(literal){name}", timeout=10)
    ]


def _is_ours(folder: str) -> bool:
    return not any(part in _OTHER_PEOPLES_FOLDERS or part.startswith(".") for part in folder.split("/"))


def _walk(root: Path, *, dot_folders_only: bool = False) -> Iterator[str]:
    """Of the folders whose names start with a dot, only those that agents keep rules in are entered."""
    for folder, children, files in os.walk(root):
        here = Path(folder).relative_to(root)
        children[:] = sorted(
            name
            for name in children
            if leads_to_instructions((here / name).as_posix())
            or not (dot_folders_only or name.startswith(".") or name in _OTHER_PEOPLES_FOLDERS)
        )
        yield from ((here / name).as_posix() for name in sorted(files))
