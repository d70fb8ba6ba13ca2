"""Tries proposed guards on the repository's recent commits, and reports the result for their cards."""

from flaremo_cli.checking import modes
from flaremo_cli.errors import CliError
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import diffs
from flaremo_cli.repo.diffs import Commit
from flaremo_cli.repo.git import Repository
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import tr
from flaremo_common import globs, limits
from flaremo_common.credentials import mask_credentials
from flaremo_common.guards.changes import FileChange
from flaremo_common.guards.judge import judge
from flaremo_common.guards.kinds import TEXT_FIELDS
from flaremo_common.guards.proposals import stops_every_commit
from flaremo_common.text import strip_markers, visible

COMMITS = 100
_PATIENCE_SECONDS = 10
_EXAMPLE_CHARS = 200


def try_waiting(client: Client, here: Project, timeout: float | None = None) -> list[dict]:
    """Tries every guard that waits in the inbox untried. Each result has its `guard`."""
    if not here.repository:
        return []
    waiting = client.get("/api/v1/guards/trials", here.address(), expect=("guards",))["guards"]
    results = _try(here.repository, waiting, timeout) if waiting else []
    if results:
        reported = [{name: value for name, value in result.items() if name != "guard"} for result in results]
        client.post("/api/v1/guards/trials", here.address() | {"trials": reported}, expect=("recorded",))
    return results


def try_if_possible(here: Project) -> list[dict]:
    """For a command whose own work is done, and mustn't fail or wait long over this."""
    try:
        return try_waiting(Client(), here, _PATIENCE_SECONDS)
    except CliError:
        return []


def describe(result: dict) -> str:
    guard, stopped, commits = result["guard"], result["stopped"], result["commits"]
    name = strip_markers(
        next(guard[field] for field in ("run", "also", "matches", "adds", *TEXT_FIELDS) if field in guard)
    )
    if "run" in guard:
        return tr(
            f"  {stopped} of the last {commits} commits would have called for `{name}`.",
            f"  最近 {commits} 个提交中，有 {stopped} 个会被要求运行 `{name}`。",
        )
    return tr(
        f"  The guard on `{name}` would have stopped {stopped} of the last {commits} commits.",
        f"  针对 `{name}` 的拦截会拦下最近 {commits} 个提交中的 {stopped} 个。",
    )


def _try(repository: Repository, waiting: list[dict], timeout: float | None) -> list[dict]:
    commits = [
        commit for commit in modes.recent_commits(repository, COMMITS) if not modes.is_cut_off(repository, commit)
    ]
    rules = [{"guards": [each["guard"]], "paths": each["paths"], "stops": {}} for each in waiting]
    about_commits = [rule for rule in rules if stops_every_commit(rule["guards"][0])]
    lines = any(name in each["guard"] for each in waiting for name in ("adds", "matches", "unless"))
    for commit, changes in zip(
        commits, diffs.changes_of(repository.root, commits, lines=lines, timeout=timeout), strict=True
    ):
        # History doesn't show what was run, so a `run` guard counts each commit that would have called for its command.
        for violation in judge(rules, changes, message=commit.message, has_run=lambda guard, paths: False):
            if commit.id not in violation.rule["stops"]:
                violation.rule["stops"][commit.id] = (commit, violation.path or "", violation.line or 0)
        for rule in about_commits:
            if _is_within(rule["paths"], changes):
                rule["stops"][commit.id] = (commit, "", 0)
    return [
        {
            "id": each["id"],
            "guard": each["guard"],
            "commits": len(commits),
            "stopped": len(rule["stops"]),
            "examples": [_example(*stop) for stop in list(rule["stops"].values())[: limits.TRIAL_EXAMPLES]],
        }
        for each, rule in zip(waiting, rules, strict=True)
        if commits
    ]


def _is_within(paths: list[str], changes: list[FileChange]) -> bool:
    return not paths or any(globs.covers(glob, change.path) for glob in paths for change in changes)


def _example(commit: Commit, path: str, line: int) -> dict:
    subject, path = (mask_credentials(visible(text[:5000]))[:_EXAMPLE_CHARS] for text in (commit.subject, path))
    return {"commit": commit.id, "subject": subject, "path": path, "line": line}
