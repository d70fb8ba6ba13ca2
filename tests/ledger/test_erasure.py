"""After an erasure no table holds the text, and rows that have nothing to do with it are as they were."""

from contextlib import suppress

import pytest
from django.db import connection, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from ledger.actions import agent, erasure, person, verdicts
from ledger.claims import Citation, Claim
from ledger.delivery import lens, usage
from ledger.dreaming import intake
from ledger.dreaming.extract.base import Turn
from ledger.errors import Stale
from ledger.models import Episode, Fact
from ledger.reads import versions
from ledger.scopes.access import ProjectRef
from tests.support.ledger import PROJECT, Account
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
        erased = erasure.erase(account.person, [fact.pk])

        after = rows()
        assert previewed.cuts == erased.cuts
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

    erasure.erase(account.person, [fact.pk], everywhere=True)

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
