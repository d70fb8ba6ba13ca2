"""Hand-written rows as a spreadsheet saves them: CSV, with commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from django.utils.translation import gettext as _

from ledger.actions.importing.report import BadFile, quotable
from ledger.transfer.formats import table_dates, table_header
from ledger.vocabulary import Level

# What people type in a cell that has no value.
_NOTHING = frozenset(("n/a", "#n/a", "none", "null", "-", "--", "–", "—", "/", "无"))
_ENDS_IN_A_LEVEL = re.compile(rf"([,;\t])(?:{'|'.join(Level.values)})$")


def is_table(text: str) -> bool:
    """Anything but JSON, which may open with comments."""
    return not re.match(r"(?>(?:\s+|(?://|#|```)[^\n]*)*)(?:[{\[]|\Z)", text) and not re.search(
        r'(?m)^\s*\{"', text[:2000]
    )


def rows(text: str, max_rows: int | None) -> table_dates.Rows:
    """Each row that isn't empty, with the line that it starts on. It stops at the first one past `max_rows`."""
    found = list(islice(_rows(text), max_rows and max_rows + 1))
    table_dates.rewrite(found)
    return found


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    head = table_header.find(text)
    header_line, delimiter, header = head.number, head.delimiter, head.fields
    lines = islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            # An unquoted comma would otherwise cut a rule short with no error.
            if any(cell and not (place < len(header) and header[place]) for place, cell in enumerate(cells) if place):
                message = _("It has more cells than the header. Put double quotes around text that holds “%(mark)s”.")
                raise BadFile(line, message % {"mark": delimiter})
            # A table copied from a chat ends with its fence, and two that were joined repeat their header.
            if any(cells) and cells != ["```"] and table_header.fields_of(cells) != header:
                row = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
                row = {name: cell for name, cell in row.items() if name == "content" or cell.lower() not in _NOTHING}
                if table_header.names_content(row.get("content", "")):
                    message = _(
                        "“%(name)s” is a column's name, and no statement. Line %(header)s was read as the header. "
                        "Keep one header, in which the statements' column is called “content”."
                    )
                    raise BadFile(line, message % {"name": quotable(row["content"]), "header": header_line})
                if stray := _ENDS_IN_A_LEVEL.search(row.get("content", "")):
                    message = _("“%(mark)s” seems to part this line's cells, but not the header's.")
                    raise BadFile(line, message % {"mark": stray[1]})
                yield line, row
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise BadFile(line, _("This is not valid CSV (%(why)s).") % {"why": error}) from None
