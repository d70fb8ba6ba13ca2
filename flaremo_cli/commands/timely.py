"""`flaremo timely`: at which moments hooks bring up memory without being asked."""

import argparse

from flaremo_cli.errors import EXIT_OK, CliError
from flaremo_cli.hooks import moments
from flaremo_cli.terminal.messages import tr
from flaremo_common.text import strip_markers

_MEANINGS = {
    "error": ("a command fails: pitfalls that match its error", "命令失败：给出与报错相符的坑"),
    "file": ("a file is first read or edited: the facts about it", "首次读写某个文件：给出关于它的事实"),
    "prompt": ("a prompt names something stored: the strong hits", "提问涉及已存的内容：给出高度相关的事实"),
    "correction": ("a prompt reads like a correction: a line asking to remember it", "提问像是纠正：提醒 Agent 记下"),
    "subagent": ("a subagent starts: your rules", "子 Agent 启动：给出你定的规矩"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("choice", nargs="?", choices=("on", "off"), help=tr("(default: show)", "（默认：查看）"))
    names = ", ".join(moments.MOMENTS)
    parser.add_argument(
        "moments", nargs="*", metavar="MOMENT", help=tr(f"{names} (default: all)", f"{names}（默认：全部）")
    )


def run(args: argparse.Namespace) -> int:
    if unknown := strip_markers(", ".join(name for name in args.moments if name not in moments.MOMENTS)):
        names = ", ".join(moments.MOMENTS)
        raise CliError(
            tr(f"No moment is called {unknown}. They are: {names}.", f"没有 {unknown} 这个时机。可选：{names}。")
        )
    if args.choice:
        moments.switch(args.choice == "on", args.moments or list(moments.MOMENTS))
    for moment in moments.MOMENTS:
        setting = tr("on ", "开") if moments.is_on(moment) else tr("off", "关")
        print(f"{setting}  {moment:<12}{tr(*_MEANINGS[moment])}")
    return EXIT_OK
