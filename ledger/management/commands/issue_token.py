from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from ledger.actions import accounts, projects
from ledger.errors import LedgerError
from ledger.management.people import person_named


class Command(BaseCommand):
    help = "Issue an agent token for USER. The token is printed last, and can't be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("--name", default="agent", help="what the token is called")
        parser.add_argument("--read-only", action="store_true")
        parser.add_argument("--project", action="append", metavar="KEY", help="limit it to this project; repeatable")
        parser.add_argument("--days", type=int, help="expire after this many days")

    def handle(self, *args: Any, **options: Any) -> None:
        person, days = person_named(options["user"]), options["days"]
        if days is not None and not 0 < days <= 36500:
            raise CommandError("--days must be between 1 and 36500.")
        try:
            token, secret = accounts.issue_token(
                person,
                options["name"],
                read_only=options["read_only"],
                projects=options["project"] and [projects.create(person, key) for key in options["project"]],
                expires_at=timezone.now() + timedelta(days=days) if days else None,
            )
        except LedgerError as error:
            raise CommandError(error.message) from None
        self.stderr.write(f"Issued “{token.name}” for {person.user}. Keep it now: only its hash is stored.", str)
        self.stdout.write(secret)
