"""`flaremo connect`: `login` if need be, then `init`, then offers of a reader, `seed` and `learn`."""

import argparse
import sys

from flaremo_cli.commands import init, learn, login, reader, seed
from flaremo_cli.documents import finding
from flaremo_cli.errors import EXIT_OK, AuthError
from flaremo_cli.harnesses.report import add_harness_argument
from flaremo_cli.local import config
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.repo.git import find_repository
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import tr
from flaremo_common.text import strip_markers

_NAMES_SHOWN = 4


def configure(parser: argparse.ArgumentParser) -> None:
    login.configure(parser)
    parser.epilog = None
    add_harness_argument(parser)
    init.add_capture_argument(parser)
    parser.add_argument(
        "--seed",
        action=argparse.BooleanOptionalAction,
        help=tr(
            "learn from this repository's documents, or don't (default: ask)", "是否从本仓库的文档提炼（默认：询问）"
        ),
    )
    parser.add_argument(
        "--learn",
        action=argparse.BooleanOptionalAction,
        help=tr(
            "learn from its earlier conversations and commits, or don't (default: ask)",
            "是否从过去的对话和提交中学习（默认：询问）",
        ),
    )
    parser.add_argument(
        "--reader",
        choices=reader.CHOICES,
        metavar="NAME|off",
        help=tr("the agent that reads your conversations (default: ask)", "由哪个 Agent 阅读你的对话（默认：询问）"),
    )
    parser.set_defaults(dry_run=False)


def run(args: argparse.Namespace) -> int:
    if args.reader not in (None, "off"):
        reader.require_installed(args.reader)
    if args.paste or args.from_env or not _is_logged_in(args.url):
        login.log_in(args)
    print()
    print(_who_sees_what())
    print()
    installed = init.run(args)
    print()
    reader.offer(args.reader)
    print()
    seeded = _seed() if _wants_seed(args.seed) else EXIT_OK
    print()
    return learn.offer(args.learn) or seeded or installed


def _who_sees_what() -> str:
    return tr(
        "Who sees what:\n"
        "  Your teammates in a project see what is learned there: its facts, the quotes that support them, and\n"
        "  checkpoints. They see that a guard stopped your agent, and which machines have the hooks.\n"
        "  Only you see your global facts, conversations, searches and stopped calls.\n"
        "  Whoever runs the server can read its database.\n"
        '  To keep a conversation out, say "this conversation is off the record", or run `flaremo capture off`.',
        "谁能看到什么：\n"
        "  项目里的队友能看到在该项目学到的内容：记忆、支持它的引文和战报；\n"
        "  也能看到你的 Agent 被拦截过，以及哪些机器装了钩子。\n"
        "  你的全局记忆、对话、搜索和被拦截的命令只有你自己能看到。\n"
        "  运行服务器的人能读取它的数据库。\n"
        "  不想留下某次对话，就说“这次对话不要记录”，或运行 `flaremo capture off`。",
    )


def _is_logged_in(url: str | None) -> bool:
    saved = config.load()
    if not saved.token or (url and config.normalise_url(url) != saved.url):
        return False
    try:
        name = strip_markers(Client(saved).get("/api/v1/status", expect=("account",))["account"]["name"])
    except AuthError:
        return False
    print(tr(f"Already logged in to {saved.url} as {name}.", f"已经以 {name} 的身份登录 {saved.url}。"))
    return True


def _wants_seed(answer: bool | None) -> bool:
    if answer is not None:
        return answer
    root = project.detect().root
    # Outside a repository, as in a home folder, the documents belong to no project.
    documents = finding.usual_documents(root) if find_repository(root) else []
    if not documents or sys.stdin is None or not sys.stdin.isatty():
        print(
            tr(
                "In a repository, `flaremo seed` learns from its documents.",
                "在仓库里运行 `flaremo seed`，可从文档提炼记忆。",
            )
        )
        return False
    names = strip_markers(", ".join(str(path.relative_to(root)) for path in documents[:_NAMES_SHOWN]))
    names += ", …" * (len(documents) > _NAMES_SHOWN)
    try:
        typed = input(tr(f"Learn from {names}? [Y/n] ", f"从 {names} 提炼记忆？[Y/n] "))
    except EOFError:
        return False
    return typed.strip().lower() in ("", "y", "yes", "是", "好")


def _seed() -> int:
    parser = options.Parser()
    seed.configure(parser)
    return seed.run(parser.parse_args([]))
