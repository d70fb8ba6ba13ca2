"""`flaremo capture`: whether conversations are sent to the server to be learned from."""

import argparse

from flaremo_cli.errors import EXIT_OK
from flaremo_cli.hooks import capture
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import tr
from flaremo_common.text import visible


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("choice", nargs="?", choices=("on", "off"), help=tr("(default: show)", "（默认：查看）"))
    options.add_project_choice(parser)


def run(args: argparse.Namespace) -> int:
    here = project.detect(None if args.project == "." else args.project)
    if args.choice:
        capture.switch(args.choice == "on", here if args.project else None)
    for scope, on in ((tr("by default", "默认"), capture.is_on()), (visible(here.key), capture.is_on(here))):
        print(tr(f"Capture is {'on' if on else 'off'}: {scope}", f"对话采集已{'开启' if on else '关闭'}：{scope}"))
    if capture.is_off_by_environment():
        print(tr("FLAREMO_CAPTURE keeps it off in this shell.", "FLAREMO_CAPTURE 使它在当前 shell 中保持关闭。"))
    return EXIT_OK


def describe(on: bool) -> str:
    if not on:
        return tr(
            "Capture is off. `flaremo capture on` turns it on.", "对话采集已关闭，可用 `flaremo capture on` 开启。"
        )
    return tr(
        "Capture is on: what you type and the agent's final replies go to your FlareMo server, with credentials\n"
        "masked, so that it can learn from them, except what you put in <private>…</private>. A failed command's\n"
        "error is sent only to look up pitfalls, and is never stored. To turn it off:\n"
        "  flaremo capture off             everywhere\n"
        "  flaremo capture off --project   in the current project",
        "对话采集已开启：你输入的内容和 Agent 的最终回复会在遮盖凭据后发往你的 FlareMo 服务，用来提炼记忆。\n"
        "<private>…</private> 里的内容不会发送。命令失败时的报错只用来查找相关的坑，不会保存。关闭方法：\n"
        "  flaremo capture off             所有项目\n"
        "  flaremo capture off --project   仅当前项目",
    )
