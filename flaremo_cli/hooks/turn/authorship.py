"""Which of a work tree's changed files this conversation wrote, and not the person or another conversation.

Git says which files changed, however they were written. The time of a write says whose tool call was running.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from flaremo_cli.hooks.turn import journal
from flaremo_cli.hooks.turn.journal import Span
from flaremo_cli.hooks.turn.record import Record
from flaremo_cli.hooks.turn.work_tree import Committed, Revision, WorkTree
from flaremo_cli.repo import diffs


class Written:
    """A file that this conversation has changed, and that differs from what it was before."""

    def __init__(self, path: str, origin: str, at: float, left: str | None = None) -> None:
        self.path = path
        self.origin = origin  # Its version before the conversation changed it.
        self.at = at  # When the conversation last wrote it.
        self.left = left  # Its version then. None if that may hold somebody else's changes since `origin`.
        self.undone: set[str] = set()  # The versions that it can go back to with only the conversation's changes lost.
        self.before = origin  # Its version before this turn.
        self.after = ""
        self.revisions: list[Revision] = []  # This turn's commits of it, and then what isn't committed.
        self.is_checked_out = True  # Otherwise the change is in a commit on a branch that the agent has left.
        self.writers: list[Span] = []  # This turn's calls that wrote it.
        self.is_shared = False  # Somebody else wrote it in this turn too.

    @property
    def kind(self) -> str:
        return "create" if not self.origin else "modify" if self.after else "delete"


class Authorship:
    def __init__(self, tree: WorkTree, record: Record, ours: list[Span], theirs: list[Span]) -> None:
        self.tree = tree
        self.root = str(tree.root)
        self.record = record
        self.ours = [span for span in ours if span.ended >= record.began]
        self.theirs = theirs
        # Anybody's, since the person may commit what the agent wrote.
        self.commits = tree.commits_made(record.began, record.moves.get(self.root, 0))

    def written(self, select: Callable[[Iterable[str]], list[str]]) -> list[Written]:
        """The files that this conversation changed, among those that `select` picks."""
        committed = self.tree.committed(self.commits)
        dirty_before = self._from_stashes() | self.record.dirty.get(self.root, {})
        earlier = self.record.changed.get(self.root, {})
        found = {path: Written(path, *earlier[path]) for path in earlier}
        gone = [path for path in dirty_before if not os.path.lexists(self.tree.root / path)]
        # Any other file is as HEAD has it, and was written by a pull or a checkout if at all.
        for path in select({*self.tree.dirty, *committed, *gone}):
            times = self._write_times(path)
            writers = [(moment, self._writer(path, moment)) for moment in times]
            if mine := [(moment, span) for moment, span in writers if span]:
                in_head = committed[path].old if path in committed else self.tree.dirty.get(path, "")
                before = dirty_before.get(path, in_head)
                file = found.setdefault(path, Written(path, before, 0, before))
                file.before = before
                file.writers, file.is_shared = [span for _, span in mine], len(mine) < len(writers)
                file.at = max(moment for moment, _ in mine)
        for path, version in self.tree.versions(found).items():
            found[path].after = version
        self._follow_commits(found, committed)
        for path, file in found.items():
            file.revisions += committed[path].revisions if path in committed else []
            file.revisions += [([self.tree.dirty[path]], file.after)] if path in self.tree.dirty else []
            if file.after == file.before and path in earlier:  # Only touched, or stashed and brought back.
                file.writers, file.at = [], earlier[path][1]
            self._note_undoing(file)
        return [file for _, file in sorted(found.items()) if file.after != file.origin]

    def messages(self) -> dict[str, str]:
        """The messages of this turn's surviving commits, except merges and fix-ups, which git wrote."""
        shells = [span for span in self.ours if span.is_shell]
        made = {
            commit: previous
            for commit, previous, time in self.commits
            if previous and any(int(span.began) <= time <= span.ended for span in shells)
        }
        unchanged, ids = self.tree.amended_with_same_subject(made), set[str]()
        for commit, previous in made.items():
            if commit not in unchanged or previous in ids:  # Otherwise somebody else wrote its first line.
                ids.add(commit)
        kept = self.tree.commits_kept(self.record.began, "HEAD") if ids else {}
        return {commit: message for commit, message in kept.items() if commit in ids and not diffs.is_fix_up(message)}

    def _note_undoing(self, file: Written) -> None:
        # Without a baseline, what the person had changed before the turn is unknown.
        is_own = bool(file.writers) and not file.is_shared and self.root in self.record.moves
        is_all_own = file.left == (file.before if is_own else file.after)
        file.left = file.after if is_all_own else None
        if file.is_checked_out:
            file.undone = {*[file.before] * is_own, *[file.origin] * is_all_own}

    def _from_stashes(self) -> dict[str, str]:
        """Work that was stashed before this turn isn't this turn's. One that is still listed was only applied."""
        before = self.record.stashes.get(self.root, []) if any(span.applies_stash for span in self.ours) else []
        left = self.tree.repository.refs.stashes() if before else []
        applied = [stash for stash in before if stash not in left] or before[-1:]
        return {path: version for stash in applied for path, version in self.tree.stashed(stash).items()}

    def _follow_commits(self, found: dict[str, Written], committed: dict[str, Committed]) -> None:
        """A change may be gone from the work tree only because another branch was checked out."""
        undone = [file for path, file in found.items() if path in committed and file.after != committed[path].new]
        elsewhere = self.tree.commits_kept(self.record.began, "--not", "HEAD") if undone else {}
        for file in undone:
            if committed[file.path].commit in elsewhere and file.path not in self.tree.dirty:
                file.after, file.is_checked_out = committed[file.path].new, False
                edits = [span for span in self.ours if str(self.tree.root / file.path) in span.files]
                file.at = max([self.record.began, *(span.began for span in edits)])  # The checkout hid its time.

    def _write_times(self, path: str) -> list[float]:
        """When the file was last written, and before each of our edits. A deleted file takes its folder's time."""
        full = self.tree.root / path
        last = next(filter(None, map(journal.written_at, map(str, (full, *full.parents)))))
        if last < self.record.began and not self.tree.dirty.get(path):  # It may have come with its folder.
            last = max(last, *(_moved_at(self.tree.root / folder) for folder in Path(path).parents[:-1]), 0)
        naming = [span for span in self.ours if str(full) in span.files]
        deleting = [span for span in naming if span.files[str(full)] and not span.is_shell]
        if deleting and not os.path.lexists(full):
            last = min(last, deleting[-1].ended)
        times = [last, *(span.files[str(full)] for span in naming)]
        return [moment for moment in times if moment >= (self.record.began if moment % 1 else int(self.record.began))]

    def _writer(self, path: str, moment: float) -> Span | None:
        """Our call that wrote it. Where calls overlap, it is one that names the file, and else the shortest."""
        full = str(self.tree.root / path)
        running = [span for span in self.ours + self.theirs if span.holds(moment)]
        able = [span for span in running if span.may_write(full, self.root)]
        if not (able or os.path.lexists(full)) and any(span in self.ours for span in running):
            # One of our later calls has changed its folder again, so the time of the deletion is lost.
            able = [span for span in self.ours if span.had_begun(moment) and span.may_write(full, self.root)]
        best = min(able, key=lambda span: (full not in span.files, span.ended - span.began), default=None)
        return best if best in self.ours else None


def _moved_at(folder: Path) -> float:
    """0 unless a move was the last thing to happen to it. That sets a folder's ctime, and not its mtime."""
    at = journal.written_at(str(folder))
    return at if at and at > folder.lstat().st_mtime else 0
