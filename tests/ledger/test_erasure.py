"""After an erasure no table holds the text, and rows that have nothing to do with it are as they were."""

from contextlib import suppress

import pytest
from django.db import connection, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from ledger.actions import agent, erasure, person, restoring, verdicts
from ledger.claims import Citation, Claim
from ledger.delivery import lens, usage
from ledger.dreaming import intake
from ledger.dreaming.extract.base import Turn
from ledger.dreaming.models import Source
from ledger.errors import Stale
from ledger.models import Episode, Fact
from ledger.reads import versions
from ledger.scopes.access import ProjectRef
from ledger.transfer import integrity
from tests.support.ledger import PROJECT, Account
from tests.transfer.helpers import dump, load
from tests.web.support import Visitor, words

OTHER = "example.com/acme/other"
TEXTS = ["Dana lives at Quincy Road nine", "达娜住在昆西路九号楼的顶层", "Use Quincy", "The (quincy) rate is 5% [net]"]
TELLTALES = ["uincy", "昆西"]


def rows():
    """Every row of every table, as text."""
    with connection.cursor() as cursor:
        found = set()
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT %s || to_jsonb(t)::text FROM {table} t", [table])
            found.update(row for (row,) in cursor.fetchall())
    return found


def checkpoint(account, summary, *items, project=PROJECT):
    return agent.checkpoint(account.agent, ProjectRef.of(project), summary, [Claim(item) for item in items])


SPREADERS = {
    "confirm": lambda account, fact: person.confirm(account.person, [fact.pk]),
    "tag": lambda account, fact: person.revise(account.person, fact.pk, tags=["moved"]),
    "move": lambda account, fact: person.move(account.person, [fact.pk], account.scope("example.com/acme/new")),
    "lens": lambda account, fact: usage.note_lens(account.view(), "a", lens.for_hook(account.view())),
    "report": lambda account, fact: checkpoint(account, f"Found out:\n- {fact.content.upper()}\n- More", fact.content),
    "talk": lambda account, fact: intake.add_conversation(
        account.agent, ProjectRef.of(PROJECT), [Turn("user", f"I told you. {fact.content}. Got it?")]
    ),
    "cite": lambda account, fact: account.remembers("Mail is slow", evidence=(Citation(excerpt=f"{fact.content}!"),)),
    "reason": lambda account, fact: verdicts.reject(
        account.person, [account.remembers("Perhaps tabs", guess=True).fact.pk], note=f"No: {fact.content}"
    ),
}


@settings(
    max_examples=20, phases=[Phase.generate], deadline=None, suppress_health_check=list(HealthCheck), derandomize=True
)
@given(text=st.sampled_from(TEXTS), ways=st.lists(st.sampled_from(list(SPREADERS)), unique=True))
def test_no_table_holds_the_text_and_every_other_row_is_unchanged(db, text, ways):
    with transaction.atomic():
        account = Account()
        checkpoint(account, "Renamed the queue", "Builds take a minute")
        checkpoint(account, "Logs rotate daily", "The port is 80", project=OTHER)
        fact = account.remembers(text).fact
        for way in ways:
            with suppress(Stale):  # One of the texts is held as an order, and a proposal takes no tag.
                SPREADERS[way](account, fact)
            fact = versions.latest_of(Fact.objects.get(pk=fact.pk))
        before = rows()

        previewed = erasure.preview(account.person, [fact.pk])
        assert rows() == before
        ticked = erasure.Choices(in_force=[copy.pk for copy in previewed.spared], shown=previewed.shown)
        erased = erasure.erase(account.person, [fact.pk], ticked)

        after = rows()
        assert {*previewed.facts, *previewed.spared} == set(erased.facts)
        listed = {*previewed.checkpoints, *previewed.cuts, *previewed.cuts_with_spared}
        assert {cut for cut in erased.cuts if cut.kind != "evidence"} <= listed
        assert not [row for row in after if any(mark in row.lower() for mark in TELLTALES)]
        own = [
            *TELLTALES,
            *(str(copy.pk) for copy in erased.facts),
            *(str(cut.pk) for cut in erased.cuts if cut.kind == "episode"),
        ]
        counters = ("ledger_scope", "ledger_tally")
        changed = [row for row in before - after if not row.startswith(counters)]
        assert not [row for row in changed if not any(mark in row.lower() for mark in own)]
        transaction.set_rollback(True)


