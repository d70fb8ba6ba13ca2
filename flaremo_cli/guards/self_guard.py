"""The built-in guard, by which an agent must ask before it does what could turn the other guards off."""

import os
import re
from collections.abc import Iterable

from flaremo_cli.local import config
from flaremo_cli.repo import rules_file
from flaremo_cli.terminal.messages import tr
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.edits import FileEdit
from flaremo_common.guards.effects import relative
from flaremo_common.guards.matching import Hit, RuleSet

SOURCE = "built-in"
_PATTERNS = (
    "flaremo|flaremo_cli|flaremo.pyz manage|restore|uninstall|login|reader|connect|link",
    "flaremo|flaremo_cli|flaremo.pyz service uninstall",
    "manage.py import_ledger|issue_token",
    "pip|pipx uninstall flaremo",
    "uv tool|pip uninstall flaremo",
)
RULE = {
    "id": "self-guard",
    "key": None,
    "content": tr(
        "Ask before changing FlareMo's own set-up: its log-in, server, folders, hooks or rules file.",
        "改动 FlareMo 自身的配置（登录、服务、目录、钩子或规矩文件）之前，先征得用户同意。",
    ),
    "level": "locked",
    "source": SOURCE,
    "guards": [{"command": pattern, "action": "ask"} for pattern in _PATTERNS],
}
COMMANDS = RuleSet("/", [RULE], is_repository=False)

# The files in which coding agents keep their hooks, and the extensions that `init` writes.
_SETTINGS = r"(?:^|/)(?:(?:settings|hooks|config)(?:\.local)?\.(?:json|yaml|toml)|flaremo(?:\.(?:json|js|ts)|/[^/]+))$"
_FOLDER_VARIABLES = ("_HOME", "_CONFIG_DIR", "_AGENT_DIR")
_OUR_HOOK = r"flaremo[^\n]{0,200}?\bhook\b|[Ww]ritten by `?flaremo init"
_SWITCHED_OFF = r"""(?i)disableAllHooks"?\s*:\s*true|hooks"?\s*[=:]\s*false|"enabled"\s*:\s*false"""


def hits(edits: Iterable[FileEdit]) -> list[Hit]:
    """The first of the edits, whose paths are absolute, that would change FlareMo's own files or take out its hooks."""
    folders: list[str] = []
    for edit in edits:
        folders = folders or _own_folders()
        is_own = any(
            relative(edit.path, each) or (edit.kind == "delete" and relative(each, edit.path)) for each in folders
        )
        if is_own or (edit.path.endswith(f"/{rules_file.NAME}") and edit.kind != "create") or _removes_hooks(edit):
            return [Hit(RULE, {"edit": edit.path, "action": "ask"}, COMMANDS)]
    return []


def _own_folders() -> list[str]:
    """This command's, and those in which a server on this machine would keep its data."""
    shared = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    data = [os.environ.get("FLAREMO_DATA_DIR"), f"{shared}/flaremo", "~/Library/Application Support/flaremo"]
    folders = [str(config.home()), "/var/lib/flaremo", *map(os.path.expanduser, filter(None, data))]
    return [Disk().real(os.path.abspath(folder)) for folder in folders if os.path.isdir(folder)] or [folders[0]]


def _removes_hooks(edit: FileEdit) -> bool:
    if edit.kind == "delete" and os.path.isdir(edit.path):
        return _holds_hooks(edit.path)
    if not re.search(_SETTINGS, edit.path) or not _is_agents_folder(edit.path):
        return False
    present = Disk().text(edit.path)
    if _count(_SWITCHED_OFF, edit.new) > _count(_SWITCHED_OFF, edit.old):
        # Claude Code's switch works from any of its settings files.
        return "disableallhooks" in edit.new.lower() or bool(_count(_OUR_HOOK, present))
    if not _count(_OUR_HOOK, present):
        return False
    # An edit whose result isn't known, such as a copy or a sed pattern, may do anything.
    is_known = (edit.old + edit.new).strip() and all(line in present for line in edit.old.splitlines())
    return edit.kind == "delete" or not is_known or not _hook_words(edit.old) <= _hook_words(edit.new)


def _hook_words(text: str) -> set[str]:
    """What makes up our hooks: each command, and the keys under which the guards' hook stands."""
    return set(re.findall(r'flaremo|\bhook [\w-]+ [\w-]+|"hooks"|\b(?i:pre_?tool\w*|BeforeTool)', text))


def _is_agents_folder(path: str) -> bool:
    """A hidden folder of the home or of a repository, or one that a variable such as CODEX_HOME names."""
    folders = path.split("/")[:-1]
    named = (value for name, value in os.environ.items() if value and name.endswith(_FOLDER_VARIABLES))
    return any(name.startswith(".") for name in folders[-4:]) or any(relative(path, folder) for folder in named)


def _holds_hooks(folder: str) -> bool:
    if not _is_agents_folder(f"{folder}/") or os.path.basename(folder) in (".venv", ".git", ".cache"):
        return False
    disk = Disk()
    inside = (path for depth in ("*", "*/*", "*/*/*") for path in disk.expand(f"{folder}/{depth}"))
    return any(re.search(_SETTINGS, path) and _count(_OUR_HOOK, disk.text(path)) for path in inside)


def _count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text))
