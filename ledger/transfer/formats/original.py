"""The export bundle of the original FlareMo. Its version 7 dropped memories, and 5 added their evidence and events."""

from collections import defaultdict
from typing import Any

from django.utils.translation import gettext as _

from ledger.actions.importing.records import ImportBundle
from ledger.actions.importing.report import BadFile, quotable
from ledger.errors import Invalid
from ledger.transfer.formats.jsontext import Scanner
from ledger.transfer.formats.original_memory import Memory
from ledger.transfer.formats.original_row import Row, bare_id

VERSIONS = ("1", "2", "3", "4", "5", "6", "7")
_ATTACHED = ("memory_revisions", "memory_relations", "memory_resource_links", "memory_evidence", "memory_events")
_NOT_MEMORY = ("memos", "attachments", "relations", "shares", "projects", "tasks", "task_activity")


def is_bundle(text: str) -> bool:
    """It is told by the names in its first object, in any order."""
    scanner = Scanner(text)
    if scanner.peek() != "{":
        return False
    names = set()
    try:
        for name in scanner.members():
            if name in ("content", "record", "memories", "memos", *_ATTACHED):
                return name not in ("content", "record")
            names.add(name)
            scanner.value()
    except BadFile:
        return False
    return names >= {"version", "exported_at"}


def read(text: str, max_rows: int | None) -> ImportBundle:
    bundle = ImportBundle()
    bundle.report.format = "original"
    arrays = _arrays(Scanner(text, max_rows), bundle)
    if not arrays["memories"]:
        raise Invalid(
            _(
                "This export holds no memories, and its memos and tasks can't be imported. The original FlareMo "
                "leaves memories out from version 7 of its export, so use an export from before that upgrade."
            )
        )
    memories: dict[str, Memory] = {}
    for row in arrays["memories"]:
        if not (name := bare_id(row.text("name") or row.text("id"))):
            raise BadFile(row.line, _("A memory has no “name”."))
        if name in memories and memories[name].row.values != row.values:
            raise BadFile(row.line, _("Two memories are named “%(name)s”.") % {"name": quotable(name)})
        memories[name] = Memory(name, row, defaultdict(list))
    for kind in _ATTACHED:
        for row in arrays[kind]:
            if memory := memories.get(bare_id(row.text("memory_id"))):
                memory.attached[kind].append(row)
            else:
                bundle.report.remark("orphan", row.line)
    for memory in memories.values():
        memory.note_successions(memories)
    for memory in memories.values():
        try:
            memory.add_to(bundle, memories)
        except BadFile:
            raise
        except Invalid as error:
            raise BadFile(memory.row.line, f"{quotable(memory.row.text('name'))}: {error.message}") from None
    return bundle


def _arrays(scanner: Scanner, bundle: ImportBundle) -> dict[str, list[Row]]:
    arrays: dict[str, list[Row]] = defaultdict(list)
    for name in scanner.members():
        if name in ("memories", *_ATTACHED) and scanner.peek() == "[":
            arrays[name] += (_row(line, value, bundle) for line, value in scanner.items())
            continue
        line, value = scanner.value()
        if name in ("memories", *_ATTACHED) and value is not None:
            raise BadFile(line, _("“%(name)s” must be an array.") % {"name": name})
        if name == "version" and str(value).removesuffix(".0") not in VERSIONS:
            message = _("This bundle has version %(found)s. Versions up to 7 can be imported.")
            raise BadFile(line, message % {"found": quotable(value)})
        if name in _NOT_MEMORY and value:
            bundle.report.remark("ignored", line, name)
    if scanner.peek():
        raise BadFile(scanner.line, _("There is more text after the end of the bundle."))
    return arrays


def _row(line: int, value: Any, bundle: ImportBundle) -> Row:
    if not isinstance(value, dict):
        raise BadFile(line, _("Each row must be a JSON object."))
    return Row(line, value, bundle.report)
