"""Recall with embeddings off."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from ledger.actions import agent, person
from ledger.claims import Citation
from ledger.models import Fact
from ledger.scopes.access import ProjectRef
from ledger.search.models import Entry
from ledger.search.recall import rank
from tests.search.helpers import found, hits
from tests.support.ledger import PROJECT, Account

MIXED = "用户身份校验走网关，重跑gen-api后db才更新"
LITERALS = {
    "what's the plan?": "The plan is to split the monolith.",
    "a & (b": "The mask is computed as a & (b | c).",
    "foo:*": "Cache entries match foo:* in Redis.",
    '"open': 'The door state is "open" by default.',
    "C++": "The renderer is written in C++.",
    "100%": "Coverage of billing is 100%.",
    "\\": "Windows paths contain \\ as their separator.",
    "%": "Coverage of billing is 100%.",
}


@pytest.mark.parametrize("query", ["用户", "用户身份", "gen-api", "GEN_API", "db", "怎么校验用户身份", "網關", "网"])
def test_mixed_chinese_and_english_is_found_by_any_part(account, query):
    account.remembers("Invoices are rendered nightly.")
    account.remembers(MIXED)

    assert found(account, query) == [MIXED]


def test_punctuation_in_a_query_is_text_and_stored_literals_are_found(account):
    for text in {*LITERALS.values(), "The firmware is written in C.", "A page holds 100 rows."}:
        account.remembers(text)

    for query, text in LITERALS.items():
        results = account.api.get("/api/v1/recall", {"project": PROJECT, "q": query}).json()["results"]
        assert results[0]["content"] == text, query
    assert found(account, "%") == [LITERALS["%"]]


def test_a_query_that_shares_nothing_finds_nothing(account):
    account.remembers("The renderer is written in Rust.")

    assert found(account, "what is the zeppelin") == []


def test_a_rare_word_outweighs_a_common_one(account):
    for name in ("billing", "search", "mail", "media"):
        account.remembers(f"The {name} service talks to the other service.")
    account.remembers("Kafka holds the audit stream.")

    best, *others = hits(account, "service kafka")

    assert best.fact.content == "Kafka holds the audit stream."
    assert best.matched == ["keyword"]
    assert others
    assert all(hit.weak for hit in others)


def test_software_terms_cross_languages_without_a_model(account):
    account.remembers("Circuit breakers open after five failures.")
    account.remembers("The logo is teal.")

    assert found(account, "熔断") == ["Circuit breakers open after five failures."]


@pytest.mark.parametrize("query", ["db.primary_engine", "DB.Primary-Engine", "db.primary engine"])
def test_an_exact_key_comes_first(account, query):
    account.locks("The db primary engine is discussed in db.primary_engine reviews.")
    account.remembers("PostgreSQL 16", "db.primary_engine")

    best = hits(account, query)[0]

    assert (best.fact.content, best.matched[0], best.weak) == ("PostgreSQL 16", "key", False)


def test_the_key_option_keeps_only_that_key(account):
    account.remembers("PostgreSQL 16", "db.engine")
    account.remembers("Redis is the cache.", "cache.engine")

    assert found(account, "Redis", key="DB.engine") == ["PostgreSQL 16"]
    assert found(account, "Redis", key="no.such.key") == []


def test_tags_are_searched_including_ones_added_later(account):
    account.remembers("The logo is teal.", tags=("branding",))
    assert found(account, "branding") == ["The logo is teal."]

    account.remembers("The logo is teal.", tags=("palette",))
    assert found(account, "palette") == found(account, "branding") == ["The logo is teal."]


def test_among_equally_relevant_facts_the_higher_level_wins(account):
    account.remembers("Widgets are painted nightly.")
    account.locks("Widgets are counted nightly.")
    account.confirms("Widgets are weighed nightly.")

    assert [hit.level for hit in hits(account, "widgets")] == ["locked", "confirmed", "observed"]


def test_a_much_better_match_beats_a_higher_level(account):
    account.locks("Widgets are counted nightly.")
    account.remembers("Widgets rust in the basement.")

    assert found(account, "widgets rust")[0] == "Widgets rust in the basement."


def test_only_the_last_version_is_current_even_for_a_query_naming_an_old_one(account):
    for engine in ("MySQL", "Postgres 15", "Postgres 16"):
        account.remembers(f"The engine is {engine}.", "db.engine")

    assert found(account, "MySQL") == ["The engine is Postgres 16."]


def test_as_of_gives_what_was_in_force_at_the_level_it_had(account):
    before = timezone.now()
    old = account.remembers("The engine is MySQL.", "db.engine").fact
    while_observed = timezone.now()
    person.lock(account.person, [old.pk])
    while_locked = timezone.now()
    account.locks("The engine is Postgres.", "db.engine")

    def at(moment):
        return [(hit.fact.content, hit.level) for hit in hits(account, "engine", as_of=moment)]

    assert at(before) == []
    assert at(while_observed) == [("The engine is MySQL.", "observed")]
    assert at(while_locked) == [("The engine is MySQL.", "locked")]
    assert at(timezone.now() + timedelta(days=1)) == [("The engine is Postgres.", "locked")]


def test_a_shadowed_fact_is_left_out(account):
    account.remembers("The indent is four spaces.", "style.indent", project="")
    account.remembers("The indent is a tab.", "style.indent")

    assert found(account, "indent") == ["The indent is a tab."]
    assert found(account, "indent", project="elsewhere") == ["The indent is four spaces."]


def test_proposals_appear_only_on_request_and_requests_to_forget_never(account):
    account.remembers("The heron nests by the pond.", guess=True)
    rule = account.locks("The heron is grey.")
    agent.forget(account.agent, ProjectRef.of(PROJECT), reference=rule.pk.hex)

    assert [hit.level for hit in hits(account, "heron")] == ["locked"]
    assert [hit.level for hit in hits(account, "heron", include_inferred=True)] == ["locked", "inferred"]


def test_an_episode_is_found_as_a_report(account):
    before = timezone.now()
    agent.checkpoint(account.agent, ProjectRef.of(PROJECT), "Moved the heron to the pond.", [])

    [hit] = hits(account, "heron")

    assert (hit.fact, hit.episode.summary, hit.level) == (None, "Moved the heron to the pond.", None)
    assert found(account, "heron", episodes=False) == found(account, "heron", as_of=before) == []
    assert found(account, "heron", as_of=timezone.now()) == [hit.episode.summary]


def test_better_matches_that_are_out_of_sight_take_no_places(account):
    stranger = Account()
    for number in range(12):
        account.remembers(f"heron heron {number}", "bird")
        account.remembers(f"heron heron {number}", project="elsewhere")
        stranger.remembers(f"heron heron {number}")
    account.remembers("Some other bird.", "bird")
    account.remembers("A heron was once seen near the old mill by the river.")

    assert found(account, "heron", limit=1) == ["A heron was once seen near the old mill by the river."]


def test_ranking_a_queryset_keeps_to_it_whatever_the_state(account):
    old = account.remembers("The heron is white.", "bird").fact
    account.remembers("The heron is grey.", "bird")
    scope_ids = account.view().scope_ids

    assert [hit.fact for hit in rank(Fact.objects.filter(state="superseded"), scope_ids, "heron", 10)] == [old]
    assert [hit.fact.content for hit in rank(None, scope_ids, "heron", 10)] == ["The heron is grey."]
    assert rank(None, scope_ids, "heron", 10, level="locked") == []
    assert rank(Fact.objects.none(), scope_ids, "heron", 10) == []


def test_a_deleted_fact_stays_gone_after_a_reindex(account):
    fact = account.remembers("The heron is grey.").fact
    account.remembers("The egret is white.")
    assert found(account, "heron") == [fact.content]
    person.delete(account.person, [fact.pk])
    Entry.objects.all().delete()

    call_command("reindex", verbosity=0)

    assert found(account, "heron egret") == ["The egret is white."]
    assert "heron" not in account.lens()
    assert "heron" not in account.api.get("/api/v1/snapshot", {"project": PROJECT}).content.decode()


def test_more_facts_cost_no_more_queries(account):
    def queries_after_adding(numbers):
        for number in numbers:
            account.remembers(f"Heron {number} is ringed.", evidence=())
        account.api.get("/api/v1/recall", {"project": PROJECT, "q": "heron"})
        with CaptureQueriesContext(connection) as recalling:
            reply = account.api.get("/api/v1/recall", {"project": PROJECT, "q": "heron", "limit": 50})
        assert len(reply.json()["results"]) == numbers.stop
        return len(recalling)

    assert queries_after_adding(range(2)) == queries_after_adding(range(2, 30))


@pytest.mark.parametrize(
    "query", ["src/billing/tax.py", "./src/billing/tax.py:12", "tax.py", "/app/src/billing/tax.py"]
)
def test_a_files_path_finds_the_facts_that_cite_it_and_then_those_that_name_it(account, query):
    account.locks("Billing tax rules live under src, in py files")
    account.remembers("tax.py rounds half up")
    account.remembers("VAT is added last", evidence=(Citation("file", "src/billing/tax.py:10-14", "total += vat"),))

    assert found(account, query)[:2] == ["VAT is added last", "tax.py rounds half up"]
