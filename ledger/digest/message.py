"""What a digest says."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Greatest
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from flaremo_common.text import strip_markers
from ledger.models import Event, Fact, Reason, Scope, State, Webhook

# Together these stay under the 2,048 bytes that 企业微信 takes, at four bytes a character.
_MAX_LINES, _LINE_CHARS = 5, 70
# What the services read as a mention, a link or a style. Their wide forms read the same to a person.
_WIDE = str.maketrans("<>@[]*~`", "＜＞＠［］＊～｀")


@dataclass(frozen=True)
class Digest:
    project: str
    waiting: int
    new: int
    newest_at: datetime | None
    lines: list[str]
    link: str
    text: str


def waiting_in(scope_id: int) -> QuerySet[Fact]:
    """An organisation's digest has its projects' too. Of one with a digest of its own, only what challenges it."""
    projects = Scope.objects.filter(organisation=scope_id)
    untold = projects.exclude(pk__in=Webhook.objects.filter(is_on=True).values("scope"))
    challenges = Fact.challenges.through.objects.filter(from_fact=OuterRef("pk"), to_fact__scope=scope_id)
    ours = Q(scope=scope_id) | Q(scope__in=untold) | Q(Exists(challenges), scope__in=projects)
    return Fact.objects.filter(ours, state=State.PENDING).exclude(snoozed_until__gt=timezone.now())


def compose(hook: Webhook) -> Digest:
    proposals = waiting_in(hook.scope_id).annotate(since=_waiting_since()).order_by("-since", "pk")
    times = list(proposals.values_list("since", flat=True))
    new = sum(not hook.told_until or made > hook.told_until for made in times)
    project, link = harmless(hook.scope.name), f"{settings.PUBLIC_URL or hook.site}/review?project={hook.scope_id}"
    with translation.override(hook.language):
        lines = list(map(_line, proposals[:_MAX_LINES]))
        heading = ngettext(
            "%(count)s proposal awaits review in %(project)s (new: %(new)s).",
            "%(count)s proposals await review in %(project)s (new: %(new)s).",
            len(times),
        ) % {"count": len(times), "project": project, "new": new}
    text = "\n".join([f"FlareMo: {heading}", *(f"• {line}" for line in lines), link])
    return Digest(project, len(times), new, times[0] if times else None, lines, link, text)


def harmless(text: str) -> str:
    """One short line that mentions nobody, carries no markup and is no link."""
    text = strip_markers(text).translate(_WIDE).replace("://", "：//")
    return text if len(text) <= _LINE_CHARS else f"{text[: _LINE_CHARS - 1]}…"


def _waiting_since() -> Greatest:
    """Merging two projects sends old rules to the inbox, and brings the other project's proposals with it."""
    held = Event.objects.filter(fact=OuterRef("pk"), kind=Event.Kind.PROPOSED).order_by("-at")
    return Greatest("created_at", Subquery(held.values("at")[:1]))


def _line(proposal: Fact) -> str:
    """A request carries its rule's words, which alone would read as a new rule."""
    requests: dict[str, str] = {Reason.FORGET: _("Forget: %(text)s"), Reason.GUARD: _("Guard: %(text)s")}
    return harmless(requests.get(proposal.reason, "%(text)s") % {"text": proposal.content})
