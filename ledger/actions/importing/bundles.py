"""A person's import: one transaction that adds what the ledger lacks. No token can reach it."""

from collections import Counter, defaultdict
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from flaremo_common.project_key import is_organisation_key
from flaremo_common.text import visible
from ledger.actions import organisations, projects
from ledger.actions.importing import merging, near_misses, tidying
from ledger.actions.importing.identity import Identities, identify
from ledger.actions.importing.records import BatchRecord, EpisodeRecord, FactRecord, ImportBundle, ProjectRecord
from ledger.actions.importing.report import BadFile, Progress, Report, quotable
from ledger.actions.importing.storing import Store
from ledger.actions.ruling import Ruling, ruling
from ledger.actors import Person
from ledger.models import LIVE_STATES, Event, Fact, Scope
from ledger.reads import exceptions
from ledger.scopes import access
from ledger.scopes.access import ProjectRef
from ledger.vocabulary import ADJUDICATORS, Level, Role, State


def run(
    person: Person, bundle: ImportBundle, *, preview: bool = False, progress: Progress = lambda _done: None
) -> Report:
    """Import all of `bundle` or none; `bundle` is modified. A preview gives the same report and keeps nothing."""
    with transaction.atomic():
        with ruling(person) as act:
            near_misses.refuse(person, bundle)
            scopes = _open_scopes(act, bundle)
            tidying.tidy(bundle, act.change.now)
            ids = _merge(act, bundle, scopes)
            store = Store(act, bundle, scopes, ids)
            _check_rights(act, bundle, scopes)
            _count(bundle)
            if not preview:
                store.write(progress)
                for scope_id in {scopes[row.project].pk for row in _rows(bundle)}:
                    act.change.log(scope_id, Event.Kind.IMPORTED, detail={"format": bundle.report.format})
        transaction.set_rollback(preview)
    return bundle.report


def _rows(bundle: ImportBundle) -> list[FactRecord | EpisodeRecord | BatchRecord]:
    return [*bundle.facts, *bundle.episodes, *bundle.batches]


def _open_scopes(act: Ruling, bundle: ImportBundle) -> dict[str, Scope]:
    """The scope for each key in the file, new if need be. Rows take its own spelling of the key."""
    scopes: dict[str, Scope] = {}
    known = set(act.roles)
    keys = dict.fromkeys([*(one.key for one in bundle.projects), *(row.project for row in _rows(bundle))])
    # The exporter had kept these out of any organisation, so they don't join one here either.
    apart = {one.key for one in bundle.projects} - {one.key for one in bundle.projects if one.organisation}
    for key in sorted(keys, key=lambda key: not is_organisation_key(key)):
        if is_organisation_key(key):
            scope = organisations.create(Person(act.change.actor.user, act.change.from_shell), key)
        elif key in apart and projects.is_free(act.change.actor, key):
            scope = projects.start_own(act, key)
        else:
            scope = projects.enter(act.change, ProjectRef(key)).home
        if scope.pk not in act.roles:
            act.roles[scope.pk] = scope.memberships.get(user=act.change.actor.user).role
        scopes[key] = scopes.setdefault(scope.key, scope)
    for record in sorted(bundle.projects, key=lambda record: not record.private):
        scope = scopes[record.key]
        if act.roles[scope.pk] == Role.OWNER and not scope.is_global:
            _describe(act, scope, record, is_new=scope.pk not in known)
    for row in _rows(bundle):
        scope = scopes[row.project]
        row.project = scope.key
        if row.private and (act.roles[scope.pk] != Role.OWNER or scope.organisation_id):  # The team must not get it.
            row.project = _("%(project)s (your own)") % {"project": scope.key}
            scopes[row.project] = scopes.get(row.project) or projects.own_twin(act, scope)
    return scopes


def _describe(act: Ruling, scope: Scope, record: ProjectRecord, *, is_new: bool) -> None:
    aliases = dict.fromkeys(map(access.clean_project_key, record.aliases if scope.is_project else ()))
    scope.aliases += [alias for alias in aliases if projects.is_free(act.change.actor, alias)]
    scope.root_commit = scope.root_commit or record.root_commit
    if is_new:
        scope.name = visible(record.name) or scope.name
    scope.save(update_fields=["name", "aliases", "root_commit"])


def _merge(act: Ruling, bundle: ImportBundle, scopes: dict[str, Scope]) -> Identities:
    """Leave only new facts in the bundle, ready to store."""
    ids = identify("ledger_fact", "fingerprint", {fact.id: fact.fingerprint for fact in bundle.facts}, act.roles)
    _remark_on_retired(bundle, ids.known)
    by_project = defaultdict(list)
    for fact in bundle.facts:
        by_project[fact.project].append(fact)
    erased = []
    for key, records in by_project.items():
        merger = merging.Merger(act, scopes[key], bundle, ids)
        if new := next((record for record in records if record.id not in ids.known), None):
            _check_right(act, scopes[key], new.line)
        merger.merge(records)
        erased += merger.erased
    bundle.report.known = sum(fact.id in ids.known for fact in bundle.facts)
    bundle.facts = [fact for fact in bundle.facts if fact.id not in ids.known and fact.id not in bundle.gaps]
    tidying.close_chains(bundle, set(ids.known))
    merging.scrub(bundle, erased)
    _refuse_ungranted_exceptions(act, bundle, ids)
    return ids


def _refuse_ungranted_exceptions(act: Ruling, bundle: ImportBundle, ids: Identities) -> None:
    rules = {ids.known[pk]: fact for fact in bundle.facts for pk in fact.overrides if pk in ids.known}
    for pk in exceptions.beyond(act.change.actor.user, rules):
        message = _("Only the organisation's owner and maintainers can grant an exception to its rule.")
        raise BadFile(rules[pk].line, message)


def _remark_on_retired(bundle: ImportBundle, known: dict[UUID, UUID]) -> None:
    expected = {known[fact.id]: fact for fact in bundle.facts if fact.id in known and fact.state == State.ACTIVE}
    retired = Fact.objects.filter(pk__in=expected).exclude(state=State.ACTIVE)
    for line in sorted(expected[pk].line for pk in retired.values_list("pk", flat=True)):
        bundle.report.remark("retired", line)


def _check_rights(act: Ruling, bundle: ImportBundle, scopes: dict[str, Scope]) -> None:
    for row in _rows(bundle):
        _check_right(act, scopes[row.project], row.line)


def _check_right(act: Ruling, scope: Scope, line: int) -> None:
    if act.roles[scope.pk] not in ADJUDICATORS:
        message = _("Only the owner and maintainers of %(project)s can import into it.")
        raise BadFile(line, message % {"project": quotable(scope.key)})


def _count(bundle: ImportBundle) -> None:
    report = bundle.report
    levels = Counter(fact.level for fact in bundle.facts if fact.state in LIVE_STATES)
    report.locked, report.confirmed = levels[Level.LOCKED], levels[Level.CONFIRMED]
    report.observed, report.pending = levels[Level.OBSERVED], levels[Level.INFERRED]
    report.history = len(bundle.facts) - levels.total()
    report.episodes = len(bundle.episodes)
    report.projects = dict(sorted(Counter(fact.project for fact in bundle.facts).items()))
