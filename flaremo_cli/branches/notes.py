"""What this clone has seen of its side branches. Git forgets a branch when it is deleted, so it is noted before."""

import json
import os
import time

from flaremo_cli.branches import reflog
from flaremo_cli.local import config, files
from flaremo_cli.repo.git import Repository
from flaremo_cli.repo.git_refs import HEADS, Move
from flaremo_cli.repo.project import Project

FORMAT = 1
COMMITS_KEPT = 20
# A conversation may be read after its branch has ended, so an ending is reported again for this long.
ENDING_KEPT_SECONDS = 24 * 3600
# One that git couldn't judge waits this long for a deeper fetch.
UNDECIDED_KEPT_SECONDS = 30 * 24 * 3600


class Branch:
    """A branch from its creation to its end. A name that is used again gets a new one."""

    def __init__(self, saved: dict) -> None:
        self.name: str = saved["name"]
        self.birth: str = saved.get("birth", "")  # Its reflog's first entry, which tells a reused name.
        self.born_at: int = saved.get("born_at", 0)
        self.start: str = saved.get("start", "")  # The commit that it was made from.
        self.tip: str = saved.get("tip", "")
        # Each tip seen, with the default branch's tips when it was first seen.
        self.sightings: dict[str, list[str]] = saved.get("sightings", {})
        self.made: list[str] = saved.get("made", [])  # Commits created on it, oldest first.
        self.picked: list[str] = saved.get("picked", [])  # Those of them that were cherry-picked.
        self.wrote: bool = saved.get("wrote", False)
        self.merged_tip: str = saved.get("merged_tip", "")  # Its tip when it was last merged.
        self.judged: str = saved.get("judged", "")  # A digest of the tips with which it was found unmerged.
        self.opened: str = saved.get("opened", "")  # A digest of what the server was last told.
        self.ended_at: float = saved.get("ended_at", 0.0)
        self.ending: dict = saved.get("ending", {})  # The outcome that the server was told.

    def see(self, tip: str, bases: list[str], moves: list[Move]) -> None:
        self.tip = tip
        self.sightings = dict(list((self.sightings | {tip: self.sightings.get(tip, bases)}).items())[-COMMITS_KEPT:])
        merged = [place for place, move in enumerate(moves) if move.commit == self.merged_tip]
        moves = moves[merged[0] + 1 :] if merged else moves
        self.made = list(dict.fromkeys([*self.made, *reflog.made_here(moves)]))[-COMMITS_KEPT:]
        picked = {*self.picked, *(move.commit for move in moves if move.message.startswith("cherry-pick"))}
        self.picked = [commit for commit in self.made if commit in picked]

    def inherit(self, earlier: "Branch") -> None:
        """Take over the facts of a branch whose work this one carries on."""
        self.wrote = True
        if self.start == earlier.tip:
            self.start, self.made, self.judged, self.opened = earlier.start, earlier.made + self.made, "", ""

    @property
    def is_spent(self) -> bool:
        """Whether an ended branch has nothing left to report, so that its note can be dropped."""
        undecided = self.wrote and not self.ending.get("outcome")
        return time.time() - self.ended_at > (UNDECIDED_KEPT_SECONDS if undecided else ENDING_KEPT_SECONDS)


