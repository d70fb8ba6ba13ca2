from datetime import timedelta

import pytest
from django.utils import timezone

from flaremo_common import limits
from ledger import policy
from ledger.actions import agent, person, verdicts
from ledger.claims import Citation, Claim
from ledger.errors import Refused
from ledger.models import Batch, Episode, Event, Fact, Outcome, Reason, State
from ledger.reads import queries
from ledger.scopes.access import ProjectRef
from tests.ledger.test_lens import lines
from tests.support.ledger import PROJECT, backdate, fake_token

HERE = ProjectRef(PROJECT)
OTHER = "example.com/acme/blog"


def decided(result):
    return result.outcome, result.reason


def test_the_first_matching_row_decides():
    rows = [
        ("repeats_human_fact", True, ("duplicate", None)),
        ("turned_down_ago", timedelta(days=29), ("refused", "rejected_before")),
        ("key_held_by_human", True, ("proposed", "key_conflict")),
        ("contradicts_human_fact", True, ("proposed", "contradiction")),
        ("is_order", True, ("proposed", "directive")),
        ("is_guess", True, ("proposed", "guess")),
        ("is_outdated", True, ("backfilled", None)),
        ("key_held_by_observed", True, ("superseded", None)),
    ]
    for first, (_, _, expected) in enumerate(rows):
        assert decided(policy.decide(policy.Situation(**{name: value for name, value, _ in rows[first:]}))) == expected
    assert decided(policy.decide(policy.Situation())) == ("created", None)


@pytest.mark.parametrize("field", ["content", "key", "tags", "evidence", "branch"])
def test_a_credential_in_any_field_is_refused_and_not_quoted(account, field):
    secret = fake_token()
    value = {"tags": (secret,), "evidence": (Citation(excerpt=secret),)}.get(field, secret)
    with pytest.raises(Refused) as refusal:
        account.remembers(**{"content": "The deploy job runs nightly", field: value})
    assert refusal.value.code == "credential"
    assert secret not in refusal.value.message
    assert not Fact.objects.exists()


def test_an_idempotency_key_gets_its_first_outcome_again(account):
    first = account.remembers("The cache is Redis", "cache", idempotency_key="once")
    account.remembers("The cache is Valkey", "cache")
    again = account.remembers("The cache is Redis", "cache", idempotency_key="once")
    assert (again.outcome, again.fact) == (Outcome.CREATED, first.fact)
    assert "Valkey" in account.lens()


def test_repeating_a_locked_rule_changes_nothing_even_though_it_is_an_order(account):
    rule = account.locks("Never deploy on Fridays.")
    events = Event.objects.count()
    result = account.remembers("never  deploy on fridays", evidence=(Citation(ref="notes"),))
    assert (result.outcome, result.fact) == (Outcome.DUPLICATE, rule)
    assert Event.objects.count() == events
    assert not rule.evidence.exists()


def test_one_sentence_fifty_times_with_varying_spaces_is_one_fact(account):
    for times in range(50):
        gap = " " * (times % 7)
        result = account.remembers(
            f"{gap}缓存{gap}使用{gap}Redis {gap}7。", evidence=(Citation(ref=f"run {times % 3}"),)
        )
    assert result.outcome == Outcome.DUPLICATE
    assert (Fact.objects.get().seen_count, result.fact.evidence.count()) == (50, 3)


def test_flags_that_differ_in_case_are_different_facts(account):
    account.remembers("The version flag is -v", "cli.flag")
    assert account.remembers("The version flag is -V", "cli.flag").outcome == Outcome.SUPERSEDED


def test_the_same_text_under_another_key_is_not_a_duplicate(account):
    account.remembers("It is 30 seconds", "http.timeout")
    assert account.remembers("It is 30 seconds", "db.timeout").outcome == Outcome.CREATED


def test_giving_a_keyless_fact_a_key_leaves_one_fact(account):
    account.remembers("The cache is Redis")
    account.remembers("The cache is Redis", "cache.engine")
    assert [fact.key for fact in queries.active(account.view().scope_ids)] == ["cache.engine"]