@pytest.mark.parametrize("project", [PROJECT, OTHER])
def test_no_longer_word_is_cut(account, project):
    fact = account.confirms("Use Redis")
    episode = checkpoint(account, "Kept the licence because Redistribution is allowed", project=project).episode

    erasure.erase(account.person, [fact.pk], erasure.Choices(everywhere=True))

    assert Episode.objects.get(pk=episode.pk).summary == episode.summary


def test_a_fact_joined_from_a_checkpoints_bullets_goes_from_the_checkpoint(account):
    episode = checkpoint(account, "Shipped the importer.\nOn call:\n- Dana\n- Evan Quincy\nTests pass.").episode
    citation = Citation("episode", str(episode.pk), episode.summary, episode=episode)
    fact = account.remembers("On call: Dana; Evan Quincy", evidence=(citation,)).fact

    page = Visitor(account).read("/memory/erase", ids=fact.pk)
    erasure.erase(account.person, [fact.pk])

    assert "Shipped the importer. [erased]: - [erased] - [erased] Tests pass." in page
    assert not [row for row in rows() if "Quincy" in row or "Dana" in row]


def test_another_projects_mention_is_shown_and_cut_only_on_request(account):
    web, facts = Visitor(account), [account.confirms(text) for text in TEXTS[:2]]
    episodes = [checkpoint(account, f"Heard that {fact.content}", project=OTHER).episode for fact in facts]

    assert "Heard that [erased]" in words(web.get("/memory/erase", {"ids": facts[0].pk}))
    web.post("/memory/erase", {"ids": facts[0].pk})
    web.post("/memory/erase", {"ids": facts[1].pk, "everywhere": "on"})

    assert [Episode.objects.get(pk=one.pk).summary for one in episodes] == [episodes[0].summary, "Heard that [erased]"]


def moved_rule(account):
    """A locked rule in another project, and the copy that its move left behind."""
    leftover = account.locks(TEXTS[0])
    return person.move(account.person, [leftover.pk], account.scope(OTHER)).facts[0], leftover


@pytest.mark.parametrize("is_ticked", [False, True])
def test_a_copy_in_force_goes_only_if_it_is_ticked(account, is_ticked):
    rule, leftover = moved_rule(account)

    reply = Visitor(account).post("/memory/erase", {"ids": leftover.pk, "in_force": [rule.pk] * is_ticked})

    assert Fact.objects.get(pk=leftover.pk).erased_at
    assert account.in_force(OTHER) == ([] if is_ticked else [TEXTS[0]])
    assert reply["Location"] == "/memory"


def test_a_rule_whose_old_copy_was_erased_can_still_be_restated_and_exported(account):
    first = account.locks(TEXTS[0])
    person.revise(account.person, first.pk, tags=["home"])
    erasure.erase(account.person, [first.pk])

    load(other := Account(), dump(account))

    assert account.remembers(TEXTS[0]).outcome == "duplicate"
    assert other.in_force() == [TEXTS[0]]


def test_a_rejected_copy_is_erased_without_the_rule_in_force(account):
    proposal = account.remembers(TEXTS[0], guess=True).fact
    verdicts.reject(account.person, [proposal.pk])
    account.locks(TEXTS[0], "home")

    erasure.erase(account.person, [proposal.pk])

    assert account.in_force() == [TEXTS[0]]


@pytest.mark.parametrize("where", ["pages", "admin"])
def test_the_preview_lists_every_fact_that_goes(db, where):
    account = Account(is_staff=True, is_superuser=True)
    rule, _ = moved_rule(account)
    rule = person.revise(account.person, rule.pk, tags=["home"]).facts[0]
    web = Visitor(account)

    if where == "admin":
        page = web.post("/admin/ledger/fact/", {"action": "erase", "_selected_action": rule.pk})
    else:
        page = web.get("/memory/erase", {"ids": rule.pk})

    assert words(page).count(TEXTS[0]) == len(erasure.erase(account.person, [rule.pk]).facts) == 3


