"""The rules that judge a whole change in one work tree."""

from collections.abc import Iterable
from pathlib import Path

from flaremo_cli.guards import judging, store
from flaremo_cli.repo import project
from flaremo_common import globs
from flaremo_common.guards.kinds import kind


class Rules:
    """A superproject's rules name a submodule's files with `prefix` in front."""

    def __init__(self, rule_set: judging.ProjectRules, work_tree: Path) -> None:
        self._rules = rule_set.rules
        self.root = rule_set.root
        self.prefix = f"{work_tree.as_posix()}/".removeprefix(f"{self.root}/")
        self.guards = [guard for rule in self.of("edit", "run", "also", "message") for guard in rule["guards"]]

    def of(self, *kinds: str) -> list[dict]:
        """Each rule with only its guards of those kinds."""
        narrowed = (
            rule | {"guards": [guard for guard in rule["guards"] if kind(guard) in kinds and not guard.get("paused")]}
            for rule in self._rules
        )
        return [rule for rule in narrowed if rule["guards"]]

    @property
    def guarded(self) -> list[str]:
        """The globs of the guards on edits, where they count from the work tree's own root."""
        return [guard["edit"] for guard in self.guards if "edit" in guard and not self.prefix]

    def select(self, paths: Iterable[str]) -> list[str]:
        """The paths that some guard is about."""
        patterns = [guard[field] for guard in self.guards for field in ("edit", "also") if field in guard]
        return self.covered(
            [*patterns, *(glob for rule in self.of("message") for glob in rule.get("paths") or ())], paths
        )

    def select_for_text(self, paths: Iterable[str]) -> list[str]:
        """The paths whose lines matter to some guard."""
        about_text = [
            guard for guard in self.guards if "edit" in guard and {"adds", "matches", "unless"} & guard.keys()
        ]
        return self.covered([guard["edit"] for guard in about_text], paths)

    def covered(self, patterns: list[str], paths: Iterable[str]) -> list[str]:
        listed = list(paths)
        named = [self.prefix + path for path in listed]
        return [listed[at] for at in sorted({at for glob in set(patterns) for at in globs.select(glob, named)})]


def rules_at(root: Path) -> list[Rules]:
    """Empty where no guard is about a change, so that git need not be asked."""
    places = judging.Places(store.last_known() or store.Kept(), project.detect(cwd=root))
    sets = [each for each in places.rules_at(str(root)) if isinstance(each, judging.ProjectRules)]
    return [rules for rules in (Rules(each, root) for each in sets) if rules.guards]
