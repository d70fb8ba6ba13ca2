"""What is known of each machine: which agents have the hooks, and when it fetched the guards."""

from datetime import timedelta

from django.db.models import F, Q
from django.utils import timezone

from flaremo_common import limits
from ledger.models import Machine, Token

# Each short-lived container that runs `init` is a new machine.
MAX_FOR_A_TOKEN = 20


def note_harnesses(token_id: int, key: str, name: str, titles: str) -> None:
    """One that had the hooks and is no longer listed counts as removed, until it is listed again."""
    machine = _machine(token_id, key)
    listed = titles.split(", ")
    earlier = dict.fromkeys([*machine.removed_harnesses.split(", "), *machine.harnesses.split(", ")])
    removed = ", ".join(title for title in earlier if title and title not in listed)[: limits.NOTE_CHARS]
    Machine.objects.filter(pk=machine.pk).update(name=name, harnesses=titles, removed_harnesses=removed)


def note_fetch(token_id: int, key: str, *, by_old_cli: bool) -> None:
    now = timezone.now()
    just_noted = {"guards_fetched_at__gt": now - timedelta(minutes=1), "has_old_cli": by_old_cli}
    if not Machine.objects.filter(token_id=token_id, key=key, **just_noted).exists():
        Machine.objects.filter(pk=_machine(token_id, key).pk).update(guards_fetched_at=now, has_old_cli=by_old_cli)


def _machine(token_id: int, key: str) -> Machine:
    siblings = Machine.objects.filter(token_id=token_id)
    if key and not siblings.filter(key=key).exists():
        _take_over(token_id, key)
    machine, is_new = Machine.objects.get_or_create(token_id=token_id, key=key)
    if is_new:
        others = siblings.exclude(pk=machine.pk).order_by(F("guards_fetched_at").desc(nulls_last=True), "-pk")
        siblings.filter(pk__in=others[MAX_FOR_A_TOKEN - 1 :]).delete()
    return machine


def _take_over(token_id: int, key: str) -> None:
    """It may be known already: under a token that has ended, or from before it had a key."""
    user = Token.objects.filter(pk=token_id).values("user")
    has_ended = Q(token__revoked_at__isnull=False) | Q(token__expires_at__lte=timezone.now())
    earlier = Machine.objects.filter(Q(has_ended, key=key, token__user__in=user) | Q(token_id=token_id, key=""))
    Machine.objects.filter(pk__in=earlier.order_by("-key", "-pk")[:1]).update(token_id=token_id, key=key)