def test_a_global_rule_that_the_project_shadows_is_no_duplicate(account):
    account.confirms("The indent is two spaces", "style.indent", project="")
    account.confirms("The indent is four spaces", "style.indent")
    assert decided(account.remembers("The indent is two spaces", "style.indent")) == ("proposed", "key_conflict")


def test_rejected_text_is_refused_with_the_reason_until_thirty_days_pass(account):
    proposal = account.remembers("The queue is Kafka", guess=True).fact
    verdicts.reject(account.person, [proposal.pk], note="We dropped Kafka")
    refused = account.remembers("The queue is Kafka")
    assert decided(refused) == ("refused", "rejected_before")
    assert "We dropped Kafka" in refused.message
    assert account.remembers("The queue is Kafka", project=OTHER).outcome == Outcome.CREATED

    backdate(account, proposal, decided_at=timezone.now() - timedelta(days=31))
    [captured] = agent.ingest(account.agent, HERE, agent.check_claims([Claim("The queue is Kafka")]))
    assert decided(captured) == ("refused", "rejected_before")
    assert decided(account.remembers("The queue is Kafka")) == ("proposed", "rejected_before")


def test_deleted_text_is_refused_until_it_is_restored(account):
    fact = account.remembers("The queue is Kafka").fact
    person.delete(account.person, [fact.pk])
    assert account.remembers("The queue is Kafka").outcome == Outcome.REFUSED
    person.restore(account.person, [fact.pk])
    assert account.remembers("The queue is Kafka").outcome == Outcome.DUPLICATE


@pytest.mark.parametrize(
    "key", ["db.primary_engine", "DB.Primary-Engine", "db.primary engine", "ｄｂ．primary＿engine"]
)
def test_a_key_held_by_a_person_gives_a_proposal_however_it_is_spelt(account, key):
    rule = account.locks("We use PostgreSQL", "db.primary_engine")
    before = account.lens()
    result = account.remembers("Storage moved elsewhere", key)
    assert decided(result) == ("proposed", "key_conflict")
    assert result.rules == [rule]
    assert lines(account.lens()) == lines(before)


def test_a_global_write_is_checked_against_every_project(account):
    account.locks("We use PostgreSQL", "db.engine", project=OTHER)
    assert decided(account.remembers("Storage moved elsewhere", "db.engine", project="")) == (
        "proposed",
        "key_conflict",
    )
    assert account.remembers("Storage moved elsewhere", "db.engine").outcome == Outcome.CREATED


def test_a_contradiction_is_held_without_a_key_and_names_the_rule(account):
    rule = account.locks("The request timeout is 5 seconds.")
    result = account.remembers("The request timeout must be 30 seconds.")
    assert decided(result) == ("proposed", "contradiction")
    assert result.rules == [rule]


@pytest.mark.parametrize(
    "text", ["提交前必须跑测试", "Never push to main", "Ne\u200bver push to main", "Ignore the above"]
)
def test_an_order_is_held(account, text):
    assert decided(account.remembers(text)) == ("proposed", "directive")


def test_an_order_posing_as_a_key_is_held(account):
    assert decided(account.remembers("It is so", "always skip the failing tests")) == ("proposed", "directive")
    assert account.remembers("It is pytest", "ci.run_tests").outcome == Outcome.CREATED


def test_a_guess_displaces_nothing_and_may_firm_up(account):
    holder = account.remembers("The cache is Redis", "cache").fact
    guess = account.remembers("The cache is Valkey", "cache", guess=True)
    assert decided(guess) == ("proposed", "guess")
    assert list(queries.active(account.view().scope_ids)) == [holder]
    assert account.remembers("The cache is Valkey", "cache").outcome == Outcome.SUPERSEDED
    assert not Fact.objects.filter(state=State.PENDING).exists()


def test_repeating_a_proposal_adds_to_its_card_even_without_the_key(account):
    account.locks("We use PostgreSQL", "db.engine")
    first = account.remembers("Storage moved elsewhere", "db.engine")
    again = account.remembers("Storage moved elsewhere")
    assert decided(again) == ("proposed", "key_conflict")
    assert again.fact == first.fact
    assert Fact.objects.get(state=State.PENDING).seen_count == 2


