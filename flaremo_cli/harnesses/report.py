"""What `init` and `uninstall` share: their arguments, and saying what each change does."""

import argparse

from flaremo_cli import harnesses
from flaremo_cli.harnesses.base import Harness
from flaremo_cli.harnesses.installation import Change
from flaremo_cli.terminal.messages import tr


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_harness_argument(parser)
    parser.add_argument("--dry-run", action="store_true", help=tr("only say what would change", "只列出将要做的改动"))


def add_harness_argument(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(harnesses.NAMES)
    parser.add_argument(
        "--harness",
        nargs="+",
        action="extend",
        type=_parse_names,
        default=[],
        metavar="NAME",
        help=tr(f"{names} or all (default: those found)", f"{names} 或 all（默认：检测到的）"),
    )


def chosen(args: argparse.Namespace) -> list[Harness]:
    return [harnesses.load(name) for name in harnesses.NAMES if any(name in names for names in args.harness)]


def carry_out(harness: Harness, changes: list[Change], if_none: str, dry_run: bool) -> None:
    needed = [change for change in changes if change.is_needed]
    print(harness.title if needed else tr(f"{harness.title}: {if_none}", f"{harness.title}：{if_none}"))
    for change in needed:
        if not dry_run:
            change.apply()
        print(f"  {_verb(change, dry_run)} {change.path}")


def _verb(change: Change, dry_run: bool) -> str:
    if change.before is None:
        return tr("would create", "将创建") if dry_run else tr("created", "已创建")
    if change.after is None:
        return tr("would delete", "将删除") if dry_run else tr("deleted", "已删除")
    return tr("would change", "将修改") if dry_run else tr("changed", "已修改")


def _parse_names(text: str) -> list[str]:
    names = text.lower().replace("，", ",").replace(",", " ").split()
    if "all" in names:
        return list(harnesses.NAMES)
    if not names or not set(names) <= set(harnesses.NAMES):
        known = ", ".join(harnesses.NAMES)
        raise argparse.ArgumentTypeError(tr(f"{text!r} isn't one of {known}", f"{text!r} 不在其中：{known}"))
    return names
