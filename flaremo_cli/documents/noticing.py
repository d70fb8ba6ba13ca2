"""Notices that a seeded repository's documents have changed on the default branch, and seeds those again.

Only commits count, and only those later than the last reading, so a checkout that is behind never undoes a teammate's.
"""

import contextlib
from datetime import UTC, datetime
from pathlib import Path

from flaremo_cli.decoding import decode
from flaremo_cli.documents import finding, upload
from flaremo_cli.documents.upload import Document
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import diffs
from flaremo_cli.repo.git import Repository
from flaremo_cli.repo.project import Project
from flaremo_common import instruction_files
from flaremo_common.credentials import mask_credentials
from flaremo_common.textfile import NotText


def seed_changed(client: Client, here: Project) -> list[str]:
    """The names of the documents that were sent."""
    if not (here.repository and (tip := _default_tip(here.repository))):
        return []
    readings = client.get("/api/v1/seed", here.address(), expect=("documents",)).get("readings", [])
    readings = [reading for reading in readings if not reading["name"].startswith(("/", "~/"))]
    if not (changed := _changed(here.root, tip, readings)):
        return []
    texts = {name: text for name in sorted(changed) if (text := _text_at(here.root, tip, name)) is not None}
    seeded = {reading["name"] for reading in readings}
    waiting = [name for name in texts if instruction_files.locate(name)]
    while waiting:  # A rule may have moved into a file that is imported for the first time.
        importer = waiting.pop()
        for name in {name for pair in instruction_files.imports(importer, texts[importer]) for name in pair}:
            is_new = name not in seeded and name not in texts and finding.is_document(name)
            if is_new and not name.startswith(("../", "/")) and (text := _text_at(here.root, tip, name)):
                texts[name] = text
                waiting.append(name)
    if not all(map(instruction_files.locate, texts)):  # An imported file takes its scope from the one that imports it.
        for name in sorted(filter(instruction_files.locate, seeded - texts.keys())):
            if (text := _text_at(here.root, tip, name)) and instruction_files.imports(name, text):
                texts[name] = text
    now = datetime.now(UTC).isoformat()
    if documents := [Document(name, text, now) for name, text in texts.items() if text or name in seeded]:
        upload.send(client, here.address() | {"agent": "seed", "commit": tip}, documents)
    return [document.name for document in documents]


def _default_tip(repository: Repository) -> str | None:
    """The local branch's commit, or a remote's where that is further on."""
    tips = repository.refs.tips(repository.default_branch) if repository.default_branch else []
    if len(tips) > 1:
        return diffs.git(repository.root, "rev-list", "--date-order", "--max-count=1", *tips).decode().strip()
    return tips[0] if tips else None


def _changed(root: Path, tip: str, readings: list[dict]) -> set[str]:
    """The seeded documents that commits have changed since their reading, and instruction files that are new."""
    by_commit: dict[str, list[dict]] = {}
    for reading in readings:
        by_commit.setdefault(reading["commit"], []).append(reading)
    seeded = {reading["name"] for reading in readings}
    changed: set[str] = set()
    created: list[set[str]] = []
    for commit, group in by_commit.items():
        fork = tip if commit == tip else _merge_base(root, commit, tip)
        if fork == tip:
            created.append(set())
        elif fork == commit:
            changes = diffs.diff(root, commit, tip, lines=False)
            changed |= {change.path for change in changes} & {reading["name"] for reading in group}
            created.append({change.path for change in changes if change.kind == "create"})
        else:  # The commit is unknown here, or was rebased away, so dates have to tell.
            changed |= {reading["name"] for reading in group if _was_changed_after(root, tip, reading)}
    if created and any(map(instruction_files.locate, seeded)):
        changed |= {name for name in set.intersection(*created) - seeded if finding.is_instruction_file(name)}
    return changed


def _merge_base(root: Path, commit: str, tip: str) -> str | None:
    with contextlib.suppress(diffs.GitFailed):
        return diffs.git(root, "merge-base", "--end-of-options", commit, tip).decode().strip() if commit else None
    return None


def _was_changed_after(root: Path, tip: str, reading: dict) -> bool:
    last = diffs.git(root, "log", "--first-parent", "--max-count=1", "--format=%ct", tip, "--", reading["name"])
    return bool(last) and int(last) > reading["read_at"]


def _text_at(root: Path, commit: str, name: str) -> str | None:
    """Empty for a file that is gone or has become a link, and None for one that can't be read."""
    entry = diffs.git(root, "ls-tree", "--long", commit, "--", name).split()
    if not entry or not entry[0].startswith(b"100"):
        return ""
    with contextlib.suppress(NotText):
        if int(entry[3]) <= upload.LARGEST_FILE:
            return mask_credentials(decode(diffs.git(root, "cat-file", "blob", entry[2].decode())))
    return None
