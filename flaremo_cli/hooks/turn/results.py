"""After a tool call: notes that it has ended, and what it showed."""

import contextlib
import os
from pathlib import Path

from flaremo_cli.errors import CliError
from flaremo_cli.hooks.tool_calls import ToolCall
from flaremo_cli.hooks.tool_results import Result
from flaremo_cli.hooks.turn import commands, journal
from flaremo_cli.hooks.turn.record import Record
from flaremo_cli.hooks.turn.rules import rules_at
from flaremo_cli.repo.git import find_repository
from flaremo_common.guards.matching import Call, touched_files

_MAX_FOLDERS = 16


def note(harness: str, payload: dict) -> None:
    call = ToolCall(payload, harness)
    if not call.may_write:
        return
    learnt: dict = _learnt(call, Result(payload)) if call.command else {"lingers": call.delegates and call.is_opaque}
    noted = journal.note_end(harness, call, learnt)
    if roots := {run["root"] for run in learnt.get("runs", ()) if run["succeeded"]}:
        _note_tested(harness, call.session, noted, roots)


def _note_tested(harness: str, session: str, noted: float, roots: set[str]) -> None:
    """A checkout or a stash rewrites a file without changing it, so its time can't show what a command passed on."""
    from flaremo_cli.hooks.turn.owed import Work

    work = Work(harness, session, Record(harness, session))
    span = next((span for span in work.ours if span.ended == noted), None)
    repositories = filter(None, (find_repository(Path(root)) for root in roots))
    if span:
        with contextlib.suppress(CliError, OSError):  # The times then decide.
            found = [changes.tested_by(span) for repository in repositories for changes in work.at(repository)]
            journal.note_tested(harness, session, span, {path: each[path] for each in found for path in each})


def _learnt(call: ToolCall, result: Result) -> dict:
    cwd = os.path.realpath(call.cwd)
    runs = commands.runs_of(call.script, cwd)
    # A script that is given a path may write beside it.
    named = (os.path.dirname(word) for run in runs for word in run.words if os.path.isabs(word))
    folders = [*dict.fromkeys(filter(os.path.isdir, [cwd, *(run.folder for run in runs), *named]))][:_MAX_FOLDERS]
    folders = [os.path.realpath(folder) for folder in folders]
    roots = {repository.root for folder in folders if (repository := find_repository(Path(folder)))}
    guarded = {str(root): sets for root in roots if (sets := rules_at(root))}
    if not guarded:
        return {"folders": folders}
    steps = commands.steps_of(call.script, cwd)
    is_running = call.in_background or result.is_running
    writes = any(step.may_write for step in steps)
    ran, paths = [], []
    for root, sets in guarded.items():
        wanted = {guard["run"] for rules in sets for guard in rules.guards if "run" in guard}
        succeeded = result.succeeded and not is_running
        ran += commands.runs_in(steps, wanted, root, succeeded=succeeded, reads_well=result.reads_well)
        paths += [f"{root}/{path}" for path in touched_files(Call(call.script, cwd=cwd, root=root))] if writes else []
    return {
        "folders": folders,
        "files": dict.fromkeys(paths[: journal.MAX_FILES], 0),
        "writes_unnamed": writes,
        "runs": ran,
        "applies_stash": any(step.applies_stash for step in steps),
        "lingers": is_running or any(step.joint == "&" for step in steps),
    }
