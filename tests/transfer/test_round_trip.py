import contextlib
import json
import random
from pathlib import Path

import pytest
from django.db import transaction

from ledger.actions import agent, erasure, person, projects, undo, verdicts
from ledger.actions.importing.records import FactRecord
from ledger.claims import Citation, Claim
from ledger.errors import Invalid, LedgerError
from ledger.models import Batch, Episode, Event, Evidence, Fact, RuleException, Tenure
from ledger.reads import queries
from ledger.scopes.access import ProjectRef
from ledger.transfer import integrity
from ledger.transfer.formats import files
from tests.support.ledger import PROJECT, Account
from tests.transfer.helpers import dump, facts_of, history, in_force, lines, load, remarks

KEYS = ["db.engine", "部署.方式", "port", "", ""]
PROJECTS = [PROJECT, "项目甲", ""]


def live_a_while(account, seed, steps=70):
    """A ledger that has seen every kind of action, in a random order."""
    chance = random.Random(seed)

    def some(**filters):
        ids = list(facts_of(account).filter(**filters).order_by("created_at").values_list("pk", flat=True))
        return chance.sample(ids, min(len(ids), 1))

    def claim():
        return (
            f"Setting {chance.randrange(25)} is 值\u2028{chance.randrange(2)}",
            chance.choice(KEYS),
            chance.choice(PROJECTS),
        )

    actions = [
        *[lambda: account.remembers(*claim(), tags=("t",), evidence=(Citation("file", "a.py:1", " x = 1"),))] * 5,
        lambda: account.remembers(*claim(), guess=True),
        lambda: account.confirms(*claim(), lock=chance.random() < 0.5),
        lambda: agent.checkpoint(account.agent, ProjectRef(PROJECT), "Moved the queue", [Claim(*claim()[:2])]),
        lambda: [agent.forget(account.agent, ProjectRef(), reference=pk.hex) for pk in some(state="active")],
        lambda: person.lock(account.person, some(state="active")),
        lambda: person.unlock(account.person, some(level="locked")),
        lambda: person.delete(account.person, some(state="active"), note="不对"),
        lambda: person.restore(account.person, some(), replace_holder=True),
        lambda: verdicts.reject(account.person, some(state="pending"), note="No"),
        lambda: [account.accepts(Fact(pk), project_only=chance.random() < 0.5) for pk in some(state="pending")],
        lambda: undo.undo(account.person, [Event.objects.latest("pk").change]),
        lambda: erasure.erase(account.person, some(state="deleted")),
    ]
    account.locks("Answer in Chinese", project="")
    for _ in range(steps):
        with contextlib.suppress(LedgerError):
            chance.choice(actions)()
    assert integrity.breaches() == []


def answers(account, moments):
    def versions(key, project):
        found = queries.key_history(account.view(project), key)
        return [
            (f.content, f.state, f.level, f.agent, f.valid_from, f.valid_to, [e.excerpt for e in f.evidence.all()])
            for f in found
        ]

    return {
        project: (
            account.lens(project),
            [versions(key, project) for key in KEYS[:3]],
            [in_force(account, moment, project) for moment in moments],
        )
        for project in PROJECTS
    }


def moments_of_change():
    return sorted(set(Tenure.objects.values_list("start", flat=True)))[::3]


@pytest.mark.parametrize("seed", range(2))
def test_an_empty_server_gives_the_same_answers_and_the_same_export(db, seed):
    with transaction.atomic():
        source = Account()
        live_a_while(source, seed)
        moments, data = moments_of_change(), dump(source)
        expected = answers(source, moments)
        transaction.set_rollback(True)
    target = Account()

    load(target, data)

    assert answers(target, moments) == expected
    assert dump(target).splitlines()[1:] == data.splitlines()[1:]


@pytest.mark.parametrize("seed", range(2, 4))
def test_another_account_on_the_same_server_gets_the_same_answers_and_twice_adds_nothing(account, seed):
    live_a_while(account, seed)
    moments, data, other = moments_of_change(), dump(account), Account()
    expected = answers(account, moments)

    load(other, data)

    assert answers(other, moments) == expected
    counts = [model.objects.count() for model in (Fact, Episode, Evidence, Event)]
    for importer, again in ((other, data), (account, data), (account, dump(other))):
        assert load(importer, again).added == 0
    assert [model.objects.count() for model in (Fact, Episode, Evidence, Event)] == counts
    assert answers(account, moments) == expected


def test_merging_two_busy_ledgers_keeps_every_rule_or_asks_about_it(account):
    other = Account()
    live_a_while(account, 4, steps=50)
    live_a_while(other, 5, steps=50)
    locked = list(facts_of(account).filter(level="locked", state="active").values_list("pk", flat=True))

    report = load(account, dump(other))

    assert report.added
    assert facts_of(account).filter(pk__in=locked, state="active", level="locked").count() == len(locked)
    for moment in moments_of_change():
        held = (
            queries.active([account.scope().pk], moment)
            .exclude(normalised_key="")
            .values_list("normalised_key", flat=True)
        )
        assert len(held) == len(set(held))


def test_a_rule_from_another_ledger_waits_in_the_inbox_if_its_key_is_held(account):
    other = Account()
    other.locks("We use MySQL", "db.engine")
    rule = account.locks("We use Postgres", "db.engine")

    report = load(account, dump(other))

    proposal = facts_of(account).get(state="pending")
    assert list(remarks(report)) == ["conflict"]
    assert account.card(proposal).retires == [rule]


