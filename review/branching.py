"""What pages say about branches."""

from collections.abc import Collection

from django.db.models import Count
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from ledger.actions.branches import Fate, Merged
from ledger.dreaming.models import Source
from ledger.models import Episode, Fact, State
from ledger.scopes.access import ScopeStack
from review import replies

_USUAL_DEFAULTS = ("main", "master")
# A toast may have to travel in a cookie.
_QUOTED = 2
_NOT_MERGED = {
    Fate.PROPOSED: gettext_lazy("Sent to the inbox (%(count)s): %(facts)s."),
    Fate.OUTDATED: gettext_lazy("Filed as history, since the project has a newer value (%(count)s): %(facts)s."),
    Fate.REFUSED: gettext_lazy("Refused and archived (%(count)s): %(facts)s."),
    Fate.LEFT: gettext_lazy("Left on the branch, since the project can't take them now (%(count)s): %(facts)s."),
}


def default_branch(stack: ScopeStack, side_branches: Collection[str]) -> str:
    """The name under which agents have written outside any side branch. Empty for a folder that git doesn't track."""
    ids = [scope.pk for scope in stack.own_projects]
    read = Source.objects.filter(run__scope__in=ids, side_branch="").exclude(branch="")
    written = Fact.objects.filter(scope__in=ids, state=State.ACTIVE, side_branch="").exclude(branch="")
    for rows in (read.exclude(branch__in=side_branches), written.exclude(branch__in=side_branches)):
        # A merged branch's name stays on its facts.
        names = [name for name, _count in rows.values_list("branch").annotate(n=Count("pk")).order_by("-n", "branch")]
        if names:
            return next((name for name in names if name in _USUAL_DEFAULTS), names[0])
    return _USUAL_DEFAULTS[0] if Episode.objects.filter(scope__in=ids).exclude(branch="").exists() else ""


def describe(merged: Merged) -> str:
    count = len(merged.facts[Fate.MERGED])
    sentences = [ngettext("Merged %(count)s change.", "Merged %(count)s changes.", count) % {"count": count}]
    for fate, sentence in _NOT_MERGED.items():
        if facts := merged.facts[fate]:
            quotes = [_("“%(text)s”") % {"text": replies.quote(fact)} for fact in facts[:_QUOTED]]
            listed = ", ".join(quotes) + (", …" if len(facts) > _QUOTED else "")
            sentences.append(sentence % {"count": len(facts), "facts": listed})
    return " ".join(sentences)
