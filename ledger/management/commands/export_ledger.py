import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ledger.errors import LedgerError
from ledger.management.people import person_named
from ledger.scopes import access
from ledger.transfer import exporting, rules


class Command(BaseCommand):
    help = "Write USER's ledger, with all its history, as JSON Lines; or the rules in force as Markdown."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: standard output")
        parser.add_argument("--format", choices=["jsonl", "markdown"], default="jsonl")
        parser.add_argument("--project", metavar="KEY", help="only this project")
        parser.add_argument("--observed", action="store_true", help="Markdown: add the observed facts")

    def handle(self, *args: Any, **options: Any) -> None:
        person = person_named(options["user"])
        try:
            stack = access.stack_of(person, access.ProjectRef.of(options["project"])) if options["project"] else None
        except LedgerError as error:
            raise CommandError(error.message) from None
        if stack and stack.project_unknown:
            raise CommandError(f"{person.user} has no project with this key.")
        pieces: Iterable[bytes]
        if options["format"] == "markdown":
            pieces = [rules.markdown(person, stack, observed=options["observed"]).encode()]
        else:
            pieces = exporting.ledger_file(person, stack.project if stack else None)
        if options["output"]:
            _save(pieces, options["output"])
        else:
            for piece in pieces:
                self.stdout.write(piece.decode(), ending="")


def _save(pieces: Iterable[bytes], path: Path) -> None:
    """A failure leaves an earlier export of the same name as it was."""
    if path.exists() and not path.is_file():
        raise CommandError(f"{path} is not a regular file.")
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".flaremo-export-") as aside:
            draft = Path(aside, path.name)
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise CommandError(f"{path} can't be written: {error.strerror}.") from None