def test_nothing_is_erased_if_more_would_go_than_was_shown(account):
    rule, leftover = moved_rule(account)
    shown = erasure.preview(account.person, [leftover.pk]).shown
    person.revise(account.person, rule.pk, tags=["home"])

    with pytest.raises(Stale):
        erasure.erase(account.person, [leftover.pk], erasure.Choices(shown=shown))

    assert not Fact.objects.exclude(erased_at=None).exists()


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("The staging host is quincy-nine", "The staging host is `quincy-nine`."),
        ("The staging host is `quincy-nine`!", "The **staging** host is “quincy-nine”, for now."),
        ("Deploys go through the quincy gateway", "Found that deploys went through a quincy gateway."),
        ("预发环境的主机在昆西路机房", "预发环境主机位于昆西路机房。"),
        ("Quincy is on leave until June", "Quincy is on leave until June. Until June, Quincy is away on leave."),
    ],
)
def test_a_cited_checkpoint_loses_the_text_in_its_own_wording(account, text, wording):
    [item] = checkpoint(account, f"Renamed the queue.\n{wording}\nTests pass.", text).items

    [shown] = erasure.preview(account.person, [item.fact.pk]).checkpoints
    erasure.erase(account.person, [item.fact.pk])

    assert not [row for row in rows() if any(mark in row.lower() for mark in TELLTALES)]
    assert Episode.objects.get().summary == shown.left
    assert shown.left.startswith("Renamed the queue.")


def test_a_cited_checkpoint_can_be_erased_whole(account):
    done = checkpoint(account, "She moved to Quincy in May", "Dana has a new address", "Builds take a minute")
    web, fact = Visitor(account), done.items[0].fact
    assert "as they will remain She moved to Quincy in May" in web.read("/memory/erase", ids=fact.pk)

    web.post("/memory/erase", {"ids": fact.pk, "whole": done.episode.pk})

    assert not [row for row in rows() if "uincy" in row]
    assert account.in_force() == ["Builds take a minute"]


def test_a_pitfalls_error_goes_with_it(account):
    error = "Connection refused by host quincy-nine"
    fact = account.remembers("The tunnel drops at night", error_text=error).fact
    checkpoint(account, f"Saw this again: {error}")

    erasure.erase(account.person, [fact.pk])

    assert not [row for row in rows() if "uincy" in row]


def texts_of(account):
    sources = Source.objects.order_by("pk").values_list("turns", flat=True)
    return sorted(Episode.objects.values_list("summary", flat=True)), list(sources), account.in_force(OTHER)


@pytest.mark.parametrize("everywhere", [False, True])
@pytest.mark.parametrize("is_in_backup", [False, True])
def test_a_restore_repeats_an_erasure_exactly(account, everywhere, is_in_backup):
    for project in (PROJECT, OTHER):
        checkpoint(account, f"Heard that {TEXTS[0]}, and that {TEXTS[1]}", project=project)
    facts = [account.confirms(text) for text in TEXTS[:2]] if is_in_backup else []
    with transaction.atomic():  # Rolling it back stands for the restore.
        for fact in facts or [account.confirms(text) for text in TEXTS[:2]]:
            erasure.erase(account.person, [fact.pk], erasure.Choices(everywhere=everywhere))
        live, withdrawn = texts_of(account), restoring.withdrawn()
        transaction.set_rollback(True)
    shape = TypeAdapter(restoring.Withdrawn)
    kept = shape.dump_json(withdrawn)

    count = restoring.erase_again(shape.validate_json(kept))

    assert texts_of(account) == live
    assert count == len(facts)
    assert b"uincy" not in kept
    assert account.remembers(TEXTS[0]).outcome == "refused"
    assert integrity.breaches() == []


def test_an_erased_fact_does_not_come_back_as_a_sentence_of_a_checkpoint(account):
    text = "The auditor is Okapi from the Leeds office"
    erasure.erase(account.person, [account.confirms(text).pk])

    reply = account.post("/api/v1/checkpoints", {"project": PROJECT, "summary": f"Closed the books. {text}."})

    assert reply.json()["episode"]["summary"] == "Closed the books. [erased]."
