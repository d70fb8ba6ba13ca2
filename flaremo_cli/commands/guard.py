"""`flaremo guard`: list the guards in force, try a call against them, or propose one for a rule."""

import argparse
import os

from flaremo_cli.errors import EXIT_OK, CliError
from flaremo_cli.guards import judging, self_guard, store
from flaremo_cli.guards.judging import Places
from flaremo_cli.guards.refusals import quote, what_it_runs
from flaremo_cli.hooks import guard_notices
from flaremo_cli.local import config
from flaremo_cli.memory import guards, receipts, writing
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project, rules_file
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal import display, options
from flaremo_cli.terminal.messages import OFFLINE, print_json, tr, warn
from flaremo_common.guards.matching import ACTIONS

_FIELDS = ("command", "edit", "adds", "unless", "branch", "read", "tool", "action")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "flaremo guard\n"
        "       flaremo guard test COMMAND | --edit FILE [--adds TEXT]\n"
        "       flaremo guard ID|--key KEY --command PATTERN|--edit GLOB|--guard JSON [options]"
    )
    parser.epilog = tr("examples:", "示例：") + (
        '\n  flaremo guard --key git.force_push --command "git push --force|-f"'
        '\n  flaremo guard 1a2b3c4d --edit "**/*.ts" --adds "@ts-ignore"'
        '\n  flaremo guard test "git push -f origin main"'
    )
    add = parser.add_argument
    add("id", nargs="?", metavar="ID|test", help=tr("the rule's id, as recall shows it", "规矩的 id，见 recall"))
    add(
        "line",
        nargs="?",
        metavar="COMMAND",
        help=tr("for test: one command line, quoted", "用于 test：一条命令，加引号"),
    )
    add("--key", help=tr("the rule under this key", "这个键下的规矩"))
    add("--command", metavar="PATTERN", help=tr("a command to stop; a|b is either", "要拦的命令；a|b 表示任一"))
    add("--edit", metavar="GLOB", help=tr("files that must not be changed", "不许修改的文件"))
    add("--adds", metavar="TEXT", help=tr("with --edit: only if this is added", "配合 --edit：仅当加入这段文本时"))
    add(
        "--unless",
        metavar="WORDS",
        help=tr("words that lift it: --unless=--frozen", "带上即放行的词：--unless=--frozen"),
    )
    add("--branch", metavar="NAME", help=tr("only on this branch", "仅在这个分支上"))
    add("--read", metavar="GLOB", help=tr("files that must not be read", "不许读取的文件"))
    add("--tool", metavar="SERVER/NAME", help=tr("an MCP tool to stop", "要拦的 MCP 工具"))
    add("--action", choices=ACTIONS, help=tr("(default: deny)", "（默认：deny）"))
    guards.add_option(parser)
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    here = project.detect(args.project)
    if args.id == "test":
        _test(here, args)
    elif args.id or args.key or args.guard or any(getattr(args, name) is not None for name in _FIELDS):
        _propose(here, args)
    else:
        _list(here, args)
    return EXIT_OK


def _kept(here: Project) -> store.Kept:
    """Fresh from the server, or else the last known guards, with a warning."""
    try:
        return store.fetch(here)
    except CliError as error:
        kept = store.after_failure(error)
        if not store.last_known(error) and not os.path.lexists(here.root / rules_file.NAME):
            raise
        if kept.problem:
            warn(OFFLINE if kept.problem == "server" else guard_notices.message(kept.problem))
        return kept


def _list(here: Project, args: argparse.Namespace) -> None:
    rules = [rule for rules in Places(_kept(here), here).rules_at(str(here.root)) for rule in rules.rules]
    rules = [rule for rule in rules if rule is not self_guard.RULE]
    if args.json:
        print_json({"rules": rules})
    elif rules:
        print("\n".join(_lines(rule, rule["guards"]) for rule in rules))
    else:
        print(tr("No guard is in force in this project.", "本项目没有生效中的拦截。"))


def _test(here: Project, args: argparse.Namespace) -> None:
    command = args.line or args.command or ""
    if args.guard:
        raise CliError(
            tr(
                "`test` tries the guards in force, and takes no --guard.",
                "`test` 试验的是生效中的拦截，不接受 --guard。",
            )
        )
    if not (command.strip() or args.edit or args.read or args.tool):
        example = 'flaremo guard test "git push -f"'
        raise CliError(
            tr(f"Give a command or --edit FILE, as in `{example}`.", f"请给出命令或 --edit 文件，如 `{example}`。")
        )
    edits = [(args.edit, args.adds or "")] if args.edit else []
    reads, tools = ([named] if named else [] for named in (args.read, args.tool))
    call = judging.call_here(command, edits, os.getcwd(), reads, tools, args.branch)
    places = Places(_kept(here), here)
    hits = places.hits(call)
    for problem in dict.fromkeys(places.problems):
        warn(guard_notices.message(problem))
    fired, action = [(hit.rule, hit.guard) for hit in hits], hits[0].action if hits else None
    if args.json:
        print_json({"action": action, "matches": [{"rule": rule, "guard": guard} for rule, guard in fired]})
        return
    verdicts = {
        None: tr("No guard matches: it would run.", "没有拦截匹配：会照常执行。"),
        "deny": tr("deny: it would be stopped.", "deny：会被拦下。"),
        "ask": tr("ask: it would need the user's approval.", "ask：须经用户同意。"),
        "remind": tr("remind: it would be stopped once in a conversation.", "remind：每次对话会被拦下一次。"),
    }
    scripts = [what_it_runs(hit) for hit in hits if hit.through]
    print("\n".join([verdicts[action], *scripts, *(_lines(rule, [guard]) for rule, guard in fired)]))


def _propose(here: Project, args: argparse.Namespace) -> None:
    if bool(args.id) == bool(args.key) or args.line:
        raise CliError(
            tr(
                "Name one rule, by its id or with --key, and quote the pattern. See `flaremo guard --help`.",
                "请用 id 或 --key 指定一条规矩，并给模式加上引号。用法见 `flaremo guard --help`。",
            )
        )
    by_flags = {name: value for name in _FIELDS if (value := getattr(args, name)) is not None}
    proposed = guards.cleaned([by_flags] if by_flags or not args.guard else [], args.guard)
    which = {"id": args.id} if args.id else {"key": args.key}
    body = here.write_fields() | which | {"agent": config.agent_name(args.agent), "guards": proposed}
    outbox.refuse_credentials(body)
    client = Client()
    outbox.catch_up(client)
    receipt = writing.request(client, "/api/v1/guards", body, here)
    tried = guards.try_on_history(receipt, here)
    if args.json:
        print_json(receipt)
    else:
        print("\n".join([*receipts.describe(receipt), *tried]))


def _lines(rule: dict, shown: list[dict]) -> str:
    return "\n".join([f"{quote(rule)} (id {display.short_id(rule)})", *display.guard_lines(shown)])
