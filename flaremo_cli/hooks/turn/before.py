"""A `run` or `also` guard falls due at its `before` command too, such as `git commit`."""

import os

from flaremo_cli.guards.judging import ProjectRules
from flaremo_cli.hooks.tool_calls import ToolCall
from flaremo_cli.hooks.turn import commands
from flaremo_cli.hooks.turn.commands import Step
from flaremo_cli.hooks.turn.owed import Changes, Work
from flaremo_cli.hooks.turn.record import Record
from flaremo_cli.hooks.turn.rules import Rules
from flaremo_cli.hooks.turn.work_tree import WorkTree
from flaremo_cli.repo.git import find_repository
from flaremo_common.guards.judge import Violation
from flaremo_common.guards.matching import Call, Hit, touched_files

_NOT_ABOUT_EDITS = ("run", "also", "before")


class Due(Hit):
    def __init__(self, violation: Violation, rule_set: ProjectRules) -> None:
        super().__init__(violation.rule, violation.guard, rule_set)
        self.violation = violation


def due(harness: str, call: ToolCall, waiting: list[Hit]) -> list[Due]:
    """Of the guards that wait for this command, those that are unmet."""
    steps = commands.steps_of(call.script, os.path.realpath(call.cwd))
    work = Work(harness, call.session, Record(harness, call.session))
    changes: dict[ProjectRules, Changes] = {}
    found = []
    for hit in waiting:
        rule_set = hit.rule_set
        assert isinstance(rule_set, ProjectRules)
        repository = find_repository(rule_set.project.root)
        at = next((at for at, step in enumerate(steps) if step.runs(hit.guard["before"], rule_set.root)), None)
        if repository and at is not None:
            if rule_set not in changes:
                rules = Rules(rule_set, repository.root)
                changes[rule_set] = Changes(work, WorkTree(repository, rules.guarded), rules)
            found += [Due(each, rule_set) for each in _unmet(changes[rule_set], hit.rule, hit.guard, steps[: at + 1])]
    return found


def _unmet(changes: Changes, rule: dict, guard: dict, steps: list[Step]) -> list[Violation]:
    """The steps ahead of the last may make the edit, or do what it calls for, as in `make test && git commit`."""
    root, last = changes.rules.root, len(steps) - 1
    about_edits = {field: value for field, value in guard.items() if field not in _NOT_ABOUT_EDITS}
    edits = [at for at in range(last) if steps[at].sets_off(about_edits, root, rule.get("paths") or ())]
    if "run" in guard:
        later = range(edits[-1] + 1 if edits else 0, last)
        is_met = any(
            steps[at].carries_out(guard["run"], root)
            and commands.leads_to(steps, at, last)
            and not commands.is_on_other_files(steps, at)
            for at in later
        )
    else:
        is_met = _is_accompanied(changes, guard, steps)
    if is_met:
        return []
    if edits:
        step = steps[edits[-1]]
        return [Violation(rule, guard, touched_files(Call(step.text, cwd=step.folder, root=root)))]
    return changes.owed([rule | {"guards": [guard]}])


def _is_accompanied(changes: Changes, guard: dict, steps: list[Step]) -> bool:
    def will(change: str, glob: str) -> bool:
        return any(step.sets_off({"edit": glob, "change": change}, changes.rules.root) for step in steps)

    return (
        will("create|modify", guard["also"])
        or changes.has_changed(guard["also"])
        or all(will("delete", glob) or changes.has_deleted(glob) for glob in (guard["also"], guard["edit"]))
    )
