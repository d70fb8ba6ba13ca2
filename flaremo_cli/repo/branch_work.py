"""What a side branch has changed so far, which its pull request will hold."""

import os

from flaremo_cli.repo import diffs
from flaremo_cli.repo.git import Repository

_MAX_COMMITS = 200


def files_written(repository: Repository, timeout: float | None = None) -> list[str]:
    """The files that the branch's own commits created or modified, and that are still there.

    A commit that another branch has isn't its own, since it may have been cut from `develop` or another's branch.
    """
    branch, default = repository.branch(), repository.default_branch
    if not (branch and default and branch != default and all(map(repository.refs.tips, (branch, default)))):
        return []
    others = ("--not", f"--exclude={branch}", "--branches", f"--exclude=*/{branch}", "--remotes")
    own = diffs.commits(repository.root, "--no-merges", f"--max-count={_MAX_COMMITS}", "HEAD", *others)
    changes = diffs.changes_of(repository.root, own, lines=False, timeout=timeout)
    paths = {change.path for each in changes for change in each if change.kind != "delete"}
    return sorted(path for path in paths if os.path.lexists(repository.root / path))
