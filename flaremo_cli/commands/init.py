"""`flaremo init`: install the hooks and the skill in each coding agent on this machine."""

import argparse
import contextlib
import os

from flaremo_cli import harnesses
from flaremo_cli.commands.capture import describe as describe_capture
from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError, LeftAlone
from flaremo_cli.harnesses import installation, ran, reporting, repository
from flaremo_cli.harnesses.base import Harness
from flaremo_cli.harnesses.report import add_arguments, carry_out, chosen
from flaremo_cli.hooks import capture
from flaremo_cli.install import launcher
from flaremo_cli.local import config, files, sandbox
from flaremo_cli.terminal.messages import tr, warn


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser)
    add_capture_argument(parser)
    repository.add_argument(parser)


def add_capture_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-capture", action="store_true", help=tr("don't learn from conversations", "不从对话中提炼记忆")
    )


def run(args: argparse.Namespace) -> int:
    if getattr(args, "repo", False):  # `connect` has no such flag.
        return repository.change(args, adding=True)
    targets = chosen(args) or [harness for harness in harnesses.every() if harness.is_present()]
    if not targets:
        names = ", ".join(harnesses.NAMES)
        raise CliError(
            tr(
                f"No coding agent was found. Name one with --harness: {names}.",
                f"没有找到编程 Agent。请用 --harness 指定：{names}。",
            )
        )
    if not args.dry_run:
        if args.no_capture:
            capture.switch(False)
        try:
            installation.install_launcher()
        except LeftAlone as problem:
            raise CliError(str(problem)) from None
    done = [harness for harness in targets if _install(harness, args.dry_run)]
    if done:
        print()
        print("\n".join([describe_capture(capture.is_on() and not args.no_capture), _what_is_allowed(), *_advice()]))
    if args.dry_run:
        print(tr("Dry run: nothing was written.", "试运行：没有写入任何文件。"))
    elif done:
        reporting.report_hooks()
        print(
            tr(
                "Start a new conversation to use it. `flaremo doctor` checks the set-up.",
                "新开一个对话即可生效。`flaremo doctor` 可以检查配置。",
            )
        )
    return EXIT_OK if done == targets else EXIT_ERROR


def _install(harness: Harness, dry_run: bool) -> bool:
    try:
        changes = installation.plan_install(harness)
        carry_out(harness, changes, tr("already set up", "已配置好"), dry_run)
        if changes[0].is_needed and not dry_run:
            ran.forget(harness.name)
    except (LeftAlone, OSError) as problem:
        warn(tr(f"{harness.title}: not set up. {problem}", f"{harness.title}：未能配置。{problem}"))
        return False
    if remark := harness.remark():
        print(f"  {remark}")
    if step := harness.step_left():
        print(tr(f"  Left for you: {step}", f"  还需要你：{step}"))
    return True


def _what_is_allowed() -> str:
    names = ", ".join(sandbox.AGENT_COMMANDS)
    return tr(
        f"Where an agent's settings allow it, only these commands now skip its prompts and sandbox:\n  {names}",
        f"在 Agent 的配置支持时，只有这些命令可以免于询问、在沙箱之外运行：\n  {names}",
    )


def _advice() -> list[str]:
    advice = []
    with contextlib.suppress(CliError):  # `doctor` explains a bad address.
        if not config.load().token:
            advice.append(
                tr("This machine has no token yet: run `flaremo login`.", "本机还没有令牌：请运行 `flaremo login`。")
            )
    if os.environ.get("FLAREMO_PAT") and not files.read_json(config.credentials_path()):
        advice.append(
            tr(
                "Desktop apps don't see FLAREMO_PAT. `flaremo login` saves a token where they find it.",
                "桌面应用读不到 FLAREMO_PAT。`flaremo login` 会把令牌存到它们读得到的地方。",
            )
        )
    if not launcher.is_on_path():
        folder = launcher.path().parent
        advice.append(
            tr(f"To type `flaremo` anywhere, add {folder} to PATH.", f"把 {folder} 加入 PATH，就能随处使用 `flaremo`。")
        )
    return advice
