"""Hand-written rows as a spreadsheet saves them: CSV, with commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from django.utils.translation import gettext as _

from flaremo_common.text import normalise_key
from ledger.actions.importing.report import BadFile, quotable
from ledger.errors import Invalid

# What people call the columns.
_COLUMNS = {
    "content": "content rule rules text statement fact memory 内容 规则 规矩 事实 记忆",
    "key": "键",
    "level": "级别 等级",
    "project": "项目",
    "tags": "tag 标签",
    "paths": "path 路径",
    "guards": "guard 拦截",
    "error_text": "error 报错 报错原文",
    "until": "expires 有效至 有效期至 截止日期",
}
_FIELD_OF = {name: field for field, names in _COLUMNS.items() for name in names.split()}
# A title or a note may stand above the header.
_LINES_SEARCHED = 20
_LONGEST_HEADER = 10_000


def is_table(text: str) -> bool:
    """Anything but JSON, which may open with comments."""
    return not re.match(r"(?>(?:\s+|(?://|#|```)[^\n]*)*)(?:[{\[]|\Z)", text) and not re.search(
        r'(?m)^\s*\{"', text[:2000]
    )


def rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that isn't empty, with the line that it starts on."""
    header_line, delimiter, header = _header(text)
    lines = islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            # An unquoted comma would otherwise cut a rule short without a word.
            if any(cell and not (place < len(header) and header[place]) for place, cell in enumerate(cells) if place):
                message = _("It has more cells than the header. Put double quotes around text that holds “%(mark)s”.")
                raise BadFile(line, message % {"mark": delimiter})
            # A table copied from a chat ends with its fence, and two that were joined repeat their header.
            if any(cells) and cells != ["```"] and _fields(cells) != header:
                yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise BadFile(line, _("This is not valid CSV (%(why)s).") % {"why": error}) from None


def _header(text: str) -> tuple[int, str, list[str]]:
    """Its line, the delimiter, and the field that each column holds."""
    found = []
    for number, line in enumerate(islice(io.StringIO(text), _LINES_SEARCHED), 1):
        for delimiter in "\t,;":
            header = _fields(next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True)))
            if "content" in header:
                found.append((number, delimiter, header))
    if not found:
        message = _(
            "This is neither JSON nor CSV with a “content” column. A CSV file needs a header such as: %(header)s"
        )
        raise Invalid(message % {"header": "content,key,level"})
    # A title such as "Rules" looks like a header too, but has fewer columns.
    number, delimiter, header = max(found, key=lambda one: sum(map(bool, one[2])))
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise BadFile(number, _("“%(name)s” is given twice.") % {"name": quotable(twice[0])})
    return number, delimiter, header


def _fields(cells: list[str]) -> list[str]:
    names = [normalise_key(cell) for cell in cells]
    # Beside a column that is called `content`, one called `rule` is something else, such as its title.
    return [name if _FIELD_OF.get(name) in names else _FIELD_OF.get(name, name) for name in names]
