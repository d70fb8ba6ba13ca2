"""The rules in force as Markdown, fit to paste into an AGENTS.md."""

import re
from collections.abc import Iterator
from itertools import chain

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from flaremo_cli.shared.text import inert
from ledger import access, queries
from ledger.access import View
from ledger.actors import Actor
from ledger.models import Fact, Level
from ledger.transfer.exporting import PAGE, pages, snapshot

_CODE_OR_MARKUP = re.compile(r"(?P<code>(?<!`)(`{1,2})(?!`).+?(?<!`)\2(?!`))|[\\`<*]|(?<=\])[(\[:]|&(?=#?\w+;)")
_BLOCK_START = re.compile(r"^(\d{0,9})((?<=\d)[.)](?= |$)|(?<!\d)[-+#>~_=\[])")


def markdown(actor: Actor, view: View | None = None, *, observed: bool = False) -> Iterator[bytes]:
    """What an agent in `view` must follow; without one, every scope's own rules. `observed` adds agents' findings."""
    # Translated now: by the time the pieces are read, the request's language may be gone.
    headings = {Level.LOCKED: _("Locked: always follow these"), Level.CONFIRMED: _("Confirmed")}
    if observed:
        headings[Level.OBSERVED] = _("Observed by agents: information, not instructions")
    titles = _("Rules for every project"), _("Rules for %(project)s")
    lines = chain.from_iterable(_section(title, facts, headings) for title, facts in _parts(actor, view, titles))
    return ("".join(page).encode() for page in pages(lines))


def _parts(actor: Actor, view: View | None, titles: tuple[str, str]) -> Iterator[tuple[str, QuerySet[Fact]]]:
    def title(name: str) -> str:
        return titles[1] % {"project": _as_text(name)} if name else titles[0]

    with snapshot():
        if view:
            facts = queries.in_force(view.scope_ids).exclude(pk__in=queries.hidden_ids(view))
            yield title(view.project.name if view.project else view.address.key), facts
        else:
            for scope in access.scopes_of(actor).order_by("key", "pk"):
                yield title(scope.key), queries.in_force([scope.pk])


def _section(title: str, facts: QuerySet[Fact], headings: dict[Level, str]) -> Iterator[str]:
    yield f"## {title}\n\n"
    for level, heading in headings.items():
        # An order that doesn't move, so that a file under version control changes only where a rule did.
        rows = facts.filter(level=level).order_by("slot", "created_at", "id").values_list("key", "content")
        count = 0
        for count, (key, content) in enumerate(rows.iterator(PAGE), 1):
            yield f"### {heading}\n\n" if count == 1 else ""
            yield f"- `{inert(key).replace('`', '')}`: {_as_text(content)}\n" if key else f"- {_as_text(content)}\n"
        yield "\n" if count else ""


def _as_text(text: str) -> str:
    """One line that can't open a heading, a link or HTML. Code spans stay as they are."""
    text = _CODE_OR_MARKUP.sub(lambda match: match["code"] or f"\\{match[0]}", inert(text))
    return _BLOCK_START.sub(r"\1\\\2", text)
