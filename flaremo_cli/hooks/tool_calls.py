"""A tool call, from any harness. Their payloads differ only in what they name things."""

import os
import re
import sys
from functools import cached_property

from flaremo_cli.hooks import tool_hooks
from flaremo_cli.hooks.payload import as_list, as_object, as_text, decoded, first_text, place, roots, subagent
from flaremo_common.guards.disk import Disk
from flaremo_common.guards.edits import FileEdit, patch_edits

# Each set also has the names that VS Code and the common MCP file servers use.
_SHELLS = {
    *("bash", "shell", "powershell", "terminal", "run_command", "run_shell_command", "run_in_terminal"),
    *("execute_command", "execute_shell_command", "execute_terminal_command", "start_process"),
}
_READERS = {
    *("read", "view", "read_file", "view_file", "read_many_files", "grep", "grep_search"),
    *("read_text_file", "read_media_file", "read_multiple_files", "get_file_text_by_path"),
}
_WRITERS = {"write", "create", "write_file", "write_to_file", "create_file", "create_text_file", "create_new_file"}
_EDITORS = {
    *("edit", "multiedit", "notebookedit", "replace", "patch", "apply_patch", "str_replace_editor", "edit_file"),
    *("replace_file_content", "multi_replace_file_content", "replace_string_in_file", "multi_replace_string_in_file"),
    *("insert_edit_into_file", "edit_notebook_file", "edit_block", "replace_text_in_file", "replace_content"),
    "editfiles",
}
_DELETERS = {"delete", "delete_file"}
_MOVERS = {"move_file"}
_INTERPRETERS = {"execute_code", "js"}
_DELEGATORS = {"task", "agent", "subagent", "delegate_task"}
_KNOWN = _SHELLS | _READERS | _WRITERS | _EDITORS | _DELETERS | _MOVERS | _INTERPRETERS | _DELEGATORS
_FOLDER = ("workdir", "working_directory", "dir_path", "Cwd", "cwd")
_PATH = (
    *("file_path", "filePath", "path", "notebook_path", "TargetFile", "AbsolutePath", "Path"),
    *("relative_path", "pathInProject"),
)
_COMMAND = ("command", "CommandLine", "cmd")
_PATCH = ("patch", "patchText", "command", "input")
_PARTS = ("edits", "ReplacementChunks", "replacements")
_OLD_TEXT = ("old_string", "oldString", "old_str", "oldText", "TargetContent", "Target", "needle")
_NEW_TEXT = (
    *("new_string", "newString", "new_str", "newText", "ReplacementContent", "Replacement", "new_source", "repl"),
    *("content", "contents", "file_text", "CodeContent", "Content", "code", "newCode", "text"),
)
_IN_BACKGROUND = ("run_in_background", "background", "is_background", "isBackground")
_MAX_NAME_CHARS = 200


