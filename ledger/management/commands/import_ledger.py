import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from flaremo_common.text import plural, strip_markers
from ledger.actions.importing import bundles
from ledger.actions.importing.report import Remark, Report
from ledger.errors import LedgerError
from ledger.management.people import person_named
from ledger.models import Profile
from ledger.transfer.formats import files


class Command(BaseCommand):
    help = "Import an export, hand-written JSON Lines or the original FlareMo's bundle as USER: all of it or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("file", metavar="FILE", help="- reads standard input")
        parser.add_argument("--preview", "--dry-run", action="store_true", help="report, but store nothing")
        parser.add_argument("--time-zone", metavar="ZONE", help="of dates without one (default: the account's, or UTC)")
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        person = person_named(options["user"])
        zone = _zone(options["time_zone"] or Profile.objects.get(user=person.user).time_zone or "UTC")
        try:
            with _bar("Reading") as progress:
                bundle = files.read(_contents(options["file"]), zone=zone, progress=progress)
            with _bar("Storing") as progress:
                report = bundles.run(person, bundle, preview=options["preview"], progress=progress)
        except LedgerError as error:
            raise CommandError(f"{error.message} Nothing was imported.") from None
        if options["json"]:
            self.stdout.write(json.dumps({"added": report.added, **asdict(report)}, indent=2))
        else:
            self.stdout.write("\n".join(_describe(report, preview=options["preview"])))


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CommandError("--time-zone must name a zone, such as Asia/Shanghai.") from None


def _contents(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise CommandError(f"{name} can't be read: {error.strerror}.") from None


@contextmanager
def _bar(stage: str) -> Iterator[files.Progress]:
    shape = "{l_bar}{bar}| {remaining} left"
    with tqdm(desc=stage, total=100, bar_format=shape, delay=1, mininterval=1, leave=False) as bar:

        def advance(done: float) -> None:
            bar.update(int(done * 100) - bar.n)

        yield advance


def _describe(report: Report, *, preview: bool) -> Iterator[str]:
    kinds = {
        "locked": report.locked,
        "confirmed": report.confirmed,
        "observed": report.observed,
        "in the inbox": report.pending,
        "in history": report.history,
    }
    parts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    yield (
        f"{'Would import' if preview else 'Imported'} {plural(report.added, 'fact')}"
        + (f" ({parts})" if parts else "")
        + (f" and {plural(report.episodes, 'episode')}" if report.episodes else "")
        + (f"; {report.known:,} already here." if report.known else ".")
    )
    yield from (f"  {count:>9,}  {strip_markers(key) or '(global)'}" for key, count in report.projects.items())
    yield from map(_describe_remark, report.remarks)


def _describe_remark(remark: Remark) -> str:
    places = [f"line {place.line}" + (f" ({place.detail})" if place.detail else "") for place in remark.places]
    more = f" and {remark.count - len(places):,} more" if remark.count > len(places) else ""
    return f"{remark.wording} ({remark.count:,}): {', '.join(places)}{more}."
