"""What the pages show of guards: their words, those suggested for a rule, a trial, and the calls that they stopped."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language, ngettext
from django.utils.translation import gettext as _

from flaremo_common.guards import kinds, patterns, trial, words
from flaremo_common.guards.changes import FileChange
from flaremo_common.guards.judge import judge
from flaremo_common.text import fingerprint
from ledger.claims import Guard
from ledger.dreaming import offers
from ledger.gate.suggestions import suggest
from ledger.models import HUMAN_LEVELS, Fact, Firing, Level
from ledger.reads import queries
from ledger.reads.pauses import pauses_of
from review import labels, replies, text
from review.requests import Request

MAX_RULES_READ = 2000
_MAX_GUARDS_IN_A_TOAST = 3
_DUTIES = ("run", "also")


class Trial(NamedTuple):
    """What would happen to a call, and the guard that decides it."""

    outcome: str
    guard: Guard | None = None
    # The rule's paths, if only they keep the guard from acting.
    outside: Sequence[str] = ()

    @property
    def sentence(self) -> str:
        if self.outcome != "none" and self.guard and kinds.kind(self.guard) in _DUTIES:
            return _("The agent would have more to do before it finishes.")
        if self.outside:
            return _("It would go ahead, since the rule holds only for %(paths)s.") % {"paths": ", ".join(self.outside)}
        sentence = str(labels.TRIALS[self.outcome])
        # Only the person's machine knows which files there are.
        changes = {*self.guard.get("change", "").split("|")} if self.guard and self.outcome != "none" else set()
        if "modify" in changes and "create" not in changes:
            return sentence + " " + _("That is, if the file exists already.")
        if "create" in changes and "modify" not in changes:
            return sentence + " " + _("That is, if the file is new.")
        return sentence


def as_text(guard: Guard) -> str:
    return words.describe(guard, get_language() or "")


def as_html(guard: Guard) -> SafeString:
    def code(pattern: str) -> str:
        return format_html("<code><bdi>{}</bdi></code>", text.reveal(pattern))

    return mark_safe(words.describe(guard, get_language() or "", quote=code))


def first_branch(guards: Sequence[Guard]) -> str:
    """A branch on which one of them holds, for a trial to start from."""
    return next((patterns.choices(guard["branch"])[0] for guard in guards if "branch" in guard), "")


def try_call(rule: Fact, guards: Sequence[Guard], paths: Sequence[str], *, call: str, branch: str, added: str) -> Trial:
    """What the hooks would make of a line that the person typed, if the rule had these guards and paths."""

    def fired(some: Sequence[Guard], within: Sequence[str] = paths) -> list[Guard]:
        tried = {"guards": list(some), "paths": list(within)}
        name = rule.scope.key.rpartition("/")[2]
        return trial.try_call(tried, call, added=added, branch=branch, project_name=name) or _owed(
            tried, trial.files_meant(call, name), added, branch
        )

    if acting := fired(guards):
        return Trial(acting[0]["action"], acting[0])
    if paths and fired(guards, within=()):
        return Trial("none", outside=paths)
    return Trial("none", next((guard for guard in guards if fired([guard | {"paused": False}])), None))


def _owed(rule: dict[str, Any], paths: Sequence[str], added: str, branch: str) -> list[Guard]:
    """The guards that would send the agent back at the end of a turn in which it changed only this file."""
    changes = [FileChange.between(path, kind, "", added) for path in paths for kind in kinds.CHANGES]
    broken = judge([rule], changes, branch=branch or None, has_run=lambda _guard, _paths: False)
    return [violation.guard for violation in broken if kinds.kind(violation.guard) in _DUTIES]


def suggested(fact: Fact) -> list[Guard]:
    """For a person's rule in force, or a proposed one, that has no guards: a reader's, or else from its wording."""
    return (_readers_offer(fact) or _suggest(fact.content)) if offers.lacks_guards(fact) else []


def load_offers(facts: Iterable[Fact]) -> None:
    """Call it before `suggested` on each of many facts, which then takes no query."""
    facts = list(facts)
    found = offers.guards_for(facts)
    for fact in facts:
        vars(fact)["offered_guards"] = found.get(fact.pk, [])


def _readers_offer(fact: Fact) -> list[Guard]:
    if "offered_guards" not in vars(fact):
        load_offers([fact])
    return vars(fact)["offered_guards"]


def offer_mark(fact: Fact) -> str:
    """A form sends it back, since a reader's offer may arrive while other guards are on the page."""
    offered = _readers_offer(fact) if offers.lacks_guards(fact) else []
    return fingerprint(json.dumps(offered, sort_keys=True)) if offered else ""


def rules_in(scope_ids: Sequence[int]) -> QuerySet[Fact]:
    """Locked rules first, then the newest."""
    rules = queries.active(scope_ids).filter(level__in=HUMAN_LEVELS)
    return rules.order_by("-level", "-created_at", "pk")


def warn_if_paused(request: Request, rule: Fact) -> None:
    if rule.guards and (until := pauses_of(request.user).get(rule.pk)):
        message = _("Paused for your agents until %(until)s.")
        replies.warn(request, message % {"until": f"{timezone.localtime(until):%H:%M}"})


def firings_in(scope_ids: Sequence[int]) -> QuerySet[Firing]:
    firings = Firing.objects.filter(scope_id__in=scope_ids, rule__scope_id__in=scope_ids)
    return firings.select_related("user", "rule").order_by("-at", "-pk")


def offer(request: Request, facts: Sequence[Fact]) -> None:
    """Call it with the facts that an action may have locked."""
    locked = [fact for fact in facts if fact.level == Level.LOCKED]
    load_offers(locked)
    rules = list(filter(suggested, locked))
    if len(rules) == 1 and not offer_mark(rules[0]) and len(guards := suggested(rules[0])) <= _MAX_GUARDS_IN_A_TOAST:
        sentences = [_("A guard can enforce this rule."), *map(as_text, guards)]
        replies.offer(request, " ".join(sentences), guard=rules[0].pk)
    elif count := len(rules):
        message = ngettext("%(count)s rule could be guarded.", "%(count)s rules could be guarded.", count)
        replies.offer(request, message % {"count": count}, link=reverse("review:guards"))


# The Guards page asks about the same rules again after every action.
_suggest = lru_cache(maxsize=2 * MAX_RULES_READ)(suggest)
