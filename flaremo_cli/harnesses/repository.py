"""Hooks that are committed to a repository, for cloud agents and for teammates who haven't run `init`."""

import argparse
from pathlib import Path

from flaremo_cli import harnesses
from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError, LeftAlone
from flaremo_cli.harnesses.base import Harness
from flaremo_cli.harnesses.installation import Change
from flaremo_cli.harnesses.report import carry_out, chosen
from flaremo_cli.install.edits import Edit
from flaremo_cli.repo import rules_file
from flaremo_cli.repo.git import find_repository
from flaremo_cli.repo.ignored import warn_of_ignored
from flaremo_cli.terminal.messages import tr, warn


def add_argument(parser: argparse.ArgumentParser) -> None:
    meaning = tr("the hooks in this repository's files, not yours", "针对本仓库里的钩子文件，而不是你个人的")
    parser.add_argument("--repo", action="store_true", help=meaning)


def change(args: argparse.Namespace, *, adding: bool) -> int:
    """`init --repo`, or `uninstall --repo`."""
    if (repository := find_repository(Path.cwd())) is None:
        raise CliError(tr("--repo works inside a git repository.", "--repo 须在 git 仓库里使用。"))
    edits = {each: edit for each in harnesses.every() if (edit := each.repository_edit(repository.root))}
    targets = [each for each in chosen(args) if each in edits] if args.harness else list(edits)
    if len(targets) < len(chosen(args)) < len(harnesses.NAMES):
        names = ", ".join(each.name for each in edits)
        raise CliError(tr(f"--repo works with these agents only: {names}.", f"--repo 只支持这些 Agent：{names}。"))
    done = [each for each in targets if _change(each, edits[each], repository.root, adding, args.dry_run)]
    if args.dry_run:
        print(tr("Dry run: nothing was written.", "试运行：没有写入任何文件。"))
    elif adding and done:
        print(
            tr(
                "\nCommit these files. They do nothing where flaremo is missing, or where `init` has been run.",
                "\n请提交这些文件。没有安装 flaremo 的地方，以及已运行过 `init` 的地方，它们不会起作用。",
            )
        )
        warn_of_ignored(repository, [edits[each].path for each in done])
        if not (repository.root / rules_file.NAME).exists():
            print(
                tr(
                    "Run `flaremo sync` too, so that they have rules to enforce where nobody is logged in.",
                    "请再运行 `flaremo sync`，这样在未登录的地方它们也有规矩可依。",
                )
            )
    return EXIT_OK if done == targets else EXIT_ERROR


def _change(harness: Harness, edit: Edit, root: Path, adding: bool, dry_run: bool) -> bool:
    edit.mode = 0o644
    if_none = tr("already set up", "已配置好") if adding else tr("nothing to remove", "没有可移除的内容")
    try:
        # In a dotfiles repository they are the same file, and a repository's link could lead to any.
        if not edit.path.resolve().is_relative_to(root) or edit.path.resolve() == harness.edits()[0].path.resolve():
            raise LeftAlone(tr(f"{edit.path} isn't this repository's own.", f"{edit.path} 不是本仓库自己的文件。"))
        carry_out(harness, [Change(edit, adding=adding)], if_none, dry_run)
    except (LeftAlone, OSError) as problem:
        warn(tr(f"{harness.title}: {problem}", f"{harness.title}：{problem}"))
        return False
    return True
