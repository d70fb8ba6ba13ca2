"""What git's logs of moved refs say about a branch."""

import re
from itertools import pairwise

from flaremo_cli.repo.git import detached_name
from flaremo_cli.repo.git_refs import HEADS, REBASED, Move, Refs, is_commit

_COMMITTED = re.compile(r"(commit|cherry-pick|revert|am)\b")


def since_birth(refs: Refs, name: str) -> list[Move]:
    """A branch's log from when it was made, or last begun again with `checkout -B`."""
    log = refs.branch_log(name)
    births = [place for place, move in enumerate(log) if is_birth(move) and not is_copy(move, name)]
    return log[births[-1] :] if births else log


def is_birth(move: Move) -> bool:
    return move.message.startswith(("branch: Created from ", "branch: Reset to "))


def is_copy(move: Move, name: str) -> bool:
    """Whether it was set from a remote's branch of the same name, and so continues that."""
    return is_birth(move) and move.message.endswith(f"/{name}")


def made_here(moves: list[Move]) -> list[str]:
    """The commits that these moves created, as opposed to those that they only went to."""
    return [
        move.commit
        for move in moves
        if _COMMITTED.match(move.message)
        or ((rebased := re.search(REBASED, move.message)) and rebased[1] != move.commit)
    ]


def visits(refs: Refs, name: str, since: int, until: float) -> list[Move]:
    """HEAD's moves while it was on a branch that has ended. They outlast the branch's own log."""
    moves: list[Move] = []
    for work_tree in refs.work_trees():
        log = refs.head_log(work_tree)
        checkouts = [place for place, move in enumerate(log) if move.message.startswith("checkout: ")]
        for start, end in pairwise([0, *checkouts, len(log)] if log else []):
            if end < len(log):
                was_on, left_at = log[end].message.removeprefix("checkout: moving from ").split(" ")[0], log[end].time
            else:
                was_on, left_at = refs.head(work_tree), since
            was_on = detached_name(log[start].commit, work_tree) if is_commit(was_on) else was_on
            if was_on == name and since <= left_at < until:
                moves += _on_last_branch(log[start:end])
    return sorted(moves, key=lambda move: move.time)


def _on_last_branch(moves: list[Move]) -> list[Move]:
    """`git rebase BASE BRANCH` changes branch with no checkout in the log."""
    for place in reversed(range(len(moves))):
        if "(finish): returning to " in moves[place].message:
            return moves[place:]
    return moves


def renamed_to(refs: Refs, name: str, since: int) -> str | None:
    """A renamed branch takes its log along."""
    wording = f"branch: renamed {HEADS}{name} to ".lower()
    for other in refs.branches():
        if any(move.message.lower().startswith(wording) and move.time >= since for move in refs.branch_log(other)):
            return other
    return None


def begun_at(refs: Refs, commit: str, since: int) -> str | None:
    """A branch made from HEAD at this commit, as `git switch -c` does to keep detached work."""
    for name in refs.branches():
        for move in refs.branch_log(name)[:1]:
            if (move.commit, move.message) == (commit, "branch: Created from HEAD") and move.time >= since:
                return name
    return None
