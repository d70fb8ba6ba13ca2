"""What `flaremo check` looks at: the work tree, the index, a branch against its base, or each recent commit."""

import os
from pathlib import Path

from flaremo_cli.checking import waivers
from flaremo_cli.checking.rules import Rules
from flaremo_cli.checking.waivers import Waiver
from flaremo_cli.errors import CliError
from flaremo_cli.repo import branch_work, diffs
from flaremo_cli.repo.diffs import Commit
from flaremo_cli.repo.git import Repository
from flaremo_cli.terminal.messages import tr
from flaremo_common import globs
from flaremo_common.guards.changes import FileChange
from flaremo_common.guards.judge import Violation
from flaremo_common.text import visible


class Finding:
    """A violation, with the commit that made it where one did, and the waiver that excuses it."""

    def __init__(self, violation: Violation, commit: Commit | None, waiver: Waiver | None) -> None:
        self.violation = violation
        self.commit = commit
        self.waiver = waiver

    @property
    def is_error(self) -> bool:
        return self.violation.guard.get("action", "deny") == "deny"


class Outcome:
    """`files` and `commits` count what was looked at. `commits` is None unless each was judged by itself."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.findings: list[Finding] = []
        self.notes = list(rules.notes)
        self.files = 0
        self.commits: int | None = None

    @property
    def broken(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.waiver]

    @property
    def waived(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.waiver]

    @property
    def has_errors(self) -> bool:
        return any(finding.is_error for finding in self.broken)

    def waivers_in(self, message: str, commit: str | None) -> list[Waiver]:
        found, problems = waivers.read(message, commit, self.rules.all)
        self.notes += problems
        return found

    def add(self, violations: list[Violation], granted: list[Waiver], commit: Commit | None = None) -> None:
        """Strictest first, as `judge` gives them. A rule is reported once at a place, however many guards it breaks."""
        by_place: dict[tuple, Violation] = {}
        for each in violations:
            by_place.setdefault((each.path or "", each.line or 0, id(each.rule), each.guard.get("also")), each)
        for place in sorted(by_place, key=lambda place: place[:2]):
            waiver = next((one for one in granted if one.rule is by_place[place].rule), None)
            self.findings.append(Finding(by_place[place], commit, waiver))


def uncommitted(repository: Repository, rules: Rules, *, staged: bool, message: str | None = None) -> Outcome:
    """The index, or the work tree with its untracked files. `message` is that of the commit being made."""
    outcome, root = Outcome(rules), repository.root

    def against(revision: str) -> list[FileChange]:
        if staged:
            return diffs.diff(root, "--cached", revision, lines=rules.need_lines)
        return diffs.work_tree(root, revision, lines=rules.need_lines)

    try:
        changes = against("HEAD")
    except diffs.GitFailed:
        if diffs.resolve(root, "HEAD"):
            raise
        changes = against(diffs.empty_tree(root))
    if is_merging := (repository.git_dir / "MERGE_HEAD").exists():
        changes = _in_both(changes, against("MERGE_HEAD"))
    outcome.files = len(changes)
    granted = outcome.waivers_in(message or "", None)
    message = None if is_merging or diffs.is_fix_up(message or "") else message
    found = rules.judge(changes, branch=repository.branch(), message=message, is_whole=not is_merging)
    earlier = branch_work.files_written(repository) if any("also" in each.guard for each in found) else []
    found = [each for each in found if not ("also" in each.guard and globs.select(each.guard["also"], earlier))]
    outcome.add(found, granted)
    return outcome


def find_base(repository: Repository, name: str) -> str:
    """The id of the commit that `--base` names."""
    if found := diffs.resolve(repository.root, name):
        return found
    if not name.strip() or name.startswith("-") or ".." in name:
        raise CliError(
            tr(
                f"`--base` takes one branch or commit, such as `origin/main`, and was given “{visible(name)}”.",
                f"`--base` 需要一个分支或提交，如 `origin/main`，而收到的是“{visible(name)}”。",
            ),
            "no_base",
        )
    remote, _, branch = visible(name).partition("/")
    if not (branch and remote in repository.remotes()):
        remote, branch = "origin", visible(name)
        if diffs.resolve(repository.root, f"origin/{name}"):
            raise CliError(
                tr(
                    f"There is no `{branch}` here. Use `origin/{branch}`.",
                    f"这里没有 `{branch}`。请用 `origin/{branch}`。",
                )
            )
    is_branch = not (set(branch) & set("~^@") or (len(branch) >= 7 and not branch.strip("0123456789abcdef")))
    fetch = f"git fetch {'--unshallow ' if repository.is_shallow else ''}{remote}"
    fetch += f" {branch}:refs/remotes/{remote}/{branch}" if is_branch else ""
    raise CliError(
        tr(
            f"This clone has no commit `{visible(name)}`. If the name is right, run `{fetch}`.",
            f"这个克隆里没有提交 `{visible(name)}`。如果名字没写错，请运行 `{fetch}`。",
        ),
        "no_base",
    )


def since(repository: Repository, rules: Rules, base: str) -> Outcome:
    """What HEAD's commits change since they left `base`, as one change. A waiver in any of them holds for all."""
    outcome, root = Outcome(rules), repository.root
    commits = diffs.commits(root, f"{base}..HEAD")
    if any(is_cut_off(repository, commit) for commit in commits):
        raise _too_shallow("--unshallow")
    try:
        fork = diffs.git(root, "merge-base", base, "HEAD").decode().strip()
    except diffs.GitFailed:
        if repository.is_shallow:
            raise _too_shallow("--unshallow") from None
        raise CliError(
            tr("HEAD and the base have no commit in common.", "HEAD 与基准没有共同的提交。"), "no_base"
        ) from None
    changes = diffs.diff(root, fork, "HEAD", lines=rules.need_lines)
    outcome.files = len(changes)
    granted = [waiver for commit in commits for waiver in outcome.waivers_in(commit.message, commit.id)]
    branch = repository.branch()
    outcome.add(rules.judge(changes, branch=branch), granted)
    if rules.need_messages:
        own = [commit for commit in commits if len(commit.parents) < 2]
        for commit, touched in zip(own, diffs.changes_of(root, own, lines=False), strict=True):
            found = rules.judge(touched, branch=branch, message=commit.message, is_whole=False)
            outcome.add([each for each in found if "message" in each.guard], granted, commit)
    return outcome


