"""What a call would do to a file, and reading that from a patch."""

import re

_ENVELOPE_KINDS = {"*** Add File": "create", "*** Update File": "modify", "*** Delete File": "delete"}
_ENVELOPE_MOVE = "*** Move to"
_DIFF_KINDS = {"new file mode": "create", "deleted file mode": "delete"}
# Kinds of a write that creates or modifies, as the file is there or not. OVERWRITE takes the place of all its text.
WRITE, OVERWRITE = "write", "overwrite"


class FileEdit:
    """What a call would do to one file. `kind` is create, modify or delete, and `new` takes the place of `old`."""

    def __init__(self, path: str, kind: str, old: str = "", new: str = "") -> None:
        self.path = path
        self.kind = kind
        self.old = old
        self.new = new


class _Section:
    """The part of a patch that is about one file. A file that is moved has another `target` than its `source`."""

    def __init__(self, source: str, target: str) -> None:
        self.source = source
        self.target = target
        self.lines: list[str] = []

    def become(self, kind: str) -> None:
        self.source, self.target = "" if kind == "create" else self.source, "" if kind == "delete" else self.target

    def edits(self) -> list[FileEdit]:
        old, new = ("\n".join(line[1:] for line in self.lines if line[0] == sign) for sign in "-+")
        if self.source == self.target:
            return [FileEdit(self.target, "modify", old, new)]
        return [FileEdit(self.source, "delete", old), FileEdit(self.target, "create", old, new)]


def patch_edits(patch: str) -> list[FileEdit]:
    """Each file in an `apply_patch` envelope or a unified diff. A move deletes one file and creates another."""
    lines = patch.replace("\r\n", "\n").split("\n")
    is_envelope = any(header in patch for header in _ENVELOPE_KINDS) and not patch.startswith(("diff ", "--- "))
    sections = _in_envelope(lines) if is_envelope else _in_diff(lines)
    return [edit for section in sections for edit in section.edits() if edit.path not in ("", "/dev/null")]


def _in_envelope(lines: list[str]) -> list[_Section]:
    sections = [_Section("", "")]
    for line in lines:
        header, _, path = (part.strip() for part in line.partition(":"))
        if line.startswith(("+", "-")):
            sections[-1].lines.append(line)
        elif header in _ENVELOPE_KINDS:
            sections.append(_Section(path, path))
            sections[-1].become(_ENVELOPE_KINDS[header])
        elif header == _ENVELOPE_MOVE:
            sections[-1].target = path
    return sections


def _in_diff(lines: list[str]) -> list[_Section]:
    sections = [_Section("", "")]
    in_git_header = False
    for previous, line, following in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        section = sections[-1]
        if line.startswith("+++ ") and previous.startswith("--- ") and following[:2] in ("@@", ""):
            section.lines.pop()
            source, target = _path(previous[4:]), _path(line[4:])
            if not in_git_header:
                # `diff -u a.orig a` names two files, and changes the second.
                sections.append(_Section(source if "/dev/null" in (source, target) else target, target))
            else:
                is_copy = bool(section.target) and not section.source
                section.source, section.target = "" if is_copy else source, target
            in_git_header = False
        elif line.startswith(("+", "-")):
            section.lines.append(line)
        elif line.startswith("diff --git "):  # Only this line names an empty or binary file.
            path = line.rpartition(" b/")[2] if " b/" in line else ""
            sections.append(_Section(path, path))
            in_git_header = True
        elif line.startswith("rename from "):
            section.source = _unquoted(line.split(" ", 2)[2])
        elif line.startswith(("rename to ", "copy to ")):
            section.target = _unquoted(line.split(" ", 2)[2])
            section.become("create" if line.startswith("copy") else "modify")
        elif in_git_header and (kind := _DIFF_KINDS.get(line.rpartition(" ")[0])):
            section.become(kind)
    return sections


def _path(header: str) -> str:
    path = _unquoted(header.partition("\t")[0].strip())
    return path[2:] if path.startswith(("a/", "b/")) else path


def _unquoted(path: str) -> str:
    """Git quotes a name that isn't ASCII, and writes its bytes in octal."""
    if not path.startswith('"'):
        return path
    written = path.strip('"').encode(errors="replace")
    return re.sub(rb"\\([0-3][0-7]{2})", lambda byte: bytes([int(byte[1], 8)]), written).decode(errors="replace")
