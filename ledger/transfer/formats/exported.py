"""Lines of a file that FlareMo exported."""

from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from pydantic import TypeAdapter, ValidationError

from ledger.actions.importing.records import (
    FORMAT,
    VERSION,
    BatchRecord,
    EpisodeRecord,
    EventRecord,
    FactRecord,
    ImportBundle,
    ProjectRecord,
    Standing,
)
from ledger.actions.importing.report import BadFile, quotable
from ledger.claims import clean_key, clean_statement
from ledger.errors import Invalid
from ledger.transfer.formats.common import admit, holds_credential, project_key
from ledger.vocabulary import Level, State

SCHEMAS: dict[str, TypeAdapter[Any]] = {
    kind.tag: TypeAdapter(kind) for kind in (ProjectRecord, BatchRecord, EpisodeRecord, FactRecord, EventRecord)
}


class ExportReader:
    def __init__(self, bundle: ImportBundle) -> None:
        self.bundle = bundle
        self._awaits_end = False
        self._ids: set[UUID] = set()

    def read(self, line: int, row: dict[str, Any]) -> None:
        tag = str(row["record"])
        if tag == "header":
            self.finish(line)
            _check_header(row)
            self.bundle.report.format, self._awaits_end = "ledger", True
        elif tag == "end":
            self._awaits_end = False
        elif tag in SCHEMAS:
            self._add(_validated(tag, row | {"line": line, "handwritten": False}))
        else:
            raise Invalid(_("“%(given)s” is not a kind of record.") % {"given": quotable(tag)})

    def finish(self, line: int) -> None:
        if self._awaits_end:
            raise BadFile(line, _("The export stops before its “end” line, so it is incomplete. Export it again."))

    def _add(self, record: Any) -> None:
        bundle, line = self.bundle, record.line
        if isinstance(record, EventRecord):
            standings = []
            for one in filter(None, (record.before, record.after)):
                _check_branch(one)
                standings.append([one.key, one.project, one.side_branch])
            if not holds_credential(bundle, line, record.note, record.agent, record.teammate, record.detail, standings):
                bundle.events.append(record)
        elif isinstance(record, ProjectRecord):
            record.key = project_key(record.key)
            if not holds_credential(bundle, line, record.key, record.name, record.aliases):
                bundle.projects.append(record)
        # Exports of two projects, joined into one file, both hold the global facts.
        elif record.id not in self._ids:
            self._ids.add(record.id)
            record.project = project_key(record.project)
            self._add_row(record)

    def _add_row(self, record: FactRecord | EpisodeRecord | BatchRecord) -> None:
        bundle = self.bundle
        if isinstance(record, FactRecord):
            admit(bundle, _checked(record))
        elif isinstance(record, BatchRecord):
            if not holds_credential(bundle, record.line, record.project, record.label):
                bundle.batches.append(record)
        elif not holds_credential(bundle, record.line, record.project, record.summary, record.agent, record.branch):
            bundle.episodes.append(record)


def _check_header(row: dict[str, Any]) -> None:
    version = str(row.get("version")).removesuffix(".0")
    if row.get("format") != FORMAT or not version.isdecimal():
        raise Invalid(_("This is not the header of a FlareMo ledger file."))
    if len(version) > 9 or int(version) > VERSION:
        message = _("This file has format version %(found)s, and this release reads up to %(known)s. Upgrade FlareMo.")
        raise Invalid(message % {"found": quotable(version), "known": VERSION})


def _validated(tag: str, row: dict[str, Any]) -> Any:
    try:
        return SCHEMAS[tag].validate_python({name: value for name, value in row.items() if value is not None})
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise Invalid(f"{quotable('.'.join(map(str, first['loc'])))}: {first['msg']}.") from None


def _check_branch(one: FactRecord | Standing) -> None:
    if (one.side_branch and one.level != Level.OBSERVED) or (one.branch_only and not one.side_branch):
        raise Invalid(_("Only an observed fact can be on a side branch, and `branch_only` needs one."))


def _checked(fact: FactRecord) -> FactRecord:
    _check_branch(fact)
    if fact.erased_at:
        if fact.content or fact.state != State.DELETED or not fact.fingerprint:
            raise Invalid(_("An erased fact is deleted, and has a fingerprint but no content."))
        return fact
    fact.content, fact.key, fact.fingerprint = clean_statement(fact.content, _("The content")), clean_key(fact.key), ""
    if fact.state == (State.ACTIVE if fact.level == Level.INFERRED else State.PENDING):
        raise Invalid(_("A fact can't be both %(state)s and %(level)s.") % {"state": fact.state, "level": fact.level})
    if any(span.end and span.end < span.start for span in fact.tenures):
        raise Invalid(_("One of its tenures ends before it starts."))
    return fact
