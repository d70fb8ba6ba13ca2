"""What became of a branch. Each function raises `Unknown` rather than guess."""

import re
from collections.abc import Callable, Iterable

from flaremo_cli.branches import reflog
from flaremo_cli.branches.history import History, Unknown
from flaremo_cli.branches.notes import Branch, Notes, is_detached
from flaremo_cli.repo.git_refs import is_commit

# These are merged forward again and again, and go on being different from the default branch.
_RELEASE = re.compile(
    r"(?i)(releases?|stable|maint|maintenance|support|lts)(/.*|[_-]v?\d.*)?|v\d+|v?\d+(\.(\d+|x))+([/_-]\w+)?"
)


def is_long_lived(name: str) -> bool:
    return _RELEASE.fullmatch(name) is not None


class Judge:
    def __init__(self, notes: Notes, history: History) -> None:
        self._notes = notes
        self._history = history

    def is_merged(self, branch: Branch) -> bool:
        """Whether work done on it since it was last merged has reached the default branch."""
        tips = [branch.tip] if branch.ended_at else [branch.tip, *self._notes.tips(branch.name)]
        return _any(lambda tip: self._has_landed(branch, tip), dict.fromkeys(tips))

    def ending(self, branch: Branch) -> dict:
        """The outcome of a branch that no longer exists."""
        notes, refs = self._notes, self._notes.repository.refs
        into = reflog.renamed_to(refs, branch.name, branch.born_at)
        if notes.default in (branch.name, into):
            return {"outcome": "merged"}
        if into is None:
            if not notes.bases:  # A clone without the default branch can't tell what reached it.
                raise Unknown
            if self.is_merged(branch) or self._was_merged_unseen(branch):
                return {"outcome": "merged"}
            if branch.merged_tip and not self.has_work(branch):
                return {"outcome": "merged"}
            into = self._successor(branch)
        return {"outcome": "moved", "into": into} if into else {"outcome": "gone"}

    def has_work(self, branch: Branch) -> bool:
        """Whether its tip is a commit of its own that the default branch lacks."""
        if branch.tip in (branch.start, branch.merged_tip):
            return False
        return not self._is_in(self._notes.bases, branch.tip)

    def is_merged_elsewhere(self, copy: dict) -> bool:
        """Whether the work that another clone reported has reached the default branch."""
        commit, base = copy["commit"], copy["default_commit"]
        if not (is_commit(commit) and is_commit(base)) or self._history.contains(base, commit):
            return False
        return _any(lambda ours: self._history.has_landed(commit, ours), self._notes.bases)

    def missing(self, cited: list[str]) -> list[str]:
        held = set().union(*map(self._history.files, self._notes.bases)) if cited else set()
        return [name for name in cited if name.rstrip("/") not in held]

    def _has_landed(self, branch: Branch, tip: str) -> bool:
        bases = self._notes.bases

        def landed(commit: str) -> bool:
            after, picked = branch.merged_tip, commit in branch.picked
            return _any(lambda base: self._history.has_landed(commit, base, after=after, picked=picked), bases)

        if tip == branch.merged_tip or not landed(tip):
            return False
        if tip != branch.start and not self._is_in(bases, tip):
            return True
        # A branch with no commits of its own is contained too, and so is one that threw its commits away.
        own = self._own(branch)
        return tip in own or _any(landed, own[-1:])

    def _own(self, branch: Branch) -> list[str]:
        """The commits made on this branch. If none is known, its tips that the default branch lacked when seen."""
        seen = {tip: bases for tip, bases in branch.sightings.items() if tip not in (branch.start, branch.merged_tip)}
        return branch.made or [tip for tip, bases in seen.items() if not self._is_in(bases, tip)]

    def _was_merged_unseen(self, branch: Branch) -> bool:
        """Its last commits were made in a work tree that was removed with its reflog, but a merge commit names it."""
        known = branch.sightings.get(branch.tip, [])
        log = self._notes.repository.refs.branch_log(self._notes.default)
        tips = [move.commit for move in log if move.message.startswith(f"merge {branch.name}: ")]
        for base in self._notes.bases:
            tips += self._history.merged_tips(branch.name, base, known)
        new = (tip for tip in tips if self._is_in(self._notes.bases, tip) and not self._is_in(known, tip))
        return any(self._history.contains(tip, branch.tip) for tip in new)

    def _successor(self, branch: Branch) -> str | None:
        """The side branch that carries its work on."""
        if not self.has_work(branch):
            refs = self._notes.repository.refs
            return reflog.begun_at(refs, branch.tip, branch.born_at) if is_detached(branch.name) else None
        holders = self._history.branches_with(branch.tip)
        if holders:
            return min(holders, key=lambda name: (name != branch.name, name not in self._notes.live))
        for other in self._notes.live.values():
            if self.has_work(other) and self._history.has_landed(branch.tip, other.tip):
                return other.name
        return None

    def _is_in(self, bases: list[str], commit: str) -> bool:
        return _any(lambda base: self._history.contains(base, commit), bases)


def _any(test: Callable[[str], bool], commits: Iterable[str]) -> bool:
    """True if any test is true, even if git can't answer the others."""
    unknown = False
    for commit in commits:
        try:
            if test(commit):
                return True
        except Unknown:
            unknown = True
    if unknown:
        raise Unknown
    return False
