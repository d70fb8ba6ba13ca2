"""Judges what a conversation has changed against the rules about a whole change."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from flaremo_cli.hooks.turn import journal
from flaremo_cli.hooks.turn.authorship import Authorship, Written
from flaremo_cli.hooks.turn.record import Record
from flaremo_cli.hooks.turn.rules import Rules, rules_at
from flaremo_cli.hooks.turn.work_tree import WorkTree
from flaremo_cli.repo import diffs
from flaremo_cli.repo.git import Repository, find_repository
from flaremo_common.guards.changes import FileChange
from flaremo_common.guards.judge import Violation, judge


class Work:
    """One conversation's work, in every work tree that its calls have been in."""

    def __init__(self, harness: str, session: str, record: Record) -> None:
        self.record = record
        self.ours, self.theirs = journal.spans(harness, session, record.began)

    def in_this_turn(self) -> Iterator["Changes"]:
        """Git isn't asked about a turn that only read."""
        spans = [span for span in self.ours if span.ended >= self.record.began]
        spans = [span for span in spans if span.files or span.writes_unnamed]
        waiting = list(dict.fromkeys(folder for span in spans for folder in span.folders))
        seen = set()
        for folder in waiting:
            repository = find_repository(Path(folder))
            if repository is None and folder in [span.folders[0] for span in spans if span.writes_unnamed]:
                waiting += [str(marker.parent) for marker in Path(folder).glob("*/.git")]
            if repository and repository.root not in seen:
                seen.add(repository.root)
                for changes in self.at(repository):
                    yield changes
                    waiting += changes.tree.changed_submodules

    def at(self, repository: Repository) -> list["Changes"]:
        rule_sets = rules_at(repository.root)
        tree = WorkTree(repository, [glob for rules in rule_sets for glob in rules.guarded])
        return [Changes(self, tree, rules) for rules in rule_sets]


