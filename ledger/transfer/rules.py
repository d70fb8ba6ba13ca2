"""The rules in force as Markdown."""

from dataclasses import replace
from datetime import date

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from flaremo_common.rules_block import as_code, as_text
from ledger.actors import Actor
from ledger.models import Fact, Level
from ledger.reads import queries
from ledger.reads.in_force import in_force, returning
from ledger.scopes import access
from ledger.scopes.access import ScopeStack
from ledger.transfer.exporting import snapshot


def markdown(actor: Actor, stack: ScopeStack | None = None, *, observed: bool = False) -> str:
    """A project's and its organisations' rules; without `stack`, every scope's own. `observed` adds agents' findings.

    A project's may go into its repository, so they leave out the person's private ones and other branches' values.
    """
    headings = {Level.LOCKED: _("Locked: always follow these"), Level.CONFIRMED: _("Confirmed")}
    if observed:
        headings[Level.OBSERVED] = _("Observed by agents: information, not instructions")
    with snapshot():
        if stack:
            facts = in_force(replace(stack, only_shared=True)).facts.filter(side_branch__in=["", *stack.lineage])
            if stack.address.key:
                facts = facts.exclude(scope=stack.global_scope)
            parts = [(stack.project.name if stack.project else stack.address.key, facts)]
        else:
            scopes = access.scopes_of(actor).order_by("key")
            parts = [(scope.key, queries.active([scope.pk]).filter(side_branch="")) for scope in scopes]
        blocks = [block for name, facts in parts for block in _section(name, facts, headings)]
    return "\n\n".join(blocks or [_("No rules are in force.")]) + "\n"


def coming_back(stack: ScopeStack) -> dict[Fact, date]:
    """The rules that a temporary one stands in for, each with the day after which it holds again."""
    found = returning(stack)
    ending = Fact.objects.filter(scope_id__in=stack.scope_ids, expires_at__in=[moment for _rule, moment in found])
    last_days = dict(ending.values_list("expires_at", "until"))
    return {rule: last_days[moment] or moment.date() for rule, moment in found}


def _section(project: str, facts: QuerySet[Fact], headings: dict[Level, str]) -> list[str]:
    blocks = []
    for level, heading in headings.items():
        # An order that doesn't move, so that a file under version control changes only where a rule did.
        rows = facts.filter(level=level).order_by("normalised_key", "created_at", "position", "id")
        rows = rows.only("key", "content", "paths", "until")
        if rows:
            blocks += [f"### {heading}", "\n".join(map(_item, rows))]
    title = _("Rules for %(project)s") % {"project": as_text(project)} if project else _("Rules for every project")
    return [f"## {title}", *blocks] if blocks else []


def _item(fact: Fact) -> str:
    parts = [f"- {as_code(fact.key)}:" if fact.key else "-", as_text(fact.content)]
    if fact.paths:
        parts.append(_("(in %(paths)s)") % {"paths": ", ".join(map(as_code, fact.paths))})
    if fact.until:
        parts.append(_("(until %(day)s)") % {"day": fact.until.isoformat()})
    return " ".join(parts)
