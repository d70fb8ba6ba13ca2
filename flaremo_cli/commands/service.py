"""`flaremo service`: have the server start when you log in."""

import argparse
import shlex

from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError
from flaremo_cli.install import service
from flaremo_cli.install.server import require_server
from flaremo_cli.local import config, files
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import tr
from flaremo_common.text import strip_markers

_PATH_NAMES = ("PATH", "LANG", "FLAREMO_DATA_DIR")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=("install", "status", "uninstall"))
    add("--dry-run", action="store_true", help=tr("only show what would be done", "只显示将要做什么"))
    add("--host", help=tr("as for `flaremo serve`", "同 `flaremo serve`"))
    add("--port", type=options.whole_number(1, 65535), help=tr("as for `flaremo serve`", "同 `flaremo serve`"))


def run(args: argparse.Namespace) -> int:
    return {"install": _install, "status": _status, "uninstall": _uninstall}[args.action](
        service.on_this_system(), args
    )


def _install(ours: service.Service, args: argparse.Namespace) -> int:
    require_server("service")
    arguments = [f"--{name}={value}" for name in ("host", "port") if (value := getattr(args, name))]
    if args.dry_run:
        # An agent may be the one who reads this, and the other variables can hold keys.
        shown = {name: value if name in _PATH_NAMES else "…" for name, value in service.variables().items()}
        print(f"{ours.path}:\n\n{service.definition(arguments, shown).decode(errors='replace')}")
        return _show(ours.start)
    is_new = not ours.path.exists()
    if not is_new:
        _stop(ours)
    files.make_private_folder(config.home())
    files.write_atomically(ours.path, service.definition(arguments, service.variables()))
    for command in ours.start:
        if problem := strip_markers(service.failure_of(command)):
            if is_new:
                ours.path.unlink()
            failed = f"`{shlex.join(command)}`"
            raise CliError(tr(f"The service didn't start. {failed}: {problem}", f"服务未能启动。{failed}：{problem}"))
    print(
        tr(
            f"FlareMo now starts when you log in. Its log: {ours.logs}\n"
            "If it is running in a terminal, stop it there: the service takes over within ten seconds.",
            f"FlareMo 会在你登录时自动启动。日志：{ours.logs}\n"
            "如果它正在终端里运行，请在那里停掉，服务会在十秒内接手。",
        )
    )
    return EXIT_OK


def _status(ours: service.Service, _args: argparse.Namespace) -> int:
    if not ours.path.exists():
        print(
            tr("Not installed. `flaremo service install` sets it up.", "未安装。可用 `flaremo service install` 安装。")
        )
        return EXIT_ERROR
    if problem := strip_markers(service.failure_of(ours.check)):
        print(
            tr(
                f"Installed, but not running ({problem}). Its log: {ours.logs}",
                f"已安装，但未运行（{problem}）。日志：{ours.logs}",
            )
        )
        return EXIT_ERROR
    print(tr(f"Running. Its log: {ours.logs}", f"运行中。日志：{ours.logs}"))
    return EXIT_OK


def _uninstall(ours: service.Service, args: argparse.Namespace) -> int:
    if not ours.path.exists():
        print(tr("It is not installed.", "服务没有安装。"))
        return EXIT_OK
    if args.dry_run:
        return _show([ours.stop, ["rm", str(ours.path)]])
    _stop(ours)
    ours.path.unlink()
    print(tr("The service is stopped and removed. Your data stays.", "服务已停止并移除，数据保留。"))
    return EXIT_OK


def _stop(ours: service.Service) -> None:
    if not service.stop(ours):
        raise CliError(tr(f"It could not be stopped. Its log: {ours.logs}", f"服务未能停止。日志：{ours.logs}"))


def _show(commands: list[list[str]]) -> int:
    print(*map(shlex.join, commands), tr("Dry run: nothing was changed.", "试运行：未做任何改动。"), sep="\n")
    return EXIT_OK
