"""Finds a table's header among its first lines. Where another line could be the header, the file is refused."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

from django.utils.translation import gettext as _

from flaremo_common.text import normalise_key
from ledger.actions.importing.report import BadFile, quotable
from ledger.errors import Invalid
from ledger.transfer.formats.handwritten import FIELDS, field_name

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
    "until": "expires last_day 有效至 有效期至 截止日期",
}
_FIELD_OF = {name: field for field, names in _COLUMNS.items() for name in names.split()}
# A title or a note may stand above the header.
_LINES_SEARCHED = 20
_LONGEST_HEADER = 10_000
# One word, or up to four Chinese characters: a category or an id, and no statement.
_LABEL = re.compile(r"[!-~]{0,30}|\w{0,4}")


@dataclass(frozen=True)
class Line:
    """A line as it would be read if it were the header."""

    number: int
    text: str
    delimiter: str
    cells: list[str]
    fields: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def known(self) -> int:
        return sum(name in FIELDS for name in self.fields)

    @property
    def width(self) -> int:
        return max((place for place, cell in enumerate(self.cells, 1) if cell), default=0)

    @property
    def says_content(self) -> bool:
        """By that very name. “Rule” and “fact” are also what a column of types holds."""
        return "content" in map(normalise_key, self.cells)


def find(text: str) -> Line:
    numbered = enumerate(islice(io.StringIO(text), _LINES_SEARCHED), 1)
    lines = [line for number, one in numbered if (line := _read(number, one[:_LONGEST_HEADER])).filled]
    if not (named := [line for line in lines if "content" in line.fields]):
        raise _no_content_column(max(lines, key=lambda line: line.known, default=None))
    # A title such as "Rules" looks like a header too, but has one cell.
    wide = [line for line in named if line.filled > 1]
    header = next((line for line in wide if line.known == line.filled), (wide or named)[0])
    above, below = lines[: lines.index(header)], lines[lines.index(header) + 1 :]
    if header.filled == 1:
        header = next((line for line in named if line.says_content), header)
        _check_one_column(lines[lines.index(header) + 1 :], header)
        if above and not header.says_content:  # In a list without a header, one line may say “rule”.
            raise _may_be_a_row(header, above[0])
    elif header.known < header.filled:
        _check_is_no_row(header, above, below)
    if twice := [name for name in header.fields if name and header.fields.count(name) > 1]:
        raise BadFile(header.number, _("“%(name)s” is given twice.") % {"name": quotable(twice[0])})
    return header


def fields_of(cells: list[str]) -> list[str]:
    names = [field_name(cell) for cell in cells]
    # Beside a column that is called `content`, one called `rule` is something else, such as its title.
    return [name if _FIELD_OF.get(name) in names else _FIELD_OF.get(name, name) for name in names]


def names_content(cell: str) -> bool:
    return _FIELD_OF.get(cell.casefold()) == "content"


def _read(number: int, text: str) -> Line:
    readings = [
        Line(number, text, delimiter, cells, fields_of(cells))
        for delimiter in "\t,;"
        if (cells := _cells(text, delimiter) or [""])
    ]
    return max(readings, key=lambda line: (line.known, len(line.cells)))


def _cells(text: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]


def _check_one_column(below: list[Line], header: Line) -> None:
    """A lone “Rules” may be the title of a table whose own header has no content column."""
    if not below or below[0].filled == 1:
        return
    first = below[0]
    # In a sentence, a space follows each comma.
    is_parted = first.delimiter == "\t" or re.search(rf"{first.delimiter}[^\s\d]", first.text)
    is_table = is_parted and all(len(line.cells) == len(first.cells) for line in below)
    if first.known or (is_table and not header.says_content):
        raise _no_content_column(first)


def _check_is_no_row(header: Line, above: list[Line], below: list[Line]) -> None:
    """A row in which one cell says “rule” looks like a header with some unknown columns."""
    for line in above:
        if line.delimiter == header.delimiter and line.filled > 1 and line.width >= header.width:
            raise _no_content_column(line)
    if header.says_content:
        return
    place = header.fields.index("content")
    rows = [dict(enumerate(_cells(line.text, header.delimiter))) for line in below]
    unread = [row.get(n, "") for row in rows for n, name in enumerate(header.fields) if name not in FIELDS]
    holds_labels = all(_LABEL.fullmatch(row.get(place, "")) for row in rows)
    if holds_labels and not all(map(_LABEL.fullmatch, unread)):
        message = _(
            "“%(name)s” may not head the statements, since single words stand under it. "
            "Give the file a header in which the statements' column is called “content”."
        )
        raise BadFile(header.number, message % {"name": quotable(header.cells[place])})


def _may_be_a_row(header: Line, first: Line) -> Invalid:
    message = _("It is unclear whether this line or line %(other)s is the header. Call the column “content”.")
    return BadFile(header.number, message % {"other": first.number})


def _no_content_column(likeliest: Line | None) -> Invalid:
    message = _("This is neither JSON nor CSV with a “content” column. A CSV file needs a header such as: %(header)s")
    message %= {"header": "content,key,level"}
    if not likeliest or likeliest.filled == 1:
        return Invalid(message)
    columns = ", ".join(quotable(cell) for cell in likeliest.cells[:8] if cell)
    found = _("If this line is the header, rename the column that holds the statements: %(columns)s.")
    return BadFile(likeliest.number, f"{found % {'columns': columns}} {message}")
