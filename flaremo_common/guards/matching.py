"""Decides which guards a tool call sets off. Each part of it is judged by the rules of the place where it acts."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence

from flaremo_common.guards import files, patterns
from flaremo_common.guards.edits import FileEdit
from flaremo_common.guards.effects import Call, Effects, relative
from flaremo_common.guards.kinds import ACTIONS
from flaremo_common.guards.rule_sets import RuleSet, Share
from flaremo_common.guards.script import HOSTED, Run
from flaremo_common.guards.shell import UNKNOWN

__all__ = ["ACTIONS", "HOSTED", "Call", "Hit", "Judgement", "RuleSet", "matches", "touched_files"]

_INSTALLING = frozenset(("add", "i", "install", "link"))  # They act where they run, whichever folder they name.
_MAX_CLONES = 16
_MAX_OPERANDS = 16  # How many of a command's operands are checked for naming another repository.


class Hit:
    def __init__(self, rule: dict, guard: dict, rule_set: RuleSet, *, timed_out: bool = False) -> None:
        self.rule = rule
        self.guard = guard
        self.rule_set = rule_set
        self.timed_out = timed_out  # Its regular expression took too long, so the call may not break the rule.
        self.through = ""  # The team's script or task that would run the guarded command.

    @property
    def action(self) -> str:
        return "remind" if self.through else self.guard.get("action", "deny")


class Judgement:
    """`rules_at` gives the rules that hold at a path, the nearest repository's first. It is asked once for each."""

    def __init__(self, call: Call, rules_at: Callable[[str], Sequence[RuleSet]]) -> None:
        self._call = call
        self._rules_at = rules_at
        self._found: dict[str, Sequence[RuleSet]] = {}
        self._shares: dict[RuleSet, Share] = {}
        self._clones: dict[str, Sequence[RuleSet]] = {}  # By the folder that the call would make.
        self.effects = Effects(call, self._root_of, self._guarded_programs())

    def hits(self) -> list[Hit]:
        """Each guard that fires, strictest action first."""
        hits: dict[tuple, Hit] = {}
        for rule_set, share in self.shares().items():
            for rule, guard in share.fired():  # A global rule is in every repository's set.
                hit = Hit(rule, guard, rule_set, timed_out=guard in share.timed_out)
                hits.setdefault((rule.get("id") or id(rule), *sorted(guard.items())), hit)
        return sorted(hits.values(), key=lambda hit: ACTIONS.index(hit.action))

    def shares(self) -> dict[RuleSet, Share]:
        """The part of the call that falls under each set of rules."""
        if not self._shares:
            for run in self.effects.runs:
                if "clone" in run.words and len(self._clones) < _MAX_CLONES:
                    self._note_clone(run)
                for share, folder in {share: at for at in self._places(run) for share in self._shares_at(at)}.items():
                    share.runs.append(run)
                    share.folders[run] = folder
            for edit, branch in self.effects.edits:
                for share in self._shares_at(edit.path):
                    share.edits.append((edit, branch))
                if edit.kind == "delete":
                    self._add_repositories_inside(edit.path, branch)
            for path in self.effects.reads:
                for share in self._shares_at(path):
                    share.reads.append(path)
            for place in self._call.tool_places if self._call.tools else ():
                for share in (share for at in self._repositories_in(place) for share in self._shares_at(at)):
                    share.tools = self._call.tools
        return self._shares

    def _note_clone(self, run: Run) -> None:
        """A clone that the call makes isn't there to be looked at, so it gets the rules of what is cloned."""
        from copy import copy

        from flaremo_common.guards.remotes import cloned

        if not (made := cloned(run)) or made[1].endswith(UNKNOWN):
            return
        source, folder = self._at(made[0]), made[1]
        self._clones[folder] = [copy(rule_set) for rule_set in source]
        for rule_set in self._clones[folder]:
            if rule_set.root == source[0].root:
                rule_set.root, rule_set.is_repository = folder, True
        for later in self.effects.runs:
            if later is not run and relative(later.folder, folder):
                later.branch = later.branch or run.arguments.value("-b", "--branch") or "main"

    def _places(self, run: Run) -> list[str]:
        """Where a command acts: its folder, or the repositories that it names by a path."""
        folder, cwd, real = run.folder, self._call.cwd, self._call.disk.real
        folders = [real(each) for each in self._call.disk.expand(folder) or [folder]]
        if files.only_changes_files(run) and run.arguments.operands:
            return [path for word in run.arguments.operands for path in self.effects.paths(word, folder)] or folders
        if run.program in ("gh", "glab") and (name := run.arguments.value("-R", "--repo")):
            return [HOSTED + name] if self._at(HOSTED + name) is not self._at(cwd) else folders
        if folder in (UNKNOWN, f"{cwd}/{UNKNOWN}"):  # As in a loop over the repositories in a folder.
            return [*self._repositories_in(cwd)[1:], *folders]
        if run.program == "git" and "push" in run.words and any(":" in word or "/" in word for word in run.words):
            from flaremo_common.guards.remotes import pushed_to

            return [*pushed_to(run), *folders]
        if run.program == "git":
            return folders
        # From a folder above the repositories, any word may say which of them a command is about.
        words = _paths_outside(run) if self._at(folders[0])[0].is_repository else run.words[:_MAX_OPERANDS]
        named = [run.path, *words] if "/" in run.path else words
        paths = (path for word in named for path in self.effects.paths(word, folder))
        return [*(path for path in paths if self._at(path)[0].is_repository), *folders]

    def _repositories_in(self, place: str) -> list[str]:
        """The place and, if it is a folder above repositories, those."""
        if self._at(place)[0].is_repository:
            return [place]
        return [place, *map(posixpath.dirname, self._call.disk.expand(f"{place}/*/.git"))]

    def _add_repositories_inside(self, folder: str, branch: str | None) -> None:
        for root in self._repositories_in(folder)[1:] if self._call.disk.is_folder(folder) else ():
            for share in self._shares_at(root):
                share.edits.append((FileEdit(root, "delete"), branch))

    def _shares_at(self, path: str) -> Iterator[Share]:
        for rule_set in self._at(path):
            if rule_set not in self._shares:
                self._shares[rule_set] = Share(rule_set, self.effects)
            yield self._shares[rule_set]

    def _at(self, path: str) -> Sequence[RuleSet]:
        """Where the script doesn't show a place, or it is unknown here, the rules are those of its first folder."""
        for folder, cloned in reversed(self._clones.items()):
            if relative(path, folder):
                return cloned
        if path not in self._found:
            found = () if path.startswith(UNKNOWN) else self._rules_at(path)
            self._found[path] = found or self._rules_at(self._call.cwd)
        return self._found[path]

    def _root_of(self, folder: str) -> str:
        """A folder that is in no known work tree is taken for a repository of its own."""
        root = self._at(folder)[0].root
        return root if relative(folder, root) else folder

    def _guarded_programs(self) -> Iterator[str]:
        for rule_set in {rule_set for found in self._found.values() for rule_set in found}:
            for guard in (guard for rule in rule_set.rules for guard in rule.get("guards") or ()):
                yield from patterns.CommandPattern(guard.get("command", "")).programs