def history(repository: Repository, rules: Rules, count: int) -> Outcome:
    """Each of the last commits that aren't merges. Git doesn't record their branch, so `branch` guards are left out."""
    outcome, commits = Outcome(rules), recent_commits(repository, count)
    if any(is_cut_off(repository, commit) for commit in commits):
        raise _too_shallow(f"--deepen={count}")
    outcome.commits = len(commits)
    for commit, changes in zip(
        commits, diffs.changes_of(repository.root, commits, lines=rules.need_lines), strict=True
    ):
        outcome.add(rules.judge(changes, message=commit.message), outcome.waivers_in(commit.message, commit.id), commit)
    return outcome


def recent_commits(repository: Repository, count: int) -> list[Commit]:
    root = repository.root
    return diffs.commits(root, "--no-merges", f"--max-count={count}", "HEAD") if diffs.resolve(root, "HEAD") else []


def message_in(root: Path, data: bytes) -> str:
    """The message that git will make of the file that it gives a commit-msg hook."""
    if os.environ.get("GIT_EDITOR") == ":":  # As git sets it when no editor was opened, and `#` starts no comment.
        return data.decode("utf-8-sig", "replace")
    typed = data.partition(b" ------------------------ >8 ------------------------")[0]
    return diffs.git(root, "stripspace", "--strip-comments", stdin=typed).decode("utf-8-sig", "replace")


def is_cut_off(repository: Repository, commit: Commit) -> bool:
    """Whether a shallow clone lacks its parents, so that it would seem to create every file."""
    if commit.parents or not repository.is_shallow:
        return False
    return b"\nparent " in diffs.git(repository.root, "cat-file", "commit", commit.id).partition(b"\n\n")[0]


def _too_shallow(option: str) -> CliError:
    return CliError(
        tr(
            f"This shallow clone lacks commits that the check needs. Run `git fetch {option}`. "
            "In CI, set `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab.",
            f"这个浅克隆缺少检查所需的提交。请运行 `git fetch {option}`。"
            "在 CI 里，GitHub 请设 `fetch-depth: 0`，GitLab 请设 `GIT_DEPTH: 0`。",
        ),
        "shallow_clone",
    )


def _in_both(changes: list[FileChange], others: list[FileChange]) -> list[FileChange]:
    """While a merge is being made, only what differs from both sides is its own."""
    added = {change.path: set(change.added) for change in others}
    return [
        FileChange(change.path, change.kind, [line for line in change.added if line in new], change.removed)
        for change in changes
        if (new := added.get(change.path)) is not None
    ]
