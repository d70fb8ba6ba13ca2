"""`flaremo uninstall`: take out what `init` put in. The memory, the token and the outbox stay."""

import argparse

from flaremo_cli import harnesses
from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, LeftAlone
from flaremo_cli.harnesses import installation, reporting, repository
from flaremo_cli.harnesses.report import add_arguments, carry_out, chosen
from flaremo_cli.local import config
from flaremo_cli.terminal.messages import tr, warn


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser)
    repository.add_argument(parser)


def run(args: argparse.Namespace) -> int:
    if args.repo:
        return repository.change(args, adding=False)
    installed = [harness for harness in harnesses.every() if installation.is_installed(harness)]
    targets = chosen(args) or [harness for harness in harnesses.every() if harness.is_present()]
    staying = [harness for harness in installed if harness not in targets]
    failed = False
    for harness in targets:
        # Several harnesses read one skills folder.
        keep_skill = any(other.skills == harness.skills for other in staying)
        try:
            changes = installation.plan_uninstall(harness, keep_skill=keep_skill)
            carry_out(harness, changes, tr("nothing to remove", "没有可移除的内容"), args.dry_run)
        except (LeftAlone, OSError) as problem:
            warn(tr(f"{harness.title}: {problem}", f"{harness.title}：{problem}"))
            failed = True
    if not args.dry_run:
        reporting.report_hooks()
    if args.dry_run:
        print(tr("Dry run: nothing was written.", "试运行：没有写入任何文件。"))
    elif not any(map(installation.is_installed, installed)) and not installation.is_launcher_needed():
        home = config.home()
        print(
            tr(
                f"No hooks are left. The token and the outbox stay in {home}.",
                f"钩子已全部移除。令牌和发件箱仍保留在 {home}。",
            )
        )
        installation.remove_launcher()  # Last, since this very program may be the copy it deletes.
    return EXIT_ERROR if failed else EXIT_OK
