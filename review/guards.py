"""What the pages show of guards: their words, those suggested for a rule, a trial, and the calls that they stopped."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language, ngettext
from django.utils.translation import gettext as _

from flaremo_common.guards import patterns, words
from flaremo_common.guards.matching import Call, matches
from ledger.claims import Guard
from ledger.gate.suggestions import suggest
from ledger.models import Fact, Firing, Level, State
from ledger.reads import queries
from review import replies, text
from review.requests import Request

MAX_RULES_READ = 2000
_MAX_GUARDS_IN_A_TOAST = 3


class Trial(NamedTuple):
    """What would happen to a call, and the guard that decides it."""

    outcome: str
    guard: Guard | None = None


def as_text(guard: Guard) -> str:
    return words.describe(guard, get_language() or "")


def as_html(guard: Guard) -> SafeString:
    def code(pattern: str) -> str:
        return format_html("<code><bdi>{}</bdi></code>", text.reveal(pattern))

    return mark_safe(words.describe(guard, get_language() or "", quote=code))


def first_branch(guards: Sequence[Guard]) -> str:
    """A branch on which one of them holds, for a trial to start from."""
    return next((patterns.choices(guard["branch"])[0] for guard in guards if "branch" in guard), "")


def try_call(guards: Sequence[Guard], *, call: str, branch: str, added: str) -> Trial:
    """One word may be a command or a path, so it is tried as both."""
    edits = [(call, added)] if len(call.split()) == 1 else []
    tried = Call(call, edits, branch=lambda folder: branch or None)
    if fired := matches([{"guards": guards}], tried):
        return Trial(fired[0][1]["action"], fired[0][1])
    paused = (guard for guard in guards if matches([{"guards": [guard | {"paused": False}]}], tried))
    return Trial("none", next(paused, None))


def suggested(fact: Fact) -> list[Guard]:
    """For a person's rule in force that has no guards."""
    return _suggest(fact.content) if fact.is_human and fact.state == State.ACTIVE and not fact.guards else []


def rules_in(scope_ids: Sequence[int]) -> QuerySet[Fact]:
    """Locked rules first, then the newest."""
    rules = queries.active(scope_ids).filter(level__in=(Level.LOCKED, Level.CONFIRMED))
    return rules.order_by("-level", "-created_at", "pk")


def firings_in(scope_ids: Sequence[int]) -> QuerySet[Firing]:
    firings = Firing.objects.filter(scope_id__in=scope_ids, rule__scope_id__in=scope_ids)
    return firings.select_related("user", "rule").order_by("-at", "-pk")


def offer(request: Request, facts: Sequence[Fact]) -> None:
    """Call it with the facts that an action may have locked."""
    rules = [fact for fact in facts if fact.level == Level.LOCKED and suggested(fact)]
    if len(rules) == 1 and len(guards := suggested(rules[0])) <= _MAX_GUARDS_IN_A_TOAST:
        sentences = [_("A guard can enforce this rule."), *map(as_text, guards)]
        replies.offer(request, " ".join(sentences), guard=rules[0].pk)
    elif count := len(rules):
        message = ngettext("%(count)s rule could be guarded.", "%(count)s rules could be guarded.", count)
        replies.offer(request, message % {"count": count}, link=reverse("review:guards"))


# The Guards page asks about the same rules again after every action.
_suggest = lru_cache(maxsize=2 * MAX_RULES_READ)(suggest)
