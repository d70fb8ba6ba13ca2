"""Chooses the rules for each place that a call acts on. The hook and `flaremo guard test` both ask `Places.hits`."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from flaremo_cli.guards import self_guard, team_scripts
from flaremo_cli.guards.store import Kept
from flaremo_cli.repo import project, rules_file
from flaremo_cli.repo.git import Repository, find_repository
from flaremo_cli.repo.project import Project
from flaremo_common import globs
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.edits import FileEdit
from flaremo_common.guards.effects import Effects
from flaremo_common.guards.kinds import ACTIONS, kind
from flaremo_common.guards.matching import HOSTED, Call, Hit, Judgement, RuleSet, matches

_NEW_SCRIPT_SECONDS = 86400
_MAX_SCRIPT_BYTES = 20_000


class _ThisMachine(Disk):
    def script(self, path: str) -> str:
        """Only one that an agent has probably written: short, new, not installed and not in git.

        The team's own scripts may do what an agent may not, so `team_scripts` judges those more leniently.
        """
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return ""
        is_new = time.time() - status.st_mtime < _NEW_SCRIPT_SECONDS
        if not is_new or status.st_size > _MAX_SCRIPT_BYTES or Path(path).parent.name in ("bin", ".bin"):
            return ""
        repository = find_repository(Path(path).parent)
        return "" if repository and repository.ask("ls-files", "--", path) else self.text(path)


class ProjectRules(RuleSet):
    """Rules whose globs count from `root`, for a call that is made in `project`."""

    def __init__(self, here: Project, root: Path, rules: list[dict], *, is_repository: bool = True) -> None:
        super().__init__(root.as_posix(), acting(rules), is_repository=is_repository)
        self.project = here


class Places:
    """`home` is the conversation's project, whose rules also hold in folders that have none, such as /tmp.

    `problems` gathers the reasons why some guard of a place that was looked at can't act.
    `edited` has the files that the last call would change.
    """

    def __init__(self, kept: Kept, home: Project) -> None:
        self.problems: list[str] = []
        self.edited: list[str] = []
        self._kept = kept
        self._home = home
        self._built_in = [self_guard.COMMANDS] if kept.guards_itself else []
        self._by_folder: dict[str, list[RuleSet]] = {}
        self._by_root: dict[Path, list[RuleSet]] = {}
        self._elsewhere: list[RuleSet] = []

    def hits(self, call: Call, net_edits: Callable[[Effects], list] | None = None) -> list[Hit]:
        """Each guard that fires, strictest action first. `net_edits` gives the edits that rules are to see."""
        judgement = Judgement(call, self.rules_at)
        edits = [edit for edit, _ in judgement.effects.edits]
        self.edited = [edit.path for edit in edits]
        if net_edits:
            judgement.effects.edits = net_edits(judgement.effects)
        hits = judgement.hits()
        if not any(hit.action == "deny" for hit in hits):
            hits += team_scripts.hits(judgement.effects.runs, self._judge_script)
            self.problems += [] if judgement.effects.is_whole else ["too long"]
        if self._built_in:
            hits += self_guard.hits(edits)
        return sorted(hits, key=lambda hit: ACTIONS.index(hit.action))

    def waiting_for(self, call: Call) -> list[Hit]:
        """The guards, at the places that were looked at, whose `before` is a command of this call."""
        return [
            Hit(rule, guard, rule_set)
            for rule_set in {each for found in self._by_root.values() for each in found}
            for rule in rule_set.rules
            for guard in rule["guards"]
            if "before" in guard and kind(guard) and not guard.get("paused")
            if matches([{"guards": [{"command": guard["before"]}]}], call)
        ]

    def rules_at(self, path: str) -> list[RuleSet]:
        """The sets of rules that hold at a file or folder, which needn't exist yet. The nearest comes first."""
        if path not in self._by_folder:
            if path.startswith(HOSTED):
                self._by_folder[path] = self._of_hosted(path.removeprefix(HOSTED))
            elif os.path.isdir(path) or (parent := os.path.dirname(path)) == path:
                self._by_folder[path] = self._in_folder(Path(path))
            else:
                self._by_folder[path] = self.rules_at(parent)
        return self._by_folder[path]

    def _judge_script(self, script: str, folder: str, branch: str | None) -> Judgement:
        return Judgement(call_here(script, [], folder, branch=branch), self.rules_at)

    def _of_hosted(self, name: str) -> list[RuleSet]:
        """The rules of a key or of `owner/name`: its clone's if this call touched one, else its project's.

        A key that is no project yet still has the global rules and its organisation's.
        """
        ending = "/" + "/".join(name.lower().removesuffix(".git").split("/")[-2:])
        self.rules_at(str(self._home.root))
        for found in self._by_root.values():
            if isinstance(own := found[0], ProjectRules) and any(key.endswith(ending) for key in own.project.keys):
                return found
        keys = [key for key in self._kept.heading.get("keys", ()) if key.endswith(ending)]
        named = [Project(key, self._home.root) for key in keys or ([name] if name.count("/") > 1 else [])]
        found = [ProjectRules(here, here.root, self._kept.rules(here)) for here in named]
        return found and [*found, *self._built_in]

    def _in_folder(self, folder: Path) -> list[RuleSet]:
        repository = find_repository(folder)
        root = repository.root if repository else folder
        if root not in self._by_root:
            found = self._of_repository(repository) if repository else self._of_plain_folder(folder)
            self._by_root[root] = [*found, *self._built_in]
        return self._by_root[root]

    def _of_plain_folder(self, folder: Path) -> list[RuleSet]:
        here = self._project_at(folder)
        for key, root in ((here.key, here.root), *here.within.items()):
            if self._kept.knows(Project(key, root)):
                return list(self._own(here if root == here.root else project.at(root), is_repository=False))
        self._elsewhere = self._elsewhere or list(self._own(self._home, is_repository=False))
        return self._elsewhere

    def _of_repository(self, repository: Repository) -> list[RuleSet]:
        here = self._project_at(repository.root)
        found: list[RuleSet] = list(self._own(here))
        if not here.clone:  # FLAREMO_PROJECT names another project, which mustn't switch the repository's guards off.
            here = project.at(repository.root)
            found += self._own(here)
        # One with no remote of its own, as after `git init` in a subfolder, is still part of what is around it.
        is_apart = here.key != here.path
        if is_apart and os.path.isabs(here.key) and not self._kept.knows(here):  # It was cloned from a folder.
            found += self._by_owner(here, self._kept.rules(project.at(Path(here.key))))
        elif not is_apart and self._has_lost_guards(here):
            self.problems.append("no remote")
        for outer in _around(repository):
            if outer.root not in here.within.values() and outer.common_dir != repository.common_dir:
                around = self._project_at(outer.root)
                rules = [rule for rule in self._rules(around) if not (rule.get("everywhere") or rule.get("within"))]
                found.append(ProjectRules(around, around.root, _naming_a_folder(rules) if is_apart else rules))
        if here.root.is_relative_to(self._home.root) and not self._home.repository:
            rules = [rule for rule in self._kept.rules(self._home) if not rule.get("everywhere")]
            found += self._by_owner(self._home, rules)
        return found

    def _has_lost_guards(self, here: Project) -> bool:
        """Whether it had guards under a remote that was removed, and now counts as a new project."""
        earlier = here.clone.earlier_keys([])[1] if here.clone and not self._kept.knows(here) else []
        return any(not rule["everywhere"] for key in earlier[:1] for rule in self._kept.rules(Project(key, here.root)))

    def _project_at(self, root: Path) -> Project:
        """The conversation's project is known already, and may have been given by name."""
        is_home = root == self._home.root and (self._home.clone or os.environ.get("FLAREMO_PROJECT"))
        return self._home if is_home else project.at(root)

    def _own(self, here: Project, *, is_repository: bool = True) -> Iterator[RuleSet]:
        return self._by_owner(here, self._rules(here), is_repository=is_repository)

    def _by_owner(self, here: Project, rules: list[dict], *, is_repository: bool = True) -> Iterator[RuleSet]:
        """An enclosing project's globs count from its own root."""
        by_root: dict[Path, list[dict]] = {here.root: []}
        for rule in rules:
            by_root.setdefault(here.within.get(rule.get("within") or "", here.root), []).append(rule)
        return (ProjectRules(here, root, rules, is_repository=is_repository) for root, rules in by_root.items())

    def _rules(self, here: Project) -> list[dict]:
        rules = self._kept.rules(here)
        shapes = {tuple(guard): guard for rule in rules for guard in rule["guards"]}
        if not all(map(kind, shapes.values())):
            self.problems.append("too old")
        added = (
            rules_file.beyond(rules, self._in_file(here.root)) if os.path.lexists(here.root / rules_file.NAME) else []
        )
        for root, key in {root: key for key, root in here.within.items() if root != here.root}.items():
            outer = [rule | {"within": None} for rule in rules if rule.get("within")]
            added += [rule | {"within": key} for rule in rules_file.beyond(outer, self._in_file(root))]
        return rules + added

    def _in_file(self, root: Path) -> list[dict]:
        try:
            return rules_file.load(root) or []
        except rules_file.BadRulesFile as error:
            self.problems.append("rules file")
            return error.usable


