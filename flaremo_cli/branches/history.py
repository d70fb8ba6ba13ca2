"""Whether one line of commits has reached another, asked of git with no network."""

import os
import re
import subprocess
import time

from flaremo_cli.repo.git import Repository

# Less than all, because a conflict may have been resolved or a last commit not seen.
SHARE_OF_LINES = 0.7
_MAX_PATHSPECS = 200

Changes = dict[str, set[str]]  # The lines added and removed, with their sign, under each file's heading.


class Unknown(Exception):
    """Git can't say: the clone is shallow, or lacks an object."""


class OutOfTime(Exception):
    pass


class History:
    def __init__(self, repository: Repository, deadline: float) -> None:
        self._repository = repository
        self._deadline = deadline
        self._answers: dict[tuple, str] = {}

    def contains(self, base: str, commit: str) -> bool:
        return self._fork(base, commit) == commit

    def has_landed(self, tip: str, base: str, *, after: str = "", picked: bool = False) -> bool:
        """Whether `base` has the work of `tip`, as its commits or as a squash or rebase of them.

        Work up to the commit `after` was merged before. `picked` says that `tip` is itself a cherry-pick.
        """
        fork = self._fork(base, tip)
        if fork == tip or not fork:
            return bool(fork)
        if after and self.contains(tip, after) and not self.contains(fork, after):
            fork = after
        paths = self._git("diff-tree", "-r", "--name-only", "-z", fork, tip).split("\0")[:-1]
        if not paths:
            return False
        # A squash or rebase is made after the work. A commit that was backported to the branch is older.
        began = min(map(int, self._git("rev-list", "--timestamp", tip, f"^{fork}", f"^{base}").split()[::2]))
        later = self._git("rev-list", f"--max-age={began + picked}", base, f"^{tip}")
        if not later:
            return False
        pathspecs = paths if len(paths) <= _MAX_PATHSPECS else []
        return _covers(self._changes("--stdin", "--", *pathspecs, given=later), self._changes(fork, tip))

    def merged_tips(self, name: str, base: str, known: list[str]) -> list[str]:
        """The tips that merge commits name as this branch's, of those in `base` and not in `known`."""
        listing = self._git("rev-list", "--merges", "--format=%P %s", base, *(f"^{commit}" for commit in known))
        source = rf"(?:(?:remote-tracking )?branch '(?:origin/)?|pull request #\d+ from [^/\s]+/){re.escape(name)}"
        return re.findall(rf"(?m)^\w+ (\w+) Merge {source}(?:'|$)", listing)

    def branches_with(self, commit: str) -> list[str]:
        return self._git("for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, "refs/heads/").split()

    def files(self, commit: str) -> set[str]:
        return set(self._git("ls-tree", "-r", "-t", "--name-only", "--full-tree", "-z", commit).split("\0"))

    def _fork(self, base: str, commit: str) -> str:
        """Empty for unrelated histories."""
        fork = commit if base == commit else self._git("merge-base", base, commit).strip()
        if not fork and self._repository.is_shallow:
            raise Unknown
        return fork

    def _changes(self, *arguments: str, given: str = "") -> Changes:
        changes: Changes = {}
        patch = self._git("diff-tree", "-r", "-p", "-U0", "--full-index", "--no-commit-id", *arguments, given=given)
        for part in re.split(r"(?m)^diff --git ", patch)[1:]:
            heading, _, hunks = part.partition("\n@@")
            lines = {line[0] + text for line in hunks.split("\n") if line[:1] in "+-" and (text := line[1:].strip())}
            # A binary file has no lines, so its new content's id stands for them.
            lines = lines or {"+" + "".join(re.findall(r"(?m)^index \w+\.\.(\w+)", heading))}
            changes.setdefault(heading.partition("\n")[0], set()).update(lines)
        return changes

    def _git(self, *arguments: str, given: str = "") -> str:
        if (arguments, given) in self._answers:
            return self._answers[arguments, given]
        # A partial clone would fetch the objects that it lacks.
        offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
        try:
            done = subprocess.run(
                ["git", "-C", str(self._repository.root), "--literal-pathspecs", *arguments],
                input=given.encode(),
                capture_output=True,
                env=os.environ | offline,
                timeout=max(self._deadline - time.monotonic(), 0),
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise OutOfTime from None
        except OSError:
            raise Unknown from None
        if done.returncode not in (0, 1):  # merge-base gives 1 when there is none.
            raise Unknown
        answer = self._answers[arguments, given] = done.stdout.decode("utf-8", "surrogateescape")
        return answer


def _covers(landed: Changes, work: Changes) -> bool:
    """Every file was changed there too, and most of the added lines arrived; or the removed, if none was added."""
    lines = [(file, line) for file, changed in work.items() for line in changed]
    lines = [(file, line) for file, line in lines if line.startswith("+")] or lines
    if not work.keys() <= landed.keys():
        return False
    return sum(line in landed[file] for file, line in lines) >= SHARE_OF_LINES * len(lines)