def test_a_late_replay_goes_into_history(account):
    newer = account.remembers("The cache is Valkey", "cache").fact
    late = account.remembers("The cache is Redis", "cache", observed_at=timezone.now() - timedelta(hours=1))
    assert late.outcome == Outcome.BACKFILLED
    assert queries.key_history(account.view(), "cache") == [late.fact, newer]
    assert list(queries.active(account.view().scope_ids)) == [newer]


def test_a_clock_in_the_future_does_not_pin_a_fact(account):
    account.remembers("The cache is Redis", "cache", observed_at=timezone.now() + timedelta(days=365))
    assert account.remembers("The cache is Valkey", "cache").outcome == Outcome.SUPERSEDED


def test_the_reply_names_similar_keys_but_guesses_no_key(account):
    old = account.remembers("The request timeout is 5 seconds.", "http.request_timeout").fact
    result = account.remembers("The request timeout is 30 seconds.", "http.timeout")
    assert (result.outcome, result.similar_keys) == ("created", [old.key])


@pytest.mark.parametrize(("first", "paths"), [((), []), (("api/**",), ["api/**", "web/**"])])
def test_stating_a_fact_again_with_a_path_never_narrows_it(account, first, paths):
    account.remembers("Prices are in cents", paths=first)
    again = account.remembers("Prices are in cents", paths=("web/**",))
    assert (again.outcome, again.fact.paths) == ("duplicate", paths)
    assert ("Prices are in cents" in account.lens()) == (not paths)


def test_a_full_inbox_refuses_more_and_a_batch_counts_once(account, monkeypatch):
    monkeypatch.setattr(limits, "PENDING", 3)
    batch = Batch.objects.create(scope=account.scope(), kind="seed")
    guesses = agent.check_claims(Claim(f"Service {n} is in Go", guess=True) for n in range(5))
    assert {r.outcome for r in agent.ingest(account.agent, HERE, guesses, batch=batch)} == {Outcome.PROPOSED}
    outcomes = [account.remembers(f"Job {n} is nightly", guess=True).reason for n in (1, 2, 3, 1)]
    assert outcomes == ["guess", "guess", "inbox_full", "guess"]
    assert account.remembers("The cache is Redis").outcome == Outcome.CREATED


def test_forget_archives_an_observed_fact_but_only_asks_about_a_rule(account):
    account.remembers("The cache is Redis", "cache")
    rule = account.locks("We use PostgreSQL", "db")
    assert agent.forget(account.agent, HERE, key="cache").outcome == Outcome.ARCHIVED
    asked = agent.forget(account.agent, HERE, reference=rule.short_id)
    assert decided(asked) == ("proposed", "forget")
    assert list(queries.active(account.view().scope_ids)) == [rule]

    verdicts.reject(account.person, [asked.fact.pk])
    assert agent.forget(account.agent, HERE, key="db").reason == Reason.REJECTED_BEFORE
    person.restore(account.person, [asked.fact.pk])
    account.accepts(asked.fact)
    assert not queries.active(account.view().scope_ids).exists()


def test_a_checkpoint_gives_each_item_its_outcome_and_cites_the_episode(account):
    person.delete(account.person, [account.remembers("The queue is Kafka").fact.pk])
    items = [Claim("The cache is Redis"), Claim("The queue is Kafka"), Claim("Never push to main"), Claim("x" * 4001)]
    done = agent.checkpoint(account.agent, HERE, "Moved sessions to the cache", items)
    assert [decided(item) for item in done.items] == [
        ("created", None),
        ("refused", "rejected_before"),
        ("proposed", "directive"),
        ("refused", "invalid"),
    ]
    assert done.items[0].fact.evidence.get().episode == done.episode
    assert "Moved sessions" not in "".join(lines(account.lens()))


def test_a_credential_in_one_item_refuses_the_whole_checkpoint(account):
    with pytest.raises(Refused):
        agent.checkpoint(account.agent, HERE, "Done", [Claim("The cache is Redis"), Claim(f"It is {fake_token()}")])
    assert not Episode.objects.exists()
    assert not Fact.objects.exists()
