"""`flaremo off`: stop the lens, timely recall and capture on this machine."""

import argparse

from flaremo_cli.errors import EXIT_OK
from flaremo_cli.memory import switches
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import tr
from flaremo_common.text import visible

configure = options.add_project_choice


def run(args: argparse.Namespace) -> int:
    return turn(False, args)


def turn(on: bool, args: argparse.Namespace) -> int:
    here = project.detect(None if args.project == "." else args.project)
    switches.turn("memory", on, here if args.project else None)
    for scope, asked in ((tr("by default", "默认"), None), (visible(here.key), here)):
        is_on = switches.memory_is_on(asked)
        print(tr(f"Memory is {'on' if is_on else 'off'}: {scope}", f"记忆已{'开启' if is_on else '关闭'}：{scope}"))
    if switches.memory_is_off_by_environment():
        print(tr("FLAREMO_OFF keeps it off in this shell.", "FLAREMO_OFF 使它在当前 shell 中保持关闭。"))
    if not on:
        print(tr("Guards still act. Pause one on its rule's page.", "拦截仍然有效，可在规矩的页面上暂停。"))
    return EXIT_OK
