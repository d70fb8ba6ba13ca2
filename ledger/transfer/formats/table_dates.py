"""Rewrites a spreadsheet's dates with the year first, where the file leaves no doubt of their order."""

import re
from contextlib import suppress
from datetime import datetime, time

from django.utils.translation import gettext as _

from ledger.actions.importing.report import BadFile, quotable

_DATE_FIELDS = ("until", "valid_from", "valid_to")
_DATE = re.compile(
    r"(?:[A-Z][a-z]+day, )?(?P<day>\w{1,9}[-/. ]+\w{1,9}(?:[-/. ]|, ?) ?\d{1,4})"
    r"(?:,? (?P<clock>\d{1,2}:\d\d(?::\d\d)?)(?: ?(?P<half>[AaPp][Mm]))?)?",
    re.ASCII,
)
_ORDERS = {"day first": ("%d %m %Y", "%d %m %y"), "month first": ("%m %d %Y", "%m %d %y"), "year first": ("%y %m %d",)}
_IN_ANY_FILE = (
    "%Y %m %d",
    *(f"{start} {year}" for start in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%Y", "%y")),
)

Rows = list[tuple[int, dict[str, str]]]


def rewrite(rows: Rows) -> None:
    """One date such as 31/12/2026 settles the order for all. What is no date is left for the row's reader to refuse."""
    orders, found = set(_ORDERS), []
    for line, row in rows:
        for name in _DATE_FIELDS:
            if not (match := _DATE.fullmatch(row.get(name, ""))) or not (readings := _readings(match)):
                continue
            if not (orders := orders & readings.keys()):
                message = _("The date “%(date)s” has its day and month in another order than the dates above it.")
                raise BadFile(line, message % {"date": quotable(row[name])})
            found.append((line, row, name, readings))
    for line, row, name, readings in found:
        first, *others = sorted({readings[order] for order in orders})
        if others:
            message = _("The date “%(date)s” is ambiguous: it may be %(one)s or %(other)s. Write the year first.")
            raise BadFile(line, message % {"date": quotable(row[name]), "one": first, "other": others[0]})
        # A spreadsheet writes a day as its midnight.
        row[name] = first.removesuffix(" 00:00:00") if name == "until" else first


def _readings(match: re.Match[str]) -> dict[str, str]:
    """What it means in each order that fits it."""
    day, clock = " ".join(re.findall(r"\w+", match["day"])), ""
    if match["clock"]:
        if (moment := _clock(match["clock"], match["half"] or "")) is None:
            return {}
        clock = f" {moment}"
    plain = _parse(day, _IN_ANY_FILE)
    days = {order: plain or _parse(day, formats) for order, formats in _ORDERS.items()}
    return {order: f"{read.date()}{clock}" for order, read in days.items() if read}


def _clock(digits: str, half: str) -> time | None:
    read = _parse(f"{digits}{half}", ("%H:%M", "%H:%M:%S", "%I:%M%p", "%I:%M:%S%p"))
    return read.time() if read else None


def _parse(text: str, formats: tuple[str, ...]) -> datetime | None:
    for one in formats:
        with suppress(ValueError):
            return datetime.strptime(text, one)
    return None
