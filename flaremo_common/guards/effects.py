"""What a tool call would do: the programs that it starts, and the files that it changes and reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from flaremo_common.guards import files, script
from flaremo_common.guards.disk import NoDisk
from flaremo_common.guards.edits import OVERWRITE, WRITE, FileEdit
from flaremo_common.guards.script import Run
from flaremo_common.guards.shell import UNKNOWN, found_by

_MAX_BRANCHES = 64  # Folders whose branch is asked for.
_MAX_FILES_READ = 64


class Call:
    """A tool call. Paths are absolute or count from `cwd`, and `root` is the work tree that `cwd` is in.

    An edit may be given as a path and the text that it gains. `tools` are the names, as `server/name`, that an MCP
    tool may have, and `tool_places` is where it acts if that isn't `cwd`. `branch` gives a folder's branch, and is
    called only when a guard needs it.
    """

    def __init__(
        self,
        command: str = "",
        edits: Sequence[FileEdit | tuple[str, str]] = (),
        cwd: str = "",
        root: str = "",
        branch: Callable[[str], str | None] | None = None,
        *,
        reads: Sequence[str] = (),
        tools: Sequence[str] = (),
        tool_places: Sequence[str] = (),
        disk: NoDisk | None = None,
    ) -> None:
        self.command = command
        self.edits = [edit if isinstance(edit, FileEdit) else FileEdit(edit[0], WRITE, new=edit[1]) for edit in edits]
        self.disk = disk or NoDisk()
        self.cwd = self.disk.real(script.locate(cwd or root or ".", ""))
        self.root = self.disk.real(script.locate(root, "")) if root else self.cwd
        self.branch = branch
        self.reads = reads
        self.tools = tools
        self.tool_places = tool_places or [self.cwd]


class Effects:
    """Each part is worked out when it is first needed. A file is listed under every path that leads to it.

    `root_of` gives a folder's work tree. `programs` are those to look for in a script too long to read whole.
    """

    def __init__(self, call: Call, root_of: Callable[[str], str], programs: Iterable[str] = ()) -> None:
        self.call = call
        self._disk = call.disk
        self._root_of = root_of
        self._programs = programs
        self._branches: dict[str, str | None] = {}
        self._files_read = 0
        self.is_whole = True  # False once the command turns out too long or too deeply nested to read.

    @cached_property
    def runs(self) -> list[Run]:
        if not self.call.command:
            return []
        programs = (name for names in (self._programs, files.PROGRAMS) for name in names)
        runs, self.is_whole = script.runs(self.call.command, self.call.cwd, self._root_of, programs, self._disk)
        return runs

    @cached_property
    def edits(self) -> list[tuple[FileEdit, str | None]]:
        """Each with the branch that the script had switched to, if any."""
        written: list[tuple[FileEdit, str, str | None]] = [(edit, self.call.cwd, None) for edit in self.call.edits]
        new_tree = old_tree = UNKNOWN
        for run in self.runs:
            if run.program == "git" and run.words[:2] == ["worktree", "add"] and run.arguments.operands[2:]:
                new_tree, old_tree = script.locate(run.arguments.operands[2], run.folder), self._root_of(run.folder)
            # A work tree that the script makes isn't there yet, so its files are judged as the repository's own.
            inside = new_tree != UNKNOWN and relative(run.folder, new_tree)
            folder = f"{old_tree}/{inside}" if inside else run.folder
            written += [(edit, folder, run.branch) for edit in self.changes_by(run)]
        found: list[tuple[FileEdit, str | None]] = []
        created: set[str] = set()
        for edit, folder, branch in written:
            for path in self.paths(edit.path, folder, follow_link=edit.kind != "delete"):
                kinds = ("create",) if path in created and edit.kind != "delete" else self._kinds(edit, path)
                if kinds == ("create",):
                    created.add(path)
                old = self._text(path) if edit.kind == OVERWRITE and edit.new else edit.old
                found += [(FileEdit(path, kind, old, edit.new), branch) for kind in kinds]
        return found

    @cached_property
    def reads(self) -> list[str]:
        named = [(path, self.call.cwd) for path in self.call.reads]
        named += [(path, run.folder) for run in self.runs for path in files.reads(run)]
        # Not expanded: these searches are common, and a wildcard in one may match at any depth.
        searched = [script.locate(path, run.folder) for run in self.runs for path in files.searched_by_name(run)]
        return [*(path for each in dict.fromkeys(named) for path in self.paths(*each)), *searched]

    def found_as(self, path: str) -> list[str]:
        """If the path stands for what one of the call's `find`s gives, those files. Git is asked."""
        if path not in self._finds:
            return []
        from flaremo_common.guards import finds

        return [file for run in self._finds[path] for file in finds.files_of(run, self._disk)]

    @cached_property
    def _finds(self) -> dict[str, list[Run]]:
        found: dict[str, list[Run]] = {}
        for run in self.runs:
            if run.program == "find":
                found.setdefault(script.locate(found_by(run.words), run.folder), []).append(run)
        return found

    def changes_by(self, run: Run) -> list[FileEdit]:
        """Each with its path as written."""
        return files.changes(run, lambda name: self._text(script.locate(name, run.folder)))

    def paths(self, written: str, folder: str, *, follow_link: bool = True) -> Iterable[str]:
        """A path as written, what a shell would expand it to, and where links lead those."""
        if written in ("", "-", "/dev/null"):  # An empty name, as in `rm -f "$name"`, is not the folder.
            return ()
        located = script.locate(written, folder)
        return dict.fromkeys(
            way for path in (located, *self._disk.expand(located)) for way in self._ways(path, follow_link)
        )

    def branch(self, folder: str) -> str | None:
        if folder not in self._branches and len(self._branches) < _MAX_BRANCHES:
            self._branches[folder] = self.call.branch(folder) if self.call.branch and UNKNOWN not in folder else None
        return self._branches.get(folder)

    def _ways(self, path: str, follow_link: bool) -> Iterator[str]:
        yield path
        parent, _, name = path.rpartition("/")
        if parent:
            yield f"{self._disk.real(parent).rstrip('/')}/{name}"
        if follow_link:
            yield self._disk.real(path)

    def _kinds(self, edit: FileEdit, path: str) -> tuple[str, ...]:
        if edit.kind not in (WRITE, OVERWRITE):
            return (edit.kind,)
        # A copy into a folder is also listed under the name that it gets there.
        return () if self._disk.is_folder(path) else self._disk.kinds_of_write(path)

    def _text(self, path: str) -> str:
        self._files_read += 1
        return self._disk.text(path) if self._files_read <= _MAX_FILES_READ else ""


def relative(path: str, root: str) -> str | None:
    """The path as counted from a root, which is itself ".". None for one outside it."""
    if root == ".":
        return None if path.startswith(("/", "..", UNKNOWN)) else path
    start = root.rstrip("/") + "/"
    return "." if path == root else path[len(start) :] if path.startswith(start) else None
