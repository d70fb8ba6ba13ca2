"""What is known of the machine behind a token: which agents have the hooks, and when it fetched the guards."""

from datetime import timedelta

from django.utils import timezone

from flaremo_common import limits
from ledger.models import Token


def note_harnesses(token_id: int, titles: str) -> None:
    """One that had the hooks and is no longer listed counts as removed, until it is listed again."""
    token = Token.objects.get(pk=token_id)
    listed = titles.split(", ")
    earlier = dict.fromkeys([*token.removed_harnesses.split(", "), *token.harnesses.split(", ")])
    removed = ", ".join(title for title in earlier if title and title not in listed)
    Token.objects.filter(pk=token_id).update(harnesses=titles, removed_harnesses=removed[: limits.NOTE_CHARS])


def note_fetch(token_id: int, *, by_old_cli: bool) -> None:
    now = timezone.now()
    just_noted = {"guards_fetched_at__gt": now - timedelta(minutes=1), "has_old_cli": by_old_cli}
    Token.objects.filter(pk=token_id).exclude(**just_noted).update(guards_fetched_at=now, has_old_cli=by_old_cli)