class Changes:
    """The conversation's changes in one work tree, under one set of rules."""

    def __init__(self, work: Work, tree: WorkTree, rules: Rules) -> None:
        self.work = work
        self.tree = tree
        self.rules = rules
        self.root = str(tree.root)
        self._authorship = Authorship(tree, work.record, work.ours, work.theirs)

    @cached_property
    def files(self) -> dict[str, Written]:
        """By their paths as the rules name them."""
        return {self.rules.prefix + file.path: file for file in self._authorship.written(self.rules.select)}

    def violations(self) -> list[Violation]:
        """Those that this turn's writes have a part in. The person has heard of earlier ones."""
        fresh = {path: file for path, file in self.files.items() if file.writers}
        branch = self.tree.repository.branch()
        forbidden = judge(self.rules.of("edit"), self._changes(fresh, by_turn=True), branch=branch)
        found = [each for each in forbidden if self._is_ours_to_mend(each)]
        found += [each for each in self.owed(self.rules.of("run", "also")) if not fresh.keys().isdisjoint(each.paths)]
        if about_messages := self.rules.of("message"):
            names = [FileChange(path, file.kind) for path, file in fresh.items()]
            for message in self._authorship.messages().values():
                found += judge(about_messages, names, branch=branch, message=message)
        return found

    def owed(self, rules: list[dict]) -> list[Violation]:
        """The `run` and `also` guards that all of the conversation's changes so far leave unmet."""
        changes = self._changes(self.files, by_turn=False) if rules else []
        found = judge(rules, changes, branch=self.tree.repository.branch(), has_run=self._has_run)
        return [each for each in found if not ("also" in each.guard and self.has_changed(each.guard["also"]))]

    def has_changed(self, glob: str) -> bool:
        """Whether such a file was written since the conversation set to work, by anybody, or earlier on this branch."""
        began = min((span.began for span in self.work.ours), default=math.inf)
        dirty = self.rules.covered([glob], self.tree.dirty)
        return bool(
            self.rules.covered([glob], _paths(file for file in self.files.values() if file.after))
            or any(journal.written_at(os.path.join(self.root, path)) > began for path in dirty)
            or self.rules.covered([glob], self.tree.written_on_branch)
        )

    def has_deleted(self, glob: str) -> bool:
        return bool(self.rules.covered([glob], _paths(file for file in self.files.values() if not file.after)))

    def tested_by(self, span: journal.Span) -> dict[str, str]:
        """The versions that the call which has just ended passed on. A change that was put aside has its origin."""
        runs = [run for run in span.runs if run["succeeded"] and run["root"] == self.root]
        earlier = self.work.record.changed.get(self.root, {})
        versions = {path: earlier[path][0] for path in self.rules.select(earlier)}
        for file in self.files.values():
            versions.pop(file.path, None)
            if file.is_checked_out and all(self._came_after(file, span, run) for run in runs):
                versions[file.path] = file.after
        return {str(self.tree.root / path): version for path, version in versions.items()}

    def remember(self) -> None:
        """Record this turn's files, so that `run` and `also` in later turns count them."""
        changed = self.work.record.changed_now.setdefault(self.root, {})
        for path in self.rules.select(changed):
            del changed[path]
        changed.update({file.path: [file.origin, file.at, file.left] for file in self.files.values()})

    def _changes(self, files: dict[str, Written], *, by_turn: bool) -> list[FileChange]:
        with_text = {files[self.rules.prefix + path] for path in self.rules.select_for_text(_paths(files.values()))}
        old = {file: file.before if by_turn else file.origin for file in with_text}
        revised = {version for file in with_text for sources, made in file.revisions for version in (*sources, made)}
        on_disk = {file.after: file.path for file in with_text if file.is_checked_out and file.after}
        texts = self.tree.texts({*old.values(), *revised}.difference(on_disk))
        texts |= {version: diffs.file_text(self.tree.root / path) for version, path in on_disk.items()}
        # A file that was moved brings no new lines.
        moved = {file.before for file in files.values() if not file.after}
        deleted = _Deleted([texts.get(old[file], "") for file in old if not file.after])
        changes = []
        for path, file in files.items():
            if file in old and old[file] in texts and file.after not in moved:
                was = texts[old[file]] if old[file] else deleted.most_like(texts[file.after])
                change = FileChange.between(path, file.kind, was, texts[file.after])
                if by_turn and file.revisions != [([file.before], file.after)]:
                    # A pull or a rebase may have come in between, with lines of other people's.
                    own = _lines_written(file, texts)
                    change.added = [line for line in change.added if line[1] in own]
                changes.append(change)
            else:
                changes.append(FileChange(path, file.kind))
        return changes

    def _is_ours_to_mend(self, violation: Violation) -> bool:
        """False for a change that was allowed: by the person at the pre-tool hook, or by the rule's own `run`."""
        file = self.files[violation.paths[0]]
        if "branch" in violation.guard and not file.is_checked_out:
            return False
        # As in "Don't edit the generated files; run `make generate`".
        rules = [rule for rule in self.rules.of("run") if rule["id"] == violation.rule["id"]]
        called_for = [guard["run"] for rule in rules for guard in rule["guards"]]
        if all(any(run["is_alone"] and run["command"] in called_for for run in span.runs) for span in file.writers):
            return False
        if any(str(self.tree.root / file.path) not in span.files for span in file.writers):
            return True
        return violation.guard.get("action", "deny") == "deny" and not file.is_shared

    def _has_run(self, guard: dict, paths: Sequence[str]) -> bool:
        runs = [
            (span, run)
            for span in self.work.ours
            for run in span.runs
            if (run["root"], run["command"]) == (self.root, guard["run"])
        ]
        passes = [(span, run) for span, run in runs if run["succeeded"]]
        alone = [span for span, run in runs if run["is_alone"]]
        owing = [self.files[path] for path in paths if not self._is_written_only_by(self.files[path], alone)]
        return not owing or any(all(self._came_after(file, *passed) for file in owing) for passed in passes)

    def _came_after(self, file: Written, span: journal.Span, run: dict) -> bool:
        if (tested := span.tested.get(str(self.tree.root / file.path))) in (file.after, file.origin):
            return tested == file.after
        if span in file.writers:
            return run["covers_call"] and file.at <= span.ended
        return file.at <= (span.ended if run["covers_call"] and not file.writers else span.began)

    def _is_written_only_by(self, file: Written, runs: list[journal.Span]) -> bool:
        """What the command writes itself, even as it fails, is no reason to run it."""
        full = str(self.tree.root / file.path)
        able = [span for span in self.work.ours if span.had_begun(file.at) and span.may_write(full, self.root)]
        return bool(able) and all(span in runs for span in able)


class _Deleted:
    """The texts of deleted files. As in git, a new file that is half the same as one of them is that file, renamed."""

    def __init__(self, texts: list[str]) -> None:
        self._holders: dict[str, list[str]] = {}
        for text in sorted(texts):
            for line in set(text.splitlines()):
                self._holders.setdefault(line, []).append(text)

    def most_like(self, text: str) -> str:
        lines = [line for line in text.splitlines() if line.strip()] if self._holders else []
        shared = [self._holders[line] for line in lines if line in self._holders]
        if not lines or 2 * len(shared) < len(lines):
            return ""
        fewest = min(map(len, shared))  # A line that many files have, such as a licence's, tells nothing.
        return Counter(texts[0] for texts in shared if len(texts) == fewest).most_common(1)[0][0]


def _lines_written(file: Written, texts: dict[str, str]) -> set[str]:
    def added(old: str, new: str) -> set[str]:
        return {line for _, line in FileChange.between(file.path, file.kind, texts.get(old, ""), texts[new]).added}

    return {line for sources, made in file.revisions for line in set.intersection(*(added(s, made) for s in sources))}


def _paths(files: Iterable[Written]) -> list[str]:
    return [file.path for file in files]
