"""The entry point: finds the command, runs it, and turns every failure into a message and an exit code."""

import atexit
import contextlib
import gc
import io
import os
import sys
from importlib import import_module

from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError
from flaremo_cli.terminal.messages import discard_output, print_json, tr, warn
from flaremo_common import __version__

EXIT_INTERRUPTED = 130

# Each name is a module of flaremo_cli.commands, imported only when it is run.
GROUPS = {
    ("For agents", "Agent 命令"): {
        "lens": ("print this project's rules and key facts", "输出本项目的随身锦囊（铁律与要点）"),
        "recall": ("search the memory", "检索记忆"),
        "remember": ("save one fact", "记下一条事实"),
        "checkpoint": ("report finished work, with the facts it taught", "提交收工战报及其结论"),
        "history": ("show every version of a key", "查看某个键的全部版本"),
        "forget": ("retire a fact that no longer holds", "撤下一条不再成立的事实"),
        "guard": (
            "list, try or propose guards, which let a rule stop a call",
            "查看、试验或提议拦截（让规矩拦下工具调用）",
        ),
        "check": ("check a change against the rules, as a linter would", "像 linter 一样按规矩检查改动"),
        "status": ("show the server, account, project and counts", "查看服务、账号、项目与条数"),
    },
    ("Set-up and upkeep", "配置与维护"): {
        "connect": ("log in, install hooks and offer the first steps", "登录、安装钩子，并引导后续步骤"),
        "login": ("connect this machine to a server", "把本机连接到服务"),
        "init": ("install the hooks and skill in your coding agents", "为编程 Agent 安装钩子与技能"),
        "uninstall": ("remove what init installed", "移除 init 安装的内容"),
        "doctor": ("check the set-up and say how to mend it", "检查配置并给出修复办法"),
        "link": ("use another project's memory in this repository", "让本仓库使用另一个项目的记忆"),
        "inbox": ("list the proposals that await your verdict", "列出等你裁决的提案"),
        "off": ("stop giving agents memory and learning from them", "停止向 Agent 提供记忆，也不再从对话中学习"),
        "on": ("start again after `off`", "在 `off` 之后重新开启"),
        "capture": ("turn learning from conversations on or off", "开启或关闭对话采集"),
        "reader": (
            "let your own agent read conversations for what to keep",
            "让你自己的 Agent 阅读对话，找出该记的内容",
        ),
        "timely": ("choose when hooks bring up memory unasked", "选择钩子在哪些时机主动给出记忆"),
        "seed": ("learn facts from this repository's documents", "从本仓库的文档提炼事实"),
        "sync": ("write the project's rules into the repository", "把项目的规矩写入仓库"),
        "learn": ("learn from this repository's earlier conversations and commits", "从本仓库过去的对话和提交中学习"),
        "import": ("bring in an agent's own memory files", "导入 Agent 自带的记忆文件"),
        "export": ("write the memory out", "导出记忆"),
        "verify": ("find facts whose evidence has left the work tree", "找出依据已从工作区消失的事实"),
        "upkeep": ("re-read changed instruction files, try proposed guards", "重读有改动的指令文件，试验提议的拦截"),
        "branches": ("list the branches that hold unmerged facts", "列出留有未合并记忆的分支"),
        "outbox": ("list or send writes queued while offline", "查看或补发离线时排队的写入"),
        "snapshot": ("show, refresh or clear the offline copy", "查看、刷新或清除离线快照"),
        "hook": ("answer a coding agent's hook", "响应编程 Agent 的钩子"),
    },
    ("Server", "服务端"): {
        "serve": ("start the server", "启动服务"),
        "service": ("have the server start when you log in", "让服务在你登录时自动启动"),
        "manage": ("run a management command", "运行管理命令"),
        "backup": ("back the server up", "备份服务"),
        "restore": ("restore a backup", "从备份恢复"),
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
ALIASES = {"bootstrap": "lens", "setup": "doctor"}
MODULES = {"import": "import_"}
SERVER_COMMANDS = ("serve", "manage")


def main(argv: list[str] | None = None) -> int:
    if argv is None and sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Under this locale Python can't even name a Chinese file, and only a fresh start changes that.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    _use_utf8()
    arguments = [_as_utf8(argument) for argument in sys.argv[1:]] if argv is None else argv
    if argv is None and arguments[:1] == ["check"]:
        # The command makes little garbage, and collecting it would take a fifteenth of its time.
        gc.disable()
        atexit.register(gc.freeze)
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
    except CliError as error:
        return _report(error, as_json="--json" in arguments)
    except BrokenPipeError:
        discard_output()  # The other end of the pipe, such as `head`, has read enough.
        return EXIT_OK
    except OSError as error:
        if arguments[0] in SERVER_COMMANDS:
            raise
        return _report(CliError(str(error), "system"), as_json="--json" in arguments)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return code


def _dispatch(arguments: list[str]) -> int:
    name, *rest = arguments or ["help"]
    if name == "hook" and rest and not rest[0].startswith("-"):  # Ahead of argparse: it runs before every tool call.
        gc.disable()  # The process ends within seconds, and collecting is a twentieth of its time.
        from flaremo_cli.commands import hook

        return hook.respond(rest)
    if name in ("--version", "-V", "version"):
        print(f"flaremo {__version__}")
        return EXIT_OK
    if name in ("help", "--help", "-h"):
        if rest:
            return _dispatch([rest[0], "--help"])
        print(_overview())
        return EXIT_OK
    name = ALIASES.get(name, name)
    if name not in COMMANDS:
        raise _unknown_command(name)
    if name in SERVER_COMMANDS:
        from flaremo_cli.install.server import server_module

        return server_module(name).main(rest)
    from flaremo_cli.terminal.options import HelpFormatter, Parser

    command = import_module(f"flaremo_cli.commands.{MODULES.get(name, name)}")
    parser = Parser(
        prog=f"flaremo {name}", description=tr(*COMMANDS[name]), formatter_class=HelpFormatter, allow_abbrev=False
    )
    command.configure(parser)
    return command.run(parser.parse_args(rest))


def _overview() -> str:
    lines = [
        tr(
            "FlareMo: long-term memory for coding agents, in which a person's decision outranks an agent's.",
            "FlareMo：编程 Agent 的长期记忆，人拍板的永远高于 Agent 记下的。",
        ),
        "",
        tr("Usage: flaremo COMMAND [--help]", "用法：flaremo 命令 [--help]"),
    ]
    for title, commands in GROUPS.items():
        lines += ["", tr(*title), *(f"  {name:<12}{tr(*summary)}" for name, summary in commands.items())]
    closing = tr(
        "New here? Run `flaremo connect` in a repository.\n"
        "Exit codes: 0 done, 1 refused or bad arguments, 2 a rule is broken, 3 server unreachable.",
        "初次使用：在仓库里运行 `flaremo connect`。\n退出码：0 成功，1 被拒绝或参数错误，2 违反了规矩，3 服务不可达。",
    )
    return "\n".join([*lines, "", closing])


def _unknown_command(name: str) -> CliError:
    import difflib

    if name.startswith("-"):
        return CliError(
            tr("The command comes first: `flaremo lens --json`.", "命令要写在最前面：`flaremo lens --json`。")
        )
    guess = next(iter(difflib.get_close_matches(name, COMMANDS, n=1)), None)
    hint = tr(f" Did you mean `flaremo {guess}`?", f"是想用 `flaremo {guess}` 吗？") if guess else ""
    return CliError(
        tr(f"No such command.{hint} `flaremo --help` lists them.", f"没有这个命令。{hint}全部命令见 `flaremo --help`。")
    )


def _report(error: CliError, *, as_json: bool) -> int:
    with contextlib.suppress(BrokenPipeError):
        if as_json:
            print_json({"error": {"code": error.code, "message": str(error)}})
        warn(tr(f"Error: {error}", f"错误：{error}") if error.exit_code == EXIT_ERROR else str(error))
    return error.exit_code


def _use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _as_utf8(argument: str) -> str:
    """Agents pass UTF-8 whatever the locale claims. Bytes that aren't UTF-8 keep the locale's reading."""
    try:
        return os.fsencode(argument).decode("utf-8")
    except UnicodeError:
        return argument
