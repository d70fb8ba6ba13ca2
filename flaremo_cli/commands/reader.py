"""`flaremo reader`: show or choose the agent that reads on this machine, or have it answer what waits."""

import argparse
import contextlib
import os
import sys
import time

from flaremo_cli.checking import trials
from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError
from flaremo_cli.local import files
from flaremo_cli.reader import answering, settings, wording
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import plural, print_json, tr, warn
from flaremo_common import headless, limits
from flaremo_common.credentials import find_credential_in

CHOICES = (*headless.PROGRAMS, "off")
MAX_CAP = 100_000
OUTBOX_SECONDS = 60


def configure(parser: argparse.ArgumentParser) -> None:
    add, names = parser.add_argument, ", ".join(headless.PROGRAMS)
    add(
        "choice",
        nargs="?",
        choices=(*CHOICES, "run"),
        metavar="NAME|off|run",
        help=tr(
            f"an agent ({names}), off, or run to answer what waits (default: show)",
            f"某个 Agent（{names}）、off，或用 run 回答待处理的问题（默认：查看）",
        ),
    )
    add("--model", help=tr("the model to use; '' for the agent's default", "使用的模型；'' 表示该 Agent 的默认模型"))
    add(
        "--cap",
        type=int,
        metavar="N",
        help=tr(f"calls a day (at first {settings.DEFAULT_CAP})", f"每天的调用上限（初始为 {settings.DEFAULT_CAP}）"),
    )
    add("--background", action="store_true", help=argparse.SUPPRESS)
    add("--mid-conversation", action="store_true", help=argparse.SUPPRESS)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    is_change = args.model is not None or args.cap is not None
    if args.choice == "run":
        if is_change:
            raise CliError(tr("--model and --cap don't go with `run`.", "--model 和 --cap 不能与 `run` 同用。"))
        return _run_for_hook(args.mid_conversation) if args.background else _run(args.json)
    if args.choice or is_change:
        choose(args.choice, model=args.model, cap=args.cap)
    _show(args.json)
    return EXIT_OK


def choose(name: str | None, *, model: str | None = None, cap: int | None = None) -> None:
    chosen = settings.load()
    if cap is not None and not 0 <= cap <= MAX_CAP:
        raise CliError(tr(f"--cap must be from 0 to {MAX_CAP:,}.", f"--cap 应在 0 到 {MAX_CAP:,} 之间。"))
    if model and (len(model) > limits.NAME_CHARS or not model.isprintable() or find_credential_in([model])):
        raise CliError(tr("That is not the name of a model.", "这不是模型的名称。"))
    if name == "off":
        chosen.program = ""
    elif name:
        chosen.folder = os.path.dirname(require_installed(name))
        chosen.model, chosen.program = chosen.model if chosen.program == name else "", name
        spent = settings.Spending()
        spent.problem, spent.failures_in_a_row = "", 0
        spent.save()
    chosen.model = chosen.model if model is None else model.strip()
    chosen.daily_cap = chosen.daily_cap if cap is None else cap
    chosen.was_asked = chosen.was_asked or bool(name)
    chosen.save()
    try:
        if chosen.program:
            answering.report(Client())
        elif name:
            Client().send("DELETE", "/api/v1/reader")
    except CliError as error:
        warn(tr(f"Saved, but the server wasn't told: {error}", f"已保存，但未能通知服务端：{error}"))


def require_installed(name: str) -> str:
    """The program's path."""
    program = headless.PROGRAMS[name]
    if not (path := program.path()):
        missing = tr(f"`{program.command}` is not on the PATH.", f"PATH 里没有 `{program.command}`。")
        raise CliError(missing, "not_installed")
    if not program.is_supported():
        title = program.title
        raise CliError(tr(f"This version of {title} can't be a reader.", f"这个版本的 {title} 不能用作阅读器。"))
    return os.path.abspath(path)


def offer(answer: str | None) -> None:
    """The step of `flaremo connect`. It asks once."""
    usable = (name for name in headless.installed() if headless.PROGRAMS[name].is_supported())
    if answer is None and not settings.load().was_asked and (name := next(usable, None)):
        if model := Client().get("/api/v1/reader", expect=("readers",))["server_model"]:
            settings.load().save()
            return print(wording.server_reads(model))
        if sys.stdin is not None and sys.stdin.isatty():
            answer = _ask(name)
    if answer:
        choose(answer)
    elif settings.load().program:  # A new token is a new reader to the server.
        choose(None)
    _show(as_json=False)


def _ask(name: str) -> str | None:
    title = headless.PROGRAMS[name].title
    print(wording.cost(name, settings.load().daily_cap))
    try:
        typed = input(tr(f"Let {title} read? [Y/n] ", f"让 {title} 阅读？[Y/n] "))
    except EOFError:
        return None
    return name if typed.strip().lower() in ("", "y", "yes", "是", "好") else "off"


def _show(as_json: bool) -> None:
    chosen, spent = settings.load(), settings.Spending()
    is_on = chosen.program in headless.PROGRAMS
    problem = answering.obstacle(chosen, spent) if is_on else ""
    if as_json:
        shown = {"reader": chosen.program or None, "model": chosen.model or None, "daily_cap": chosen.daily_cap}
        print_json(shown | {"calls": spent.calls, "tokens": spent.tokens, "problem": problem or None})
    elif is_on:
        print(tr(f"The reader is on ({chosen.program}). ", f"阅读器已开启（{chosen.program}）。"), end="")
        print(wording.state(chosen) + tr(".", "。"))
        if problem:
            print(wording.problem(problem))
    else:
        print(tr(f"The reader is off here. {wording.missed()}.", f"本机的阅读器已关闭。{wording.missed()}。"))
        print(wording.how_to_turn_on(headless.installed()))


def _run(as_json: bool) -> int:
    if not settings.load().program:
        raise CliError(f"{wording.problem('off')} {wording.how_to_turn_on(headless.installed())}", "reader_off")
    client = Client()
    outbox.flush(client, wait=OUTBOX_SECONDS)
    outcome = answering.answer_waiting(client)
    _try_guards(outcome.answered)
    if as_json:
        print_json({"answered": outcome.answered, "problem": outcome.problem or None})
    else:
        print(tr(f"Answered {plural(outcome.answered, 'question')}.", f"已回答 {outcome.answered} 个问题。"))
        if outcome.problem:
            warn(wording.problem(outcome.problem))
        elif outcome.more_in:
            print(tr("A conversation is still going on, and is read once it ends.", "有对话仍在进行，结束后会读。"))
    return EXIT_OK if outcome.problem in ("", "busy", "cap_reached") else EXIT_ERROR


def _try_guards(answered: int) -> None:
    """Answers may have proposed guards. Those of other projects are tried when a conversation next starts there."""
    if answered:
        with contextlib.suppress(CliError):
            trials.try_waiting(Client(), project.detect())


def _run_for_hook(mid_conversation: bool) -> int:
    """Not every agent says when a conversation ends, so one process stays until it has gone quiet."""
    client = Client()
    outbox.flush(client, wait=OUTBOX_SECONDS)
    while True:
        outcome = answering.answer_waiting(client, unasked=True, mid_conversation=mid_conversation)
        _try_guards(outcome.answered)
        if not (wait := outcome.more_in):
            break
        with files.lock(settings.path("waiting.lock")) as held:
            until = time.time() + wait
            while held and time.time() < until and settings.load().program:
                time.sleep(1)
        if not held or not settings.load().program:
            break
    return EXIT_OK