class Notes:
    """`refresh` reads the file and the refs. Hold `lock_path` from then until `save`."""

    def __init__(self, settings: config.Config, here: Project, repository: Repository, default: str) -> None:
        self.repository = repository
        self.default = default
        self.bases = repository.refs.tips(default)
        self._here = here
        self._asker = files.digest(settings.token_digest, here.key)
        self._path = config.home() / "branches" / f"{files.digest(settings.url, _identity(repository))}.json"
        self.clone = self._path.stem
        self.lock_path = self._path.with_suffix(".lock")

    @classmethod
    def of(cls, settings: config.Config, here: Project) -> "Notes | None":
        """None where there are no branches to tell apart."""
        if here.repository is None or here.repository.default_branch is None:
            return None
        return cls(settings, here, here.repository, here.repository.default_branch)

    def refresh(self, *, writing: bool = False) -> None:
        self._load()
        current = self._here.side_branch
        for branch in list(self.live.values()):
            self._follow(branch, closely=branch.name == current)
        if current and (checked_out := self.adopt(current)):
            checked_out.wrote |= writing

    def adopt(self, name: str) -> Branch | None:
        """The note of a branch, created if there is none. None if it has no commit."""
        if name not in self.live and (tips := self.tips(name)):
            moves = reflog.since_birth(self.repository.refs, name)
            branch = self.live[name] = Branch({"name": name, "birth": _birth(moves)})
            if branch.birth:
                branch.born_at = moves[0].time
                branch.start = "" if reflog.is_copy(moves[0], name) else moves[0].commit
            elif is_detached(name):
                moves = self._detached_moves(name)
                branch.born_at, branch.start = (moves[0].time, moves[0].commit) if moves else (0, tips[0])
            branch.see(tips[0], self.bases, moves)
        return self.live.get(name)

    def tips(self, name: str) -> list[str]:
        """Where a branch is now, here and on remotes. Empty once it is nowhere."""
        if not is_detached(name):
            return self.repository.refs.tips(name)
        return [self.repository.refs.head(work_tree) for work_tree in self._work_trees_on(name)]

    def signature(self) -> str:
        """It changes whenever there may be something to tell the server."""
        live = [(name, branch.wrote, branch.birth, self.tips(name)) for name, branch in self.live.items()]
        untold = [branch.name for branch in self.ended if not branch.ending]
        return files.digest(
            self._asker, json.dumps([self.default, self.bases, self.repository.is_shallow, live, untold])
        )

    def is_settled(self, *, writing: bool) -> bool:
        self.refresh(writing=writing)
        return self._settled.get(self._asker) == self.signature()

    def mark_settled(self) -> None:
        self.ended[:] = [branch for branch in self.ended if not branch.is_spent]
        self._settled[self._asker] = self.signature()

    def save(self) -> None:
        saved = {"format": FORMAT, "settled": self._settled, "tried": self.tried}
        saved |= {"live": list(map(vars, self.live.values())), "ended": list(map(vars, self.ended))}
        files.write_json(self._path, saved)

    def _load(self) -> None:
        saved = files.read_json(self._path)
        saved = saved if saved.get("format") == FORMAT else {}
        self.live = {one["name"]: Branch(one) for one in saved.get("live", ())}
        self.ended: list[Branch] = [Branch(one) for one in saved.get("ended", ())]
        self.tried: list = saved.get("tried", ["", 0])  # The last signature that a hook acted on, and when.
        self._settled: dict[str, str] = saved.get("settled", {})

    def _follow(self, branch: Branch, *, closely: bool) -> None:
        refs, name = self.repository.refs, branch.name
        if name == self.default or not (tips := self.tips(name)):
            self._end(branch, time.time(), float("inf"))
        elif is_detached(name):
            branch.see(tips[0], self.bases, self._detached_moves(name))
        elif refs.value(HEADS + name) and (closely or tips[0] != branch.tip):
            moves = reflog.since_birth(refs, name)
            # A log that has lost its first entry to age is still the same branch's.
            if _birth(moves) in ("", branch.birth) or reflog.is_copy(moves[0], name):
                branch.see(tips[0], self.bases, moves)
            else:
                self._end(branch, min(time.time(), moves[0].time + 1), moves[0].time)
                self.adopt(name)

    def _end(self, branch: Branch, at: float, reborn_at: float) -> None:
        if moves := reflog.visits(self.repository.refs, branch.name, branch.born_at, reborn_at):
            # A tip that is in none of our reflogs was committed later, in a work tree that has been removed.
            is_later = branch.tip not in (move.commit for move in moves)
            branch.see(branch.tip if is_later else moves[-1].commit, self.bases, moves)
        branch.ended_at = at
        self.ended.append(self.live.pop(branch.name))

    def _work_trees_on(self, name: str) -> list[str]:
        return [tree for tree in self.repository.refs.work_trees() if self.repository.working_branch(tree) == name]

    def _detached_moves(self, name: str) -> list[Move]:
        log = self.repository.refs.head_log(self._work_trees_on(name)[0])
        return log[max((place for place, move in enumerate(log) if move.message.startswith("checkout: ")), default=0) :]


def is_detached(name: str) -> bool:
    return name.startswith("detached:")


def _birth(moves: list[Move]) -> str:
    first = moves[0] if moves and reflog.is_birth(moves[0]) else None
    return f"{first.commit} {first.time} {first.message}" if first else ""


def _identity(repository: Repository) -> str:
    """Git writes `description` once. It stays the same in a clone that is moved, and differs in one made afresh."""
    try:
        stat = os.stat(repository.common_dir / "description")
    except OSError:
        return str(repository.common_dir)
    return f"{stat.st_ino} {stat.st_mtime_ns}"