def _paths_outside(run: Run) -> list[str]:
    """The paths by which a command may act beyond its own folder, as `pytest ../shop` does."""
    if not _INSTALLING.isdisjoint(run.words[:2]):
        return []
    pairs = zip(["", *run.words], run.words[:_MAX_OPERANDS], strict=False)
    return [word for before, word in pairs if word.startswith(("/", "../", "~/")) and before not in ("-c", "--config")]


def matches(rules: Iterable[dict], call: Call) -> list[tuple[dict, dict]]:
    """Each guard that fires, with its rule, for rules that hold wherever the call acts."""
    only = [RuleSet(call.root, list(rules))]
    return [(hit.rule, hit.guard) for hit in Judgement(call, lambda _path: only).hits()]


def touched_files(call: Call) -> list[str]:
    """The files, counted from the repository's root, that a call would edit or plainly read."""
    effects = Effects(call, lambda _folder: call.root)
    # A search may be of a folder, so only a name with an extension is taken for a file.
    searched = (run for run in effects.runs if run.program in ("grep", "rg"))
    unsure = {path for run in searched for word in files.reads(run) for path in effects.paths(word, run.folder)}
    reads = (path for path in effects.reads if path not in unsure or posixpath.splitext(path)[1])
    paths = (relative(path, call.root) for path in (*(edit.path for edit, _ in effects.edits), *reads))
    return [path for path in dict.fromkeys(paths) if path and path != "." and {UNKNOWN, "*", "?"}.isdisjoint(path)]
