"""Files that are meant to be committed, but that `git add .` would pass over."""

from collections.abc import Iterable
from pathlib import Path

from flaremo_cli.repo.git import Repository
from flaremo_cli.terminal.messages import tr, warn


def warn_of_ignored(repository: Repository | None, paths: Iterable[Path]) -> None:
    if not repository:
        return
    names = [path.relative_to(repository.root).as_posix() for path in paths]
    if ignored := " ".join((repository.ask("check-ignore", "--", *names) or "").splitlines()):
        warn(
            tr(
                f"⚠️ Git ignores some of these files, so nobody else would get them. Run `git add --force {ignored}`.",
                f"⚠️ git 忽略了其中一些文件，别人将拿不到它们。请运行 `git add --force {ignored}`。",
            )
        )
