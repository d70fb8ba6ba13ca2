"""Telling the server what became of the branches that hold facts."""

import contextlib
import time
from datetime import UTC, datetime

from flaremo_cli.branches.history import History, OutOfTime, Unknown
from flaremo_cli.branches.notes import Branch, Notes
from flaremo_cli.branches.outcomes import Judge, is_long_lived
from flaremo_cli.errors import Refused
from flaremo_cli.local import files
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client, default_timeout
from flaremo_cli.repo.project import Project

ROUTE = "/api/v1/branches"


def settle(client: Client, here: Project, notes: Notes, *, writing: bool = False, seconds: float) -> bool:
    """False if time ran out. Raises `Unreachable`, after noting where the branches stand."""
    deadline = time.monotonic() + seconds
    with files.lock(notes.lock_path, wait=seconds) as held:
        if not held:
            return False
        notes.refresh(writing=writing)
        notes.save()
        # A write that waits would arrive after its branch had been settled.
        if any(entry.is_for(client.config) and _is_on_branch(entry, here) for entry in outbox.pending()):
            return True
        try:
            with contextlib.suppress(Refused):  # The token may be read-only.
                _Round(client, here, notes, deadline).run()
            notes.mark_settled()
        except OutOfTime:
            return False
        finally:
            notes.save()
    return True


def _is_on_branch(entry: outbox.Entry, here: Project) -> bool:
    body = entry.record["body"]
    return body.get("project") == here.key and body.get("branch") != body.get("default_branch")


class _Round:
    def __init__(self, client: Client, here: Project, notes: Notes, deadline: float) -> None:
        self.client = client
        self.here = here
        self.notes = notes
        self.deadline = deadline
        self.judge = Judge(notes, History(notes.repository, deadline))
        self.listed: dict[str, dict] = {}

    def run(self) -> None:
        self._list()
        for branch in self.notes.ended:
            with contextlib.suppress(Unknown):
                self._end(branch)
            branch.ending = branch.ending or {"outcome": None}
        for branch in self.notes.live.values():
            if self._is_ours(branch):
                self._follow(branch)
        for name, listing in self.listed.items():
            if not is_long_lived(name) and not (name in self.notes.live and self._is_ours(self.notes.live[name])):
                self._follow_copies(name, listing["copies"])

    def _list(self) -> None:
        reply = self.client.get(ROUTE, self.here.address(), expect=("branches",), timeout=self._timeout())
        self.listed = {listing["name"]: listing for listing in reply["branches"]}

    def _is_ours(self, branch: Branch) -> bool:
        """False where only other clones wrote on that name: ours may be a different branch."""
        if branch.wrote or branch.name not in self.listed:
            return branch.wrote
        clones = self._clones(branch.name)
        return not clones or self.notes.clone in clones

    def _clones(self, name: str) -> list[str]:
        return [copy["clone"] for copy in self.listed[name]["copies"]]

    def _end(self, branch: Branch) -> None:
        is_repeat = bool(branch.ending.get("outcome"))
        if not (branch.name in self.listed if is_repeat else self._is_ours(branch)):
            return
        ending = branch.ending if is_repeat else self.judge.ending(branch)
        if ending.get("into") != branch.name:  # Otherwise it was deleted and made again with its commits.
            fields = dict(ending)
            if ending["outcome"] == "gone":
                fields["missing_files"] = self.judge.missing(self.listed.get(branch.name, {}).get("files", []))
            if is_repeat or self._is_reused(branch):
                fields["before"] = datetime.fromtimestamp(branch.ended_at, UTC).isoformat()
            self._tell(branch.name, fields)
            self._list()
        if successor := self.notes.live.get(branch.name):
            successor.opened = ""
        if not is_repeat and "into" in ending and (heir := self.notes.adopt(ending["into"])):
            heir.inherit(branch)
        branch.ending = ending

    def _is_reused(self, branch: Branch) -> bool:
        later = self.notes.ended[self.notes.ended.index(branch) + 1 :]
        return branch.name in self.notes.live or any(other.name == branch.name for other in later)

    def _follow(self, branch: Branch) -> None:
        tips = files.digest(self.here.key, *self.notes.tips(branch.name), *self.notes.bases)
        if tips != branch.judged and not is_long_lived(branch.name):
            with contextlib.suppress(Unknown):
                if self.judge.is_merged(branch):
                    self._merge(branch)
                branch.judged = tips
        opened = files.digest(self.here.key, branch.tip)
        # The server keeps no copy for a project that it didn't have yet.
        is_lost = branch.name in self.listed and self.notes.clone not in self._clones(branch.name)
        if branch.wrote and (opened != branch.opened or is_lost):
            self._open(branch)
            branch.opened = opened

    def _open(self, branch: Branch) -> None:
        base = [*self.notes.bases, *branch.sightings][0]
        with contextlib.suppress(Unknown):
            # A branch with no commits reports its tip as its base, so that other clones don't count it as merged.
            base = base if self.judge.has_work(branch) else branch.tip
        self._tell(branch.name, {"outcome": "open", "commit": branch.tip, "default_commit": base})

    def _merge(self, branch: Branch) -> None:
        self._tell(branch.name, {"outcome": "merged"})
        self.listed.pop(branch.name, None)
        self.notes.ended.append(Branch({"name": branch.name, "ended_at": time.time(), "ending": {"outcome": "merged"}}))
        branch.merged_tip, branch.sightings = branch.tip, {branch.tip: self.notes.bases}
        branch.made, branch.wrote, branch.opened = [], False, ""

    def _follow_copies(self, name: str, copies: list[dict]) -> None:
        for copy in copies:
            with contextlib.suppress(Unknown):
                if self.judge.is_merged_elsewhere(copy):
                    self._tell(name, {"outcome": "merged"})
                    return

    def _tell(self, name: str, fields: dict) -> None:
        body = self.here.address() | {"name": name, "clone": self.notes.clone} | fields
        self.client.post(ROUTE, body, timeout=self._timeout())

    def _timeout(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return min(left, default_timeout())
