"""`flaremo check`: judge a change against the rules, as a linter would."""

import argparse
from pathlib import Path

from flaremo_cli.checking import formats, modes
from flaremo_cli.checking.rules import gather
from flaremo_cli.errors import EXIT_BROKEN, EXIT_OK, CliError
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import discard_output, tr, warn

MAX_HISTORY = 100_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr(
        "With no option it checks the work tree against HEAD, untracked files included.\n"
        "Exit codes: 0 clean, 2 a rule is broken, 1 it couldn't check, 3 server unreachable.",
        "不带选项时，检查工作区相对 HEAD 的改动，包括未跟踪的文件。\n"
        "退出码：0 通过，2 违反了规矩，1 无法检查，3 服务不可达。",
    )
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--staged", action="store_true", help=tr("what is about to be committed", "即将提交的内容"))
    mode(
        "--message-file",
        type=Path,
        metavar="FILE",
        help=tr("--staged, with the commit's message and its waivers", "同 --staged，并检查提交说明及其中的豁免"),
    )
    mode("--base", metavar="REF", help=tr("the commits since REF, for a pull request", "REF 之后的提交，用于合并请求"))
    mode(
        "--history",
        type=options.whole_number(1, MAX_HISTORY),
        metavar="N",
        help=tr("each of the last N commits that aren't merges", "逐个检查最近 N 个非合并提交"),
    )
    parser.add_argument("--format", choices=formats.FORMATS, help=tr("(default: text)", "（默认：text）"))
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    try:
        outcome = _check(args)
    except CliError as error:
        error.args = (formats.for_log(str(error)),)  # It may quote the repository.
        raise
    for note in outcome.notes:
        warn(formats.for_log(f"⚠️ {note}"))
    try:
        print(formats.FORMATS[args.format or ("json" if args.json else "text")](outcome), flush=True)
    except BrokenPipeError:  # `| head` must not turn a broken rule into a pass.
        discard_output()
    return EXIT_BROKEN if outcome.has_errors else EXIT_OK


def _check(args: argparse.Namespace) -> modes.Outcome:
    here = project.detect(args.project)
    if not (repository := here.repository):
        raise CliError(tr("`flaremo check` needs a git repository.", "`flaremo check` 需要在 git 仓库里运行。"))
    base = None if args.base is None else modes.find_base(repository, args.base)
    rules = gather(here, base)
    if base:
        outcome = modes.since(repository, rules, base)
    elif args.history:
        outcome = modes.history(repository, rules, args.history)
    elif args.message_file:
        message = modes.message_in(here.root, args.message_file.read_bytes())
        outcome = modes.uncommitted(repository, rules, staged=True, message=message)
    else:
        outcome = modes.uncommitted(repository, rules, staged=args.staged)

    if rules.failure and not outcome.has_errors:
        raise rules.failure
    if not rules.guards:
        outcome.notes.append(
            tr("No rule here has a guard that `check` judges.", "这里的规矩都没有 `check` 能检查的拦截。")
        )
    return outcome
