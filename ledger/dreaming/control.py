"""What a person can tell Dreaming to do."""

from dataclasses import dataclass
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.actions import opinions
from ledger.actions.ruling import ruling
from ledger.actions.undo import undo
from ledger.actors import Agent, Person
from ledger.dreaming import conf, flags, intake, llm, upkeep
from ledger.dreaming.models import Finding, Flag, ModelDay, ProgramSwitch, Run, Source, Statement
from ledger.dreaming.writing import AUTHOR
from ledger.errors import Forbidden, Invalid, NotFound
from ledger.models import Event, Fact, Scope
from ledger.runtime.background import wake
from ledger.scopes import access

NOTE_CHARS = 100_000


@dataclass(frozen=True)
class Undone:
    reverted: int
    spared: int


def dream_now(user: User, scope: Scope | None = None) -> bool:
    """Read whatever waits or failed, and queue a round of upkeep. False if there is nothing that the person may start.

    The daily caps and a Retry-After still hold.
    """
    now = timezone.now()
    with ruling(Person(user)) as act:
        scope_ids = [pk for pk in act.roles if scope is None or pk == scope.pk]
        runs = Run.objects.filter(Q(user=user) | Q(scope_id__in=act.scope_ids), scope_id__in=scope_ids, undone_at=None)
        sources = Source.objects.filter(run__in=runs, expired_at=None)
        sources.filter(state=Source.State.FAILED).update(state=Source.State.WAITING, attempts=0)
        waiting = sources.filter(state=Source.State.WAITING)
        waiting.filter(not_before__gt=now).update(not_before=now)
        reading = Run.objects.filter(pk__in=waiting.values("run")).update(finished_at=None, read_after=now)
    ModelDay.objects.filter(paused_until__gt=now).exclude(problem="rate_limited").update(paused_until=None)
    scopes = access.adjudicated_by(user).filter(pk__in=scope_ids)
    tidied = list(scopes if scope else scopes.filter(Exists(Fact.objects.filter(scope=OuterRef("pk")))))
    upkeep.schedule(tidied)
    wake("ledger.dreaming.tasks.dream")
    return bool(reading or tidied)


def use_program(user: User, name: str) -> None:
    """Have an installed agent read everyone's conversations. An empty name turns it off."""
    if not user.is_superuser:
        raise Forbidden(_("Only this server's admin can do that."))
    if conf.is_model_set():
        raise Invalid(_("The server's FLAREMO_LLM variables choose the model, so it can't be changed here."))
    if not name:
        ProgramSwitch.objects.all().delete()
    elif name in llm.on_offer():
        ProgramSwitch.objects.update_or_create(pk=1, defaults={"program": name})
    else:
        raise Invalid(_("That program is not installed on this server."))
    # What held up the last model says nothing about this one.
    ModelDay.objects.update(paused_until=None, failures_in_a_row=0)
    held_up = Source.objects.filter(state=Source.State.WAITING).exclude(problem__in=("", "crashed"))
    held_up.update(problem="", not_before=timezone.now())
    wake("ledger.dreaming.tasks.dream")


def undo_run(user: User, run: Run) -> Undone:
    """Take back all that a run did, and stop it if it is still going. What has changed since is spared."""
    person = Person(user)
    with ruling(person) as act:
        act.check(run.scope_id)
        if not Run.objects.filter(pk=run.pk, undone_at=None).update(
            undone_at=act.change.now, finished_at=act.change.now
        ):
            return Undone(0, 0)
        unread = run.sources.filter(state__in=(Source.State.WAITING, Source.State.FAILED))
        unread.update(state=Source.State.CANCELLED, version=F("version") + 1)
        changes = {change for change in run.findings.values_list("change", flat=True) if change}
        done = undo(person, changes, spare=True, keep=_vouched_for(run, changes))
        opinions.take_back(act, changes)
        # The next seed starts from where the one before this left off.
        Statement.objects.filter(added_by=run).delete()
        Statement.objects.filter(removed_by=run).update(removed_by=None)
        flags.dismiss(person, run.flags.filter(dismissed_at=None))
    return Undone(len(done.facts), len(done.skipped))


def _vouched_for(run: Run, changes: set[UUID]) -> set[UUID]:
    """The facts that a run made and that have since been stated elsewhere. The same text, sent again, doesn't count."""
    others = Run.objects.filter(scope=run.scope_id, created_at__gte=run.created_at)
    same_text = run.sources.filter(chars=OuterRef("source__chars"), turns=OuterRef("source__turns"))
    echoes = Finding.objects.filter(Q(Exists(same_text), run__user=run.user_id) | Q(run__undone_at__isnull=False))
    changes = changes | {change for change in echoes.filter(run__in=others).values_list("change", flat=True) if change}
    again = Event.objects.filter(fact=OuterRef("fact"), kind=Event.Kind.SEEN_AGAIN).exclude(change__in=changes)
    made = run.findings.filter(Exists(again), outcome__in=(Finding.Outcome.ADDED, Finding.Outcome.PROPOSED))
    return set(made.values_list("fact", flat=True))


def add_note(user: User, scope: Scope, text: str) -> Run:
    """Queue pasted text. Dreaming picks facts out of it as an agent would, so none arrives as the person's own rule."""
    if not access.scopes_of(Person(user)).filter(pk=scope.pk).exists():
        raise NotFound(_("There is no such project."))
    if not text.strip():
        raise Invalid(_("%(what)s is empty.") % {"what": _("The note")})
    if len(text) > NOTE_CHARS:
        message = _("%(what)s has %(size)s characters; the limit is %(limit)s.")
        raise Invalid(message % {"what": _("The note"), "size": f"{len(text):,}", "limit": f"{NOTE_CHARS:,}"})
    agent = Agent(user, AUTHOR, None if scope.is_global else frozenset([scope.pk]))
    return intake.add_note(agent, access.ProjectRef(scope.key), text).run


def dismiss_flag(user: User, flag: Flag) -> None:
    """Both facts are true. The pair is never flagged again."""
    with ruling(Person(user)) as act:
        act.check(flag.run.scope_id)
        flags.dismiss(Person(user), [flag])
