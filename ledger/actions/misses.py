"""Logs searches that found nothing and corrections that a person made. No fact changes."""

from datetime import timedelta
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.credentials import mask_credentials
from flaremo_common.text import visible
from ledger.actors import Person
from ledger.errors import NotFound
from ledger.language import corrections
from ledger.models import Miss, Usage
from ledger.scopes import access
from ledger.scopes.access import ScopeStack
from ledger.search.recall import Hit, recall

KEPT_FOR = timedelta(days=30)
# Of each kind, for one person in one project.
MAX_KEPT = 200
# The cosine of a paraphrase. A strong hit is not enough: half of all prompts have one.
_CLOSE_COSINE = 0.8


def note_empty_search(stack: ScopeStack, query: str) -> None:
    text = _kept_form(query)
    _count(stack, Miss.Kind.SEARCH, text, _own(stack, Miss.Kind.SEARCH).filter(text__iexact=text).first())


def note_correction(stack: ScopeStack, prompt: str) -> None:
    """It counts as a repeat only if the words nearly match. A fact that is only close is listed for the person."""
    text = _kept_form(prompt)
    if stack.project_unknown or not (point := corrections.point_of(text)):
        return
    hits = recall(stack, point, limit=3, include_inferred=True, episodes=False)
    close = [hit.fact for hit in hits if hit.fact and _is_close(hit, text)]
    repeated = next((fact for fact in close if corrections.differ_in_no_word(fact.content, text)), None)
    earlier = _own(stack, Miss.Kind.CORRECTION).order_by("-last_at")
    same = next((one for one in earlier if corrections.differ_in_no_word(one.text, text)), None)
    fuller = max(text, same.text if same else "", key=lambda wording: len(corrections.point_of(wording)))
    about = {"fact": repeated or next(iter(close), None), "repeats_fact": bool(repeated)}
    _count(stack, Miss.Kind.CORRECTION, fuller, same, **about)


def dismiss(person: Person, scope_id: int, miss_id: int) -> None:
    """Forget one's own search or correction, and its text."""
    if not Miss.objects.filter(pk=miss_id, scope_id=scope_id, user=person.user).delete()[0]:
        raise NotFound(_("This is no longer listed."))


def keep_in_lens(person: Person, fact_id: UUID) -> None:
    """Stop listing a fact as unused."""
    if not Usage.objects.filter(fact=fact_id, fact__scope__in=access.adjudicated_by(person.user)).update(kept=True):
        raise NotFound(_("This is no longer listed."))


def expire() -> None:
    Miss.objects.filter(last_at__lt=timezone.now() - KEPT_FOR).delete()


def _is_close(hit: Hit, correction: str) -> bool:
    return bool(hit.fact and corrections.alike(hit.fact.content, correction)) or (hit.cosine or 0) >= _CLOSE_COSINE


def _kept_form(text: str) -> str:
    return visible(mask_credentials(text))[: limits.CORRECTION_CHARS]


def _own(stack: ScopeStack, kind: Miss.Kind) -> QuerySet[Miss]:
    return Miss.objects.filter(scope=stack.home, user=stack.user, kind=kind)


def _count(stack: ScopeStack, kind: Miss.Kind, text: str, earlier: Miss | None, **about: object) -> None:
    if stack.leaves_no_record:
        return
    own, latest = _own(stack, kind), {"text": text, "last_at": timezone.now(), **about}
    if earlier:
        own.filter(pk=earlier.pk).update(times=F("times") + 1, **latest)
    elif text:
        Miss.objects.create(scope=stack.home, user=stack.user, kind=kind, **latest)
        own.filter(pk__in=own.order_by("-last_at").values("pk")[MAX_KEPT:]).delete()
