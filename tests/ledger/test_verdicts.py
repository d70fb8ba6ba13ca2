import pytest

from ledger.actions import agent, person, recheck, undo, verdicts
from ledger.claims import Claim
from ledger.errors import Forbidden, KeyTaken, Stale
from ledger.gate.orders import Order
from ledger.models import Fact, State
from ledger.reads import queries
from ledger.reads.in_force import in_force
from ledger.scopes.access import ProjectRef
from tests.support.ledger import PROJECT

OTHER = "example.com/acme/blog"


def seen(account, project=PROJECT):
    view = account.view(project)
    facts = in_force(view).facts
    return {(fact.level, fact.key, fact.content) for fact in facts}


@pytest.fixture
def proposal(account):
    account.locks("We use PostgreSQL", "db")
    return account.remembers("We use MySQL", "db").fact


def test_accepting_retires_the_rule_and_keeps_its_lock(account, proposal):
    done = account.accepts(proposal)
    assert seen(account) == {("locked", "db", "We use MySQL")}
    assert (done.facts[0].supersedes, done.facts[0].decided_by) == (done.retired[0], account.user)


def test_accepting_a_keyless_contradiction_retires_the_rule_and_takes_its_key(account):
    account.confirms("The request timeout is 5 seconds.", "http.timeout")
    account.accepts(account.remembers("The request timeout is 30 seconds.").fact, replace_suspects=True)
    assert seen(account) == {("confirmed", "http.timeout", "The request timeout is 30 seconds.")}


def test_editing_puts_the_persons_words_in_force(account, proposal):
    account.accepts(proposal, content="We use MySQL 9")
    assert seen(account) == {("locked", "db", "We use MySQL 9")}
    assert len(queries.versions(proposal, account.view().scope_ids)) == 3


def test_keeping_both_retires_nothing(account, proposal):
    with pytest.raises(KeyTaken):
        verdicts.keep_both(account.person, proposal.pk, seen=account.card(proposal).seen, key="DB")
    verdicts.keep_both(account.person, proposal.pk, seen=account.card(proposal).seen)
    assert seen(account) == {("locked", "db", "We use PostgreSQL"), ("confirmed", "", "We use MySQL")}


def test_a_card_whose_rule_changed_is_stale_and_then_shows_the_new_rule(account):
    rule = account.locks("The request timeout is 5 seconds.")
    card = account.card(account.remembers("The request timeout is 30 seconds.").fact)
    [corrected] = person.revise(account.person, rule.pk, content="The request timeout is 10 seconds.").facts
    with pytest.raises(Stale):
        verdicts.accept(account.person, card.proposal.pk, seen=card.seen)
    assert account.card(card.proposal).retires == [corrected]


@pytest.mark.parametrize(("project_only", "elsewhere"), [(False, "We use MySQL"), (True, "We use PostgreSQL")])
def test_a_clash_with_a_global_rule_is_accepted_everywhere_or_here_only(account, project_only, elsewhere):
    account.locks("We use PostgreSQL", "db", project="")
    done = account.accepts(account.remembers("We use MySQL", "db").fact, project_only=project_only)
    assert seen(account) == {("locked", "db", "We use MySQL")}
    assert seen(account, OTHER) == {("locked", "db", elsewhere)}
    undo.undo(account.person, [done.change])
    assert seen(account) == seen(account, OTHER) == {("locked", "db", "We use PostgreSQL")}


def test_this_project_only_outlasts_an_unlock_and_a_correction_of_either_side(account):
    rule = account.locks("We use PostgreSQL", "db", project="")
    [ours] = account.accepts(account.remembers("We use MySQL", "db").fact, project_only=True).facts
    person.unlock(account.person, [ours.pk])
    person.revise(account.person, rule.pk, content="We use PostgreSQL 18")
    person.revise(account.person, ours.pk, content="We use MySQL 9")
    assert seen(account) == {("confirmed", "db", "We use MySQL 9")}


def test_accepting_together_skips_cards_that_challenge_a_rule(account, proposal):
    order = account.remembers("Never push to main").fact
    done = verdicts.accept_together(account.person, [proposal.pk, order.pk])
    assert (done.facts, done.skipped) == ([order], [proposal])


@pytest.mark.parametrize("options", [{}, {"content": "We use MySQL 9"}])
def test_undoing_an_accept_brings_back_the_rule_and_the_card(account, proposal, options):
    undo.undo(account.person, [account.accepts(proposal, **options).change])
    assert seen(account) == {("locked", "db", "We use PostgreSQL")}
    assert Fact.objects.get(state=State.PENDING) == proposal
    assert account.card(proposal).keeps_lock


def test_undoing_a_rejection_lifts_it(account, proposal):
    undo.undo(account.person, [verdicts.reject(account.person, [proposal.pk], note="no").change])
    assert account.remembers("We use MySQL", "db").fact == proposal


def test_an_undo_that_would_overwrite_a_later_decision_is_refused(account, proposal):
    done = account.accepts(proposal)
    account.locks("We use SQLite", "db")
    with pytest.raises(Stale):
        undo.undo(account.person, [done.change])
    assert seen(account) == {("locked", "db", "We use SQLite")}


def test_a_sparing_undo_restores_what_was_replaced_except_under_what_a_person_confirmed(account):
    account.remembers("The cache is Redis", "cache")
    account.remembers("The queue is Kafka", "queue")
    claims = agent.check_claims([Claim("The cache is Valkey", "cache"), Claim("The queue is NATS", "queue")])
    cache, queue = agent.ingest(account.agent, ProjectRef(PROJECT), claims)
    person.confirm(account.person, [queue.fact.pk])
    undo.undo(account.person, [cache.change], spare=True)
    assert seen(account) == {("observed", "cache", "The cache is Redis"), ("confirmed", "queue", "The queue is NATS")}


def test_restoring_or_rekeying_onto_a_taken_key_needs_consent(account):
    old = account.confirms("The cache is Redis", "cache")
    person.delete(account.person, [old.pk])
    account.locks("The cache is Valkey", "cache")
    with pytest.raises(KeyTaken, match="Valkey"):
        person.restore(account.person, [old.pk])
    with pytest.raises(KeyTaken):
        person.revise(account.person, account.confirms("Sessions are in files").pk, key="cache")
    person.restore(account.person, [old.pk], replace_holder=True)
    assert ("locked", "cache", "The cache is Redis") in seen(account)


def test_a_person_who_types_a_waiting_proposal_settles_it(account):
    account.remembers("Never push to main")
    account.locks("Never push to main.")
    assert len(seen(account)) == 1
    assert not Fact.objects.filter(state=State.PENDING).exists()


def test_holding_a_fact_after_a_recheck_brings_back_what_it_replaced(account):
    account.remembers("The cache is Redis", "cache")
    late = account.remembers("The cache is Valkey", "cache").fact
    recheck.screen_again(account.agent, late.pk, Order.CERTAIN, [])
    assert seen(account) == {("observed", "cache", "The cache is Redis")}
    recheck.screen_again(account.agent, account.locks("We use PostgreSQL").pk, Order.CERTAIN, [])
    assert "PostgreSQL" in account.lens()


def test_an_agent_cannot_pass_for_a_person(account, proposal):
    with pytest.raises(Forbidden):
        verdicts.reject(account.agent, [proposal.pk])
