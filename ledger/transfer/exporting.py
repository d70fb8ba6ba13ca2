"""Writes the ledger file: every version, verdict, event and piece of evidence that an actor may read."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from flaremo_common import __version__
from ledger.actions.importing.records import FORMAT, VERSION
from ledger.actors import Actor
from ledger.models import Batch, Dispute, Episode, Event, Evidence, Fact, Scope, Tenure, Withdrawal
from ledger.reads import exceptions
from ledger.reads.withheld import SHOWN_NOTE
from ledger.scopes import access
from ledger.transfer.formats.exported import SCHEMAS

Item = TypeVar("Item")
Row = dict[str, Any]

PAGE = 1000
# JSON lets these stand, but terminals obey some of them and line readers split on others.
_UNSAFE = re.compile("[\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]")
_FACT_COLUMNS = """id scope content key tags level state agent branch batch attributes created_at observed_at seen_count
    valid_from valid_to supersedes superseded_by suspended_by reason snoozed_until decided_at verdict_note erased_at
    fingerprint paths guards origin position was_locked until expires_at side_branch branch_only
    abandoned error_text""".split()  # noqa: SIM905


def ledger_file(actor: Actor, project: Scope | None = None) -> Iterator[bytes]:
    """The file in pieces, from one snapshot of the database. `project` narrows it to that project alone."""
    with snapshot():
        scopes = access.scopes_of(actor).order_by("key", "pk")
        export = _Export(actor, list(scopes.filter(pk=project.pk) if project else scopes))
        header = {"record": "header", "format": FORMAT, "version": VERSION, "release": __version__}
        yield json.dumps(header | {"exported_at": timezone.now().isoformat()}).encode() + b"\n"
        for lines in _pages(chain(export.projects(), export.reports(), export.facts(), export.events())):
            yield _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", "".join(lines)).encode()
        # A reader that doesn't reach this knows that the file was cut short.
        yield b'{"record": "end"}\n'


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query in the block sees the database as it was at the first."""
    outermost = not connection.in_atomic_block
    with transaction.atomic():
        if outermost:
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def _pages(items: Iterable[Item]) -> Iterator[list[Item]]:
    rest = iter(items)
    while page := list(islice(rest, PAGE)):
        yield page


class _Export:
    def __init__(self, actor: Actor, scopes: list[Scope]) -> None:
        self.username = actor.user.username
        self.scopes = scopes
        self.keys = {scope.pk: scope.key for scope in scopes}
        # One's own project beside a team's goes under the team's key, and is marked.
        own = [scope for scope in scopes if scope.owner_id == actor.user.pk and not scope.organisation_id]
        teams = [scope for scope in scopes if scope not in own]
        self.private = {scope.pk: team.key for scope in own for team in teams if team.answers_to(scope.key)}
        self.keys |= self.private
        # Old events name the projects that were merged into these.
        merged = Scope.objects.filter(merged_into__in=scopes).values_list("pk", "merged_into")
        self.keys |= {pk: self.keys[target] for pk, target in merged}

    def projects(self) -> Iterator[str]:
        for scope in self.scopes:
            if not scope.is_global:
                names = {"key": self.keys[scope.pk], "name": scope.name, "aliases": scope.aliases}
                names["organisation"] = self.keys.get(scope.organisation_id or 0, "")
                yield _line("project", names | {"root_commit": scope.root_commit, "private": scope.pk in self.private})

    def reports(self) -> Iterator[str]:
        for row in self._ours(Batch.objects.values("id", "scope", "kind", "label", "created_at")):
            yield _line("batch", row)
        columns = ("id", "scope", "summary", "agent", "branch", "observed_at", "created_at")
        for row in self._ours(Episode.objects.values(*columns)):
            yield _line("episode", row)

    def facts(self) -> Iterator[str]:
        names = {"teammate": F("user__username"), "decided_by_teammate": F("decided_by__username")}
        excepted = exceptions.rules_by_version([scope.pk for scope in self.scopes])
        for page in _pages(self._ours(Fact.objects.values(*_FACT_COLUMNS, **names))):
            ids = [row["id"] for row in page]
            spans = _by_fact(Tenure.objects.order_by("start", "pk").values("fact", "level", "start", "end"), ids)
            evidence = _by_fact(Evidence.objects.values(*(f.name for f in Evidence._meta.concrete_fields)), ids)
            links = Fact.challenges.through.objects.filter(to_fact__scope__in=self.scopes).order_by("to_fact")
            challenges = _by_fact(links.values("to_fact", fact=F("from_fact")), ids)
            rivals = Dispute.objects.filter(rival__scope__in=self.scopes).order_by("rival")
            disputes = _by_fact(rivals.values("fact", "rival"), ids)
            withdrawals = _by_fact(Withdrawal.objects.order_by("start").values("fact", "branch", "start", "end"), ids)
            for row in page:
                row["overrides"] = excepted.get(row["id"], [])
                row["withdrawals"] = withdrawals[row["id"]]
                row |= {name: None for name in names if row[name] == self.username}
                row["fingerprint"] = row["fingerprint"] if row["erased_at"] else None
                row["tenures"], row["evidence"] = spans[row["id"]], evidence[row["id"]]
                row["challenges"] = [link["to_fact"] for link in challenges[row["id"]]]
                row["disputed_by"] = [dispute["rival"] for dispute in disputes[row["id"]]]
                yield _line("fact", row | {"reason": row["reason"] or None})

    def events(self) -> Iterator[str]:
        """The history of facts and checkpoints. Who joined or left a team is not part of the ledger."""
        about = Q(fact__scope__in=self.scopes) | Q(kind=Event.Kind.CHECKPOINT, scope__in=self.keys)
        columns = ("kind", "fact", "change", "at", "agent", "before", "after", "detail")
        rows = Event.objects.filter(about).order_by("pk")
        rows = rows.values(*columns, teammate=F("user__username"), shown_note=SHOWN_NOTE)
        for found in rows.iterator(PAGE):
            row: Row = dict(found)
            row["note"] = row.pop("shown_note")
            row["episode"] = None if row["fact"] else row["detail"].pop("episode", None)
            row["teammate"] = None if row["teammate"] == self.username else row["teammate"]
            yield _line("event", row | {"before": self._standing(row["before"]), "after": self._standing(row["after"])})

    def _ours(self, rows: QuerySet[Any, Any]) -> Iterator[Row]:
        for row in rows.filter(scope__in=self.scopes).order_by("created_at", "id").iterator(PAGE):
            yield row | {"project": self.keys[row["scope"]], "private": row["scope"] in self.private}

    def _standing(self, stored: Row | None) -> Row | None:
        if not stored:
            return None
        row = {name.removesuffix("_id"): value for name, value in stored.items() if value}
        return row | {"project": self.keys.get(row.get("scope", 0), "")}


def _by_fact(rows: QuerySet[Any, Any], ids: list[UUID]) -> dict[UUID, list[Row]]:
    grouped = defaultdict(list)
    for row in rows.filter(fact__in=ids):
        grouped[row["fact"]].append(row)
    return grouped


def _line(tag: str, row: Row) -> str:
    """Each row passes through the schema that will read it, so an export can always be imported."""
    schema = SCHEMAS[tag]
    record = schema.validate_python({name: value for name, value in row.items() if value is not None})
    return f'{{"record":"{tag}",{schema.dump_json(record, exclude_defaults=True).decode()[1:]}\n'