class ToolCall:
    """What a call would do. Paths are absolute, and `subagent` is empty in the main conversation.

    `command` is as the agent wrote it, in `dialect`: "posix" or "powershell". `mcp_tools` is empty for any other tool,
    and has several `server/name` where the harness joins the two with a character that either may hold. `hosted` is the
    repository, as `owner/name`, that a code host's tool names.
    """

    def __init__(self, payload: dict, harness: str = "") -> None:
        hook = tool_hooks.of(harness)
        self.session, cwd = place(payload)
        self.id = first_text(payload, ("tool_use_id", "tool_call_id"))
        self.roots = roots(payload)
        self.subagent = subagent(payload)
        name, arguments = _name_and_arguments(payload)
        self.mcp_tools = _mcp_tools(name, payload, arguments, hook.mcp_separator)
        if name == "call_mcp_tool":
            arguments = decoded(arguments.get("Arguments"))
        names = [tool.rpartition("/")[2].lower() for tool in self.mcp_tools] or [name.lower()]
        # A code host's MCP server has tools of the same names, for files that aren't on this machine.
        tool = "" if "repo" in arguments else next(filter(_KNOWN.__contains__, names), "")
        self.cwd = (
            os.path.join(cwd or os.getcwd(), os.path.expanduser(first_text(arguments, _FOLDER))).rstrip("/") or "/"
        )
        is_watching = name == "Monitor"  # Claude Code's, which runs a command in the background or opens a socket.
        self.command = _command(arguments) if tool in _SHELLS or is_watching else ""
        # As when a new release of the harness has renamed a field.
        self.is_unreadable = not name or (tool in _SHELLS and not self.mcp_tools and {*arguments}.isdisjoint(_COMMAND))
        self.hosted = "/".join(filter(None, (first_text(arguments, (part,)) for part in ("owner", "repo"))))
        is_native = sys.platform == "win32" and hook.windows_shell == "powershell"
        self.dialect = "powershell" if tool == "powershell" or is_native else "posix"
        is_read = tool in _READERS or (tool in _EDITORS and arguments.get("command") == "view")
        named = [
            os.path.join(first_text(arguments, _PATH), first_text(arguments, ("glob",))).removesuffix("/"),
            *map(as_text, as_list(arguments.get("paths") or arguments.get("include"))),
        ]
        self.reads = [self._absolute(path) for path in named if path] if is_read else []
        self.changes = [] if is_read or arguments.get("dryRun") is True else self._edits(tool, arguments)
        self.delegates = tool in _DELEGATORS and not self.mcp_tools
        self.in_background = is_watching or any(arguments.get(name) is True for name in _IN_BACKGROUND)
        runs_code = self.command or self.mcp_tools or tool in _INTERPRETERS
        # Whether it may write files that it doesn't name.
        self.is_opaque = bool(runs_code and not (self.changes or is_read)) or (self.delegates and hook.hides_subagents)
        self.may_write = bool(self.is_opaque or self.changes or self.delegates)

    @cached_property
    def script(self) -> str:
        """The command as a POSIX shell would be given it, which is what guards match."""
        if self.dialect == "posix":
            return self.command
        from flaremo_common.guards import powershell

        return powershell.as_posix(self.command)

    @property
    def folder(self) -> str:
        """Where it acts, which for a file may be another work tree than the conversation's."""
        paths = [*self.reads, *(edit.path for edit in self.changes)]
        return os.path.dirname(paths[0]) if paths else self.cwd

    def _absolute(self, path: str) -> str:
        return path and os.path.join(self.cwd, os.path.expanduser(path))

    def _edits(self, tool: str, arguments: dict) -> list[FileEdit]:
        path = self._absolute(first_text(arguments, _PATH))
        edits = []
        if tool in _WRITERS or (tool in _EDITORS and arguments.get("command") == "create"):
            edits = [FileEdit(path, _kind_of_write(path), Disk().text(path), first_text(arguments, _NEW_TEXT))]
        elif tool in _DELETERS:
            edits = [FileEdit(path, "delete")]
        elif tool in _MOVERS:
            source, target = (self._absolute(first_text(arguments, (name,))) for name in ("source", "destination"))
            edits = [FileEdit(source, "delete"), FileEdit(target, _kind_of_write(target))]
        elif tool == "editfiles":
            paths = [self._absolute(as_text(each)) for each in as_list(arguments.get("files"))]
            edits = [FileEdit(each, _kind_of_write(each)) for each in paths]
        elif tool in _EDITORS:
            edits = patch_edits(first_text(arguments, _PATCH))
            for edit in edits:
                edit.path = self._absolute(edit.path)
                if edit.kind == "create" and os.path.lexists(edit.path):  # "Add File" overwrites.
                    edit.kind, edit.old = "modify", Disk().text(edit.path)
            edits += self._replacements(path, arguments)
        return [edit for edit in edits if edit.path]

    def _replacements(self, path: str, arguments: dict) -> list[FileEdit]:
        by_path: dict[str, list[dict]] = {}
        for part in [arguments, *(as_object(part) for name in _PARTS for part in as_list(arguments.get(name)))]:
            by_path.setdefault(self._absolute(first_text(part, _PATH)) or path, []).append(part)
        return [
            FileEdit(each, _kind_of_write(each), _joined(parts, _OLD_TEXT), _joined(parts, _NEW_TEXT))
            for each, parts in by_path.items()
        ]


def _name_and_arguments(payload: dict) -> tuple[str, dict]:
    if payload.get("hook_event_name") == "beforeShellExecution":  # Cursor's, which is about no tool.
        return "shell", payload
    nested = as_object(payload.get("toolCall"))
    given = payload.get("tool_input") or payload.get("toolArgs") or nested.get("args")
    # Copilot CLI sends a patch as the whole of its arguments.
    return first_text(payload | nested, ("tool_name", "toolName", "name")), decoded(given) or {"patch": given}


def _command(arguments: dict) -> str:
    if words := as_list(arguments.get("command")):
        import shlex

        return shlex.join(map(as_text, words))
    return first_text(arguments, _COMMAND)


def _mcp_tools(name: str, payload: dict, arguments: dict, separator: str) -> list[str]:
    stated = payload | as_object(payload.get("mcp_context")) | (arguments if name == "call_mcp_tool" else {})
    if server := first_text(stated, ("mcp_server_name", "server_name", "ServerName")):
        return [f"{server}/{first_text(stated, ('ToolName', 'tool_name'))}"]
    if name.startswith("MCP:") or payload.get("hook_event_name") == "beforeMCPExecution":  # The server isn't named.
        return [f"/{name.removeprefix('MCP:')}"]
    if name.startswith("mcp_"):
        separator = "__" if name.startswith("mcp__") else "_"
        name = name.removeprefix(f"mcp{separator}")
    elif not separator or name.lower() in _KNOWN:
        return []
    words = name[:_MAX_NAME_CHARS].split(separator)
    pairs = [(separator.join(words[:at]), separator.join(words[at:])) for at in range(1, len(words))]
    # Claude Code puts a plugin's or a connector's name before the server's, and Copilot CLI has `github-mcp-server`.
    plain = [(re.sub(r"^plugin_[^_]+_|^claude_ai_|-mcp-server$", "", server), tool) for server, tool in pairs]
    return list(dict.fromkeys(f"{server}/{tool}" for server, tool in pairs + plain))


def _joined(parts: list[dict], names: tuple[str, ...]) -> str:
    return "\n".join(filter(None, (first_text(part, names) for part in parts)))


def _kind_of_write(path: str) -> str:
    return "modify" if os.path.lexists(path) else "create"
