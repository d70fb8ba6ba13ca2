"""Sets a call's edits against what the conversation has already changed, as the end of the turn will.

So a call that takes the conversation's own change back is no edit, and a file that it made is still being created.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from flaremo_cli.hooks.turn.authorship import Written
from flaremo_cli.hooks.turn.owed import Work
from flaremo_cli.hooks.turn.record import Record
from flaremo_cli.hooks.turn.work_tree import WorkTree
from flaremo_cli.repo.git import find_repository
from flaremo_common.guards import files
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.edits import OVERWRITE, FileEdit
from flaremo_common.guards.effects import Effects, relative
from flaremo_common.guards.script import Run, locate

_UNDOES, _CREATES, _CHANGES = range(3)  # Of a call's edits to one file, the highest counts.


class OwnChanges:
    def __init__(self, harness: str, session: str) -> None:
        self._work = Work(harness, session, Record(harness, session))
        self._trees: dict[Path, tuple[WorkTree, dict[str, Written]] | None] = {}

    def net_edits(self, effects: Effects) -> list[tuple[FileEdit, str | None]]:
        """As `effects.edits`."""
        verdicts: dict[str, int] = {}
        for edit, run in _edits(effects):
            paths = effects.paths(edit.path, run.folder if run else effects.call.cwd, follow_link=edit.kind != "delete")
            # A wildcard, or what a `find` gives, is judged by the files that it stands for.
            named = [
                each for path in paths for each in (path, *effects.found_as(path)) if os.path.lexists(each)
            ] or paths
            verdict = max((self._verdict(path, edit, run, effects.runs) for path in named), default=_CHANGES)
            verdicts |= {path: max(verdict, verdicts.get(path, verdict)) for path in paths}
        return [
            (edit if verdict == _CHANGES else FileEdit(edit.path, "create", edit.old, edit.new), branch)
            for edit, branch in effects.edits
            if (verdict := verdicts.get(edit.path, _CHANGES)) != _UNDOES
        ]

    def _verdict(self, path: str, edit: FileEdit, run: Run | None, runs: list[Run]) -> int:
        full = Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        if run and files.copies(run) and full.parent.is_file():  # A copy is also listed as if its target were a folder.
            return _UNDOES
        if not (found := self._written_around(full)):
            return _CHANGES
        tree, written = found
        name = full.relative_to(tree.root).as_posix()
        if not any(relative(each, name) for each in written):
            return _CHANGES
        outcome: Mapping[str, str | None]
        if edit.kind == "delete":
            outcome = dict.fromkeys((each.relative_to(tree.root).as_posix() for each in _files_in(full)), "")
        elif run and run.arguments.subcommand in ("git restore", "git checkout"):
            outcome = tree.differing(name, _restored_from(run, runs))
        else:
            outcome = {name: _version_after(tree, written[name], edit, run, runs)} if name in written else {}
        if outcome and all(each in written and outcome[each] in written[each].undone for each in outcome):
            return _UNDOES
        return _CREATES if edit.kind != "delete" and name in written and not written[name].origin else _CHANGES

    def _written_around(self, path: Path) -> tuple[WorkTree, dict[str, Written]] | None:
        """The work tree that holds a path, and the conversation's files there. None if it has changed none."""
        if not self._work.ours or not (repository := find_repository(path.parent)):
            return None
        if repository.root not in self._trees:
            changes = self._work.at(repository)
            written = {file.path: file for each in changes for file in each.files.values()}
            self._trees[repository.root] = (changes[0].tree, written) if written else None
        return self._trees[repository.root]


def _edits(effects: Effects) -> Iterator[tuple[FileEdit, Run | None]]:
    yield from ((edit, None) for edit in effects.call.edits)
    yield from ((edit, run) for run in effects.runs for edit in effects.changes_by(run))


def _files_in(path: Path) -> list[Path]:
    if path.is_symlink() or not path.is_dir():
        return [path]
    return [each for each in path.rglob("*") if each.is_symlink() or not each.is_dir()]


def _restored_from(run: Run, runs: list[Run]) -> str | None:
    """The commit that `git restore` or `git checkout` takes its files from. None is the index."""
    arguments = run.arguments
    named = arguments.value("-s", "--source")
    if arguments.subcommand == "git checkout" and len(arguments.operands[1:]) > len(files.restored(run)):
        named = arguments.operands[1]
    is_unstaged = any(
        each.arguments.subcommand == "git reset"
        or (each.arguments.subcommand == "git restore" and "--staged" in each.arguments.flags)
        for each in runs[: runs.index(run) + 1]
    )
    return named or ("HEAD" if is_unstaged else None)


def _version_after(tree: WorkTree, file: Written, edit: FileEdit, run: Run | None, runs: list[Run]) -> str | None:
    """The file's version after a write, if the call shows it."""
    if run and run.program == ">" and edit.kind == OVERWRITE and not edit.new:
        return next((_version_given(tree, file, each) for each in runs[runs.index(run) + 1 :][:1]), None)
    if run and files.copies(run):
        return _version_given(tree, file, run)
    now = Disk().text(str(tree.root / file.path))
    texts = [now.replace(edit.old, edit.new, 1), now.replace(edit.old, edit.new)] if edit.old or not now else []
    for text in [edit.new, f"{edit.new}\n"] if edit.kind == OVERWRITE else dict.fromkeys(texts):
        if (version := tree.version_of(file.path, text.encode("utf-8", "replace"))) in file.undone:
            return version
    # A patch gives only the lines that it adds and removes, and not where.
    lines = _lines(now) + _lines(edit.new) - _lines(edit.old) if edit.kind == "modify" else None
    return next(
        (version for version, text in tree.texts(file.undone).items() if version and _lines(text) == lines), None
    )


def _version_given(tree: WorkTree, file: Written, run: Run) -> str | None:
    """What `git show REVISION:PATH`, `cat` or a copy would put into the file."""
    operands = run.arguments.operands[run.program == "git" :]
    if run.arguments.subcommand == "git show" and len(operands) == 1:
        return Disk().git(run.folder, "rev-parse", "--verify", "--end-of-options", operands[0]) or None
    is_one_file = len(operands) == 2 if files.copies(run) else run.program == "cat" and len(operands) == 1
    if is_one_file and os.path.isfile(source := locate(operands[0], run.folder)):
        return tree.version_of(file.path, Path(source).read_bytes())
    return None


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, text.splitlines()))
