"""Reads a file of any format that can be imported."""

from datetime import UTC, tzinfo

from django.utils.translation import gettext as _

from ledger.actions.importing.records import ImportBundle
from ledger.actions.importing.report import BadFile, Progress
from ledger.errors import Invalid
from ledger.transfer.formats import original, other_tools, spreadsheet
from ledger.transfer.formats.exported import ExportReader
from ledger.transfer.formats.handwritten import HandwrittenReader
from ledger.transfer.formats.jsontext import Scanner, decode, too_many_rows


def read(
    data: bytes, *, zone: tzinfo = UTC, max_rows: int | None = None, progress: Progress = lambda _done: None
) -> ImportBundle:
    """Raises `Invalid`, naming the line, at the first error. Dates without an offset are in `zone`."""
    text = decode(data)
    if original.is_bundle(text):
        return original.read(text, max_rows)
    bundle, count, line, last_line = ImportBundle(), 0, 1, text.count("\n") + 1
    exported, handwritten = ExportReader(bundle), HandwrittenReader(bundle, zone)
    values = spreadsheet.rows(text, max_rows) if spreadsheet.is_table(text) else Scanner(text, max_rows).values()
    for line, value in values:
        try:
            if not isinstance(value, dict):
                raise Invalid(_('Each line must be a JSON object, such as {"content": "We use PostgreSQL"}.'))
            for row in [value] if "record" in value else other_tools.converted(value):
                count += 1
                if max_rows and count > max_rows:
                    raise too_many_rows(line, max_rows)
                (exported if "record" in row else handwritten).read(line, row)
                if count % 1000 == 0:
                    progress(line / last_line)
        except Invalid as error:
            raise error if isinstance(error, BadFile) else BadFile(line, error.message) from None
    if not count:
        raise Invalid(_("The file is empty."))
    exported.finish(line)
    return bundle
