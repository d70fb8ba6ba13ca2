"""What an agent's authority can take back of a conversation that went off the record. Only a person erases."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef

from flaremo_common.private import WITHHELD
from flaremo_common.text import fingerprint
from ledger.actions.change import ON_NO_BRANCH, Change
from ledger.actions.erasure import blank_in_lenses
from ledger.models import Episode, Event, Evidence, Fact, Firing, Level, Miss, OffRecordSession, State, Withdrawal
from ledger.reads import versions
from ledger.scopes import access

_BIRTHS = (Event.Kind.CREATED, Event.Kind.PROPOSED, Event.Kind.BACKFILLED)


def reach(change: Change) -> list[int]:
    """The scopes that the token may write to, locked. The functions below take them as `scope_ids`."""
    change.lock_all()
    return [scope.pk for scope in access.scopes_of(change.actor) if access.may_write(change.actor, scope)]


def drop_quotes(change: Change, fact_ids: Collection[UUID], refs: Collection[str]) -> None:
    """From every version of these facts."""
    quoting = {pk for history in versions.histories(fact_ids).values() for pk in history}
    Evidence.objects.filter(fact__in=quoting, kind=Evidence.Kind.CONVERSATION, ref__in=refs).delete()


def checkpoints_of(change: Change, changes: Collection[UUID]) -> list[UUID]:
    reports = Event.objects.filter(change__in=changes, kind=Event.Kind.CHECKPOINT, user=change.actor.user)
    return [UUID(detail["episode"]) for detail in reports.values_list("detail", flat=True)]


def drop_additions(change: Change, scope_ids: list[int], changes: Collection[UUID]) -> None:
    """The evidence, tags, paths and error text that `changes` added to facts which were already known."""
    repeats = Event.objects.filter(change__in=changes, kind=Event.Kind.SEEN_AGAIN, fact__scope__in=scope_ids)
    for fact_id, detail in repeats.values_list("fact", "detail"):
        Evidence.objects.filter(fact=fact_id, pk__in=detail.get("evidence", ())).delete()
        fact, added = Fact.objects.get(pk=fact_id), detail.get("labels", ())
        if added and fact.level == Level.OBSERVED and not fact.decided_by_id:
            tags, paths, error = (
                [text for text in texts if fingerprint(text) not in added]
                for texts in (fact.tags, fact.paths, [fact.error_text])
            )
            change.update(fact, Event.Kind.UNDONE, tags=tags, paths=paths, error_text="".join(error))


def drop_checkpoints(change: Change, scope_ids: list[int], episode_ids: Collection[UUID]) -> None:
    """With every quote of them."""
    episodes = Episode.objects.filter(pk__in=episode_ids, user=change.actor.user, scope__in=scope_ids)
    Evidence.objects.filter(episode__in=episodes).delete()
    for pk, scope_id in episodes.values_list("pk", "scope"):  # An event makes clients fetch their snapshot again.
        change.log(scope_id, Event.Kind.CHECKPOINT, detail={"episode": str(pk), "why": "off_the_record"})
    episodes.delete()


def make_private(change: Change, scope_ids: list[int], changes: Collection[UUID]) -> None:
    """Archive the facts that `changes` made, in their author's global scope, where only the author can read them.

    One that a person has decided on, or that was also stated elsewhere, stays.
    """
    # Two conversations that both went off the record don't vouch for each other.
    sessions = OffRecordSession.objects.filter(user=change.actor.user)
    withdrawn = {pk for each in sessions.values_list("changes", flat=True) for pk in each}
    elsewhere = Event.objects.filter(fact=OuterRef("pk"), kind=Event.Kind.SEEN_AGAIN).exclude(change__in=withdrawn)
    events, births = Event.objects.filter(change__in=changes), Event.objects.filter(kind__in=_BIRTHS)
    made = births.filter(change__in=withdrawn).values("fact")
    said_before = Fact.objects.filter(pk=OuterRef("supersedes"), fingerprint=OuterRef("fingerprint"))
    found = Fact.objects.filter(pk__in=made, scope__in=scope_ids, decided_by=None)
    found = found.filter(pk__in=events.values("fact"))
    found = found.exclude(Exists(elsewhere) | Exists(said_before.exclude(pk__in=made)))
    states = (State.ACTIVE, State.PENDING, State.SUPERSEDED, State.ARCHIVED)
    facts = found.filter(level__in=(Level.OBSERVED, Level.INFERRED), state__in=states).in_bulk()
    replaced = [old for fact in facts.values() if fact.state == State.ACTIVE and (old := _replaced(fact, facts))]
    hidden = events.filter(kind=Event.Kind.WITHDRAWN).values("fact")
    branches = {fact.side_branch for fact in facts.values()}
    change.end_withdrawals(Withdrawal.objects.filter(fact__in=hidden, branch__in=branches))
    private: dict[str, Any] = {"supersedes_id": None, "superseded_by_id": None}
    private["scope_id"] = access.global_scope(change.actor.user).pk
    for fact in facts.values():
        detail = {"why": "off_the_record"}
        change.update(fact, Event.Kind.ARCHIVED, detail=detail, state=State.ARCHIVED, **private, **ON_NO_BRANCH)
    blank_in_lenses(list(facts), WITHHELD)
    for old in replaced:
        change.update(old, Event.Kind.RESTORED, state=State.ACTIVE, superseded_by_id=None)


def drop_use(change: Change, scope_ids: list[int], during: tuple[datetime, datetime]) -> None:
    """Searches, corrections and stopped calls name no conversation, so those of its time go."""
    own = {"user": change.actor.user, "scope__in": scope_ids}
    Miss.objects.filter(**own, last_at__range=during).delete()
    Firing.objects.filter(**own, at__range=during).update(call=WITHHELD)


def note(change: Change, session: str, during: tuple[datetime, datetime], changes: Collection[UUID]) -> None:
    times = {"start": during[0], "end": during[1]}
    noted, _ = OffRecordSession.objects.get_or_create(user=change.actor.user, session=session, defaults=times)
    noted.changes = sorted({*noted.changes, *changes})
    noted.save(update_fields=["changes"])


def _replaced(fact: Fact, leaving: Collection[UUID]) -> Fact | None:
    """The observed fact that held its key before the conversation."""
    place = {"scope": fact.scope_id, "normalised_key": fact.normalised_key, "side_branch": fact.side_branch}
    earlier = Fact.objects.filter(**place, superseded_by__in=leaving, state=State.SUPERSEDED, level=Level.OBSERVED)
    return earlier.exclude(pk__in=leaving).exclude(normalised_key="").order_by("-valid_to").first()
