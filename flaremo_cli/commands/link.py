"""`flaremo link`: say that this repository or folder is a project that FlareMo knows by another key."""

import argparse

from flaremo_cli.errors import EXIT_OK, CliError
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import print_json, tr
from flaremo_common.text import strip_markers


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr("examples:", "示例：") + "\n  flaremo link github.com/acme/shop\n  flaremo link --undo"
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "name",
        nargs="?",
        metavar="PROJECT",
        help=tr("its key, remote, name or folder", "项目的键、远程地址、名称或目录"),
    )
    which.add_argument(
        "--undo", action="store_true", help=tr("drop the link and earlier remotes", "取消关联，并忘掉以前的远程地址")
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if not (clone := project.detect(".").clone):
        raise CliError(tr("The current folder can't be read.", "无法读取当前目录。"))
    if args.undo:
        clone.forget_names()
    elif args.name:
        key = Client().get("/api/v1/project", {"name": project.detect(args.name).key}, expect=("key",))["key"]
        clone.set_link("" if key == clone.key else key)
    here = project.detect(".")
    folder, key = strip_markers(clone.path), strip_markers(here.key)
    others = strip_markers(", ".join(here.also))
    if args.json:
        print_json({"project": here.key, "linked": bool(clone.link), "also": here.also, "within": list(here.within)})
    elif clone.link:
        print(
            tr(
                f"On this machine, {folder} is linked to {key}. Undo: `flaremo link --undo`.",
                f"本机的 {folder} 已关联到 {key}。运行 `flaremo link --undo` 可以取消。",
            )
        )
    else:
        print(tr(f"Not linked. This is {key}.", f"没有关联。当前项目是 {key}。"))
        if others:
            print(tr(f"It is also known as {others}.", f"它的其他名称：{others}。"))
    return EXIT_OK
