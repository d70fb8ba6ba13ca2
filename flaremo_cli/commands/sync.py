"""`flaremo sync`: put the project's rules into the repository."""

import argparse

from flaremo_cli.documents import synced
from flaremo_cli.errors import EXIT_BROKEN, EXIT_OK
from flaremo_cli.guards import refusals
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project, rules_file
from flaremo_cli.repo.ignored import warn_of_ignored
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import plural, print_json, tr, warn
from flaremo_common import rules_block


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr(
        f"It writes a block in {rules_block.FILE}, and {rules_file.NAME} with the guards. Commit both.",
        f"它会写入 {rules_block.FILE} 里的一个区块，以及带有拦截的 {rules_file.NAME}。两个文件都请提交。",
    )
    choice = parser.add_mutually_exclusive_group().add_argument
    choice(
        "--check",
        action="store_true",
        help=tr("write nothing; exit 2 if they are out of date", "不写入；文件过时则以 2 退出"),
    )
    choice("--force", action="store_true", help=tr("overwrite a hand edit", "覆盖手工修改"))
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    here = project.detect(args.project)
    rules = Client().get("/api/v1/rules", here.address(), expect=("rules",))["rules"]
    try:
        wanted, in_block = synced.plan(here.root, rules, force=args.force)
    except synced.HandEdited as error:
        if args.check:
            error.exit_code = EXIT_BROKEN
        raise
    stale = [file for file, text in wanted.items() if text != file.text]
    for file in [] if args.check else stale:
        file.write(wanted[file])

    warn_of_ignored(here.repository, [file.path for file, text in wanted.items() if text])
    for rule in rules:
        if rule["removed_from"]:
            warn(refusals.quote(rule))
    guards = sum(len(rule["guards"]) for rule in rules)
    names = [file.name for file in stale]
    if args.json:
        print_json({"changed": names, "rules": len(rules), "in_block": len(in_block), "guards": guards})
    else:
        print(_summary(names, len(in_block), len(rules) - len(in_block), guards, written=not args.check))
    return EXIT_BROKEN if args.check and stale else EXIT_OK


def _summary(stale: list[str], in_block: int, stated: int, guards: int, *, written: bool) -> str:
    names = tr(" and ", " 和 ").join(stale)
    if stale and not written:
        return tr(f"Out of date: {names}. Run `flaremo sync`.", f"已过时：{names}。请运行 `flaremo sync`。")
    done = tr(f"Wrote {names}, to be committed", f"已写入 {names}，请提交") if stale else tr("Up to date", "已是最新")
    already = tr(f", {stated:,} that {rules_block.FILE} states already", f"，{stated} 条文件里已有") if stated else ""
    return tr(
        f"{done}: {plural(in_block, 'rule')} in the block{already}, {plural(guards, 'guard')}.",
        f"{done}：区块里 {in_block} 条规矩{already}，{guards} 条拦截。",
    )