def test_a_later_export_of_the_same_ledger_carries_its_corrections_over(account):
    other = Account()
    other.locks("We use MySQL", "db.engine")
    load(account, dump(other))
    corrected = other.locks("We use Postgres", "db.engine")

    load(account, dump(other))

    assert history(account, "db.engine") == [("We use MySQL", "superseded"), ("We use Postgres", "active")]
    assert in_force(account, corrected.valid_from) == [("We use Postgres", "locked")]


def test_a_correction_without_a_key_is_carried_over_too(account):
    other = Account()
    rule = other.locks("Ship on Mondays")
    load(account, dump(other))
    person.revise(other.person, rule.pk, content="Ship on Tuesdays")

    load(account, dump(other))

    assert in_force(account) == [("Ship on Tuesdays", "locked")]


def test_rejections_and_erasures_still_bind_agents(account):
    verdicts.reject(account.person, [account.remembers("The cache is optional", guess=True).fact.pk], note="It is not")
    erasure.erase(account.person, [account.confirms("Dana lives on Elm Street").pk])
    data, other = dump(account), Account()

    load(other, data)

    assert b"Elm" not in data
    assert "It is not" in other.remembers("The cache is optional").message
    assert other.remembers("Dana lives on Elm Street").reason == "rejected_before"


def test_an_old_export_does_not_bring_erased_text_back(account):
    secret, other = "Dana lives on Elm Street", Account()
    agent.checkpoint(
        other.agent, ProjectRef(PROJECT), f"Learned that {secret}", [Claim(secret), Claim("Ports are odd")]
    )
    erasure.erase(account.person, [account.confirms(secret).pk])

    report = load(account, dump(other))

    assert (report.added, report.episodes, list(remarks(report))) == (1, 1, ["erased"])
    assert b"Elm" not in dump(account)


def test_a_merged_and_renamed_project_keeps_its_name_its_old_key_and_its_history(account):
    account.locks("Ship on Tuesdays", "ship", project="/srv/old")
    projects.merge(account.person, account.scope("/srv/old"), account.scope())
    projects.rename(account.person, account.scope(), "The shop")
    other = Account()

    load(other, dump(account))

    assert other.view("/srv/old").project.name == "The shop"
    assert other.lens("/srv/old") == account.lens()
    assert facts_of(other).get().events.get().after["scope_id"] == other.scope().pk


def test_a_file_cannot_link_to_a_strangers_fact_or_run_in_a_circle(account):
    stranger = Account().locks("Their rule")
    ids = [f"00000000-0000-4000-8000-00000000000{number}" for number in range(3)]
    links = zip(ids, [ids[1], ids[0], str(stranger.pk)], strict=True)
    common = {"record": "fact", "level": "confirmed", "state": "superseded", "overrides": [str(stranger.pk)]}

    load(account, lines(*(common | {"id": pk, "content": pk, "superseded_by": to} for pk, to in links)))

    assert not stranger.predecessors.exists()
    assert sorted(fact.state for fact in facts_of(account)) == ["archived", "archived", "superseded"]
    assert not RuleException.objects.exists()


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda rows: rows.pop(), "incomplete"),
        (lambda rows: rows[0].update(version=2), "Line 1: .*Upgrade FlareMo"),
        (lambda rows: rows[2].update(level="boss"), "Line 3: level"),
        (lambda rows: rows[2].update(state="pending"), "Line 3: .*both pending and locked"),
        (lambda rows: rows[2].update(created_at="yesterday"), "Line 3: created_at"),
    ],
)
def test_a_damaged_or_newer_export_is_refused(account, damage, complaint):
    account.locks("We use Postgres")
    rows = [json.loads(line) for line in dump(account).splitlines()]
    damage(rows)

    with pytest.raises(Invalid, match=complaint):
        files.read(lines(*rows))


def test_the_format_has_a_place_for_every_column_of_a_fact():
    derived = {"scope", "user", "decided_by", "weight", "normalised_key"}
    # A file can't make a proposal one that a reader may release.
    derived |= {"holds", "held_on_branch"}

    assert {field.name for field in Fact._meta.concrete_fields} - derived <= set(FactRecord.__slots__)


def test_proposals_that_arrived_together_are_still_reviewed_together(account):
    batch, other = Batch.objects.create(scope=account.scope(), kind="seed", label="README.md"), Account()
    claims = agent.check_claims([Claim("Maybe Redis", guess=True), Claim("Perhaps Kafka", guess=True)])
    agent.ingest(account.agent, ProjectRef(PROJECT), claims, batch=batch)

    load(other, dump(account))

    assert Batch.objects.get(scope=other.scope(), label="README.md").facts.filter(state="pending").count() == 2


def test_a_version_1_file_still_opens(account):
    load(account, (Path(__file__).parent / "fixtures" / "ledger-v1.jsonl").read_bytes())

    assert history(account, "db.engine") == [
        ("The database is MySQL 8", "superseded"),
        ("The database is PostgreSQL 18", "active"),
        ("The database is SQLite", "rejected"),
    ]
    assert ("测试库每晚重建", "observed") in in_force(account)
    assert Episode.objects.get(scope=account.scope()).citations.get().fact.content == "测试库每晚重建"


def test_a_ledger_file_from_0_2_keeps_its_exceptions(account):
    load(account, (Path(__file__).parent / "fixtures" / "ledger-v1-exceptions.jsonl").read_bytes())

    assert ("Use pnpm", "confirmed") in in_force(account)
    assert ("Use npm", "locked") not in in_force(account)
    assert ("Use npm", "locked") in in_force(account, project="example.com/acme/wiki")
