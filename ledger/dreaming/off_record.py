"""Takes back what a conversation sent before the person said that all of it is off the record."""

from collections.abc import Collection, Iterable
from datetime import datetime
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils.translation import gettext as _

from ledger.actions import off_record
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.dreaming import intake
from ledger.dreaming.models import Finding, Question, Run, Source
from ledger.dreaming.writing import conversation_ref, settle
from ledger.models import OffRecordSession


def withdraw(agent: Agent, session: str, during: tuple[datetime, datetime], saved: Collection[UUID] = ()) -> None:
    """In every project that the session touched, whether hooks or `learn` sent it.

    `saved` has the changes that its agent made itself, as with `remember` and `checkpoint`.
    """
    session = intake.safe_label(session, _("The session"))
    with changing(agent) as change:
        scope_ids = off_record.reach(change)
        own = Source.objects.filter(run__user=agent.user, run__scope__in=scope_ids)
        learned = Q(run__kind=Run.Kind.LEARN) & (Q(name=session) | Q(name__startswith=f"{session}:"))
        episodes = off_record.checkpoints_of(change, saved)
        spoken = (Q(run__session=session) | learned) & Q(kind=Source.Kind.CONVERSATION)
        sources = own.filter(spoken | Q(episode__in=episodes))
        findings = Finding.objects.filter(source__in=sources).exclude(fact=None)
        refs = {conversation_ref(source) for source in sources.defer("turns").select_related("run")}
        off_record.drop_quotes(change, list(findings.values_list("fact", flat=True)), refs)
        changes = [*saved, *filter(None, findings.values_list("change", flat=True))]
        off_record.note(change, session, during, changes)
        off_record.drop_additions(change, scope_ids, changes)
        off_record.make_private(change, scope_ids, changes)
        off_record.drop_use(change, scope_ids, during)
        # The questions stay, since they count against the reader's cap and it may be answering one.
        Question.objects.filter(source__in=sources).update(state=Question.State.CLOSED, answer=[], source=None)
        runs = Run.objects.filter(pk__in=list(sources.values_list("run", flat=True)))
        sources.delete()
        off_record.drop_checkpoints(change, scope_ids, episodes)
        runs.filter(sources=None).delete()
        for run in runs.filter(finished_at=None):
            settle(run)


def is_withdrawn(agent: Agent, session: str) -> bool:
    session = intake.safe_label(session, _("The session"))
    return OffRecordSession.objects.filter(user=agent.user, session=session).exists()


def repeat(withdrawn: Iterable[tuple[int, str, datetime, datetime, Collection[UUID]]]) -> None:
    """On a restored database, take back the conversations that went off the record after its backup."""
    users = User.objects.in_bulk()
    for user_id, session, start, end, saved in withdrawn:
        if user_id in users and not is_withdrawn(agent := Agent(users[user_id]), session):
            withdraw(agent, session, (start, end), saved)