def acting(rules: list[dict]) -> list[dict]:
    """Those that are neither paused, suspended nor past their last day."""
    now = time.time()
    return [rule for rule in rules if (rule.get("starts") or now) <= now < (rule.get("ends") or math.inf)]


def call_here(
    command: str,
    edits: Sequence[FileEdit | tuple[str, str]],
    cwd: str,
    reads: Sequence[str] = (),
    tools: Sequence[str] = (),
    branch: str | None = None,
    tool_places: Sequence[str] = (),
) -> Call:
    """A call on this machine, whose files and branches can be looked at. `branch` stands in for every real one."""
    return Call(
        command,
        edits,
        cwd,
        "",
        lambda at: branch or _branch_at(at),
        reads=reads,
        tools=tools,
        tool_places=tool_places,
        disk=_ThisMachine(),
    )


def _branch_at(folder: str) -> str | None:
    repository = find_repository(Path(os.path.realpath(folder.replace("\0", ""))))
    return repository.branch() if repository else None


def _around(repository: Repository) -> Iterator[Repository]:
    outer: Repository | None = repository
    home = Path(os.path.realpath(os.path.expanduser("~")))
    while outer and outer.root != outer.root.parent and (outer := find_repository(outer.root.parent)):
        if outer.root != home:
            yield outer


def _naming_a_folder(rules: list[dict]) -> list[dict]:
    """A clone that only lies inside a repository is bound by its guards on `vendor/**`, and not by those on `*.py`."""

    def is_anchored(guard: dict) -> bool:
        glob = guard.get("edit") or guard.get("read")
        return bool(glob) and all(parts[0] != "**" for parts in globs.spellings(glob))

    return [rule | {"guards": list(filter(is_anchored, rule["guards"]))} for rule in rules]
