"""What a card, a toast or a bulk bar says is what happens."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from flaremo_common import limits
from ledger.actions import person, verdicts
from ledger.actions.change import changing
from ledger.claims import Claim
from ledger.models import Fact
from tests.web.support import batch_of, ids, standing, teammate, words

OTHER = "example.com/acme/other"


def test_a_card_meets_a_rule_that_was_locked_after_it_was_held(account, web):
    proposal = account.remembers("Always deploy on Fridays").fact
    drawn_before = account.card(proposal).seen
    rule = account.locks("Never deploy on Fridays")

    assert "only suspected" in web.read("/review")
    assert "needs its own verdict" in words(web.send("/review/together", verdict="accept", ids=ids(proposal)))
    assert web.decide(proposal, "accept", seen=drawn_before).status_code == 409
    assert standing(proposal)[0] == "pending"
    web.decide(proposal, "replace")
    assert (standing(rule)[0], standing(proposal)) == ("superseded", ("active", "locked"))


@pytest.mark.parametrize(("rejected_in", "sent_to"), [("", OTHER), (OTHER, "")])
def test_rejected_text_reaches_no_scope_where_it_was_turned_down(account, rejected_in, sent_to):
    guess = account.remembers("The cache is Memcached", project=rejected_in, guess=True).fact
    verdicts.reject(account.person, [guess.pk])

    assert account.remembers("The cache is Memcached", project=sent_to).reason == "rejected_before"
    assert "Memcached" not in account.lens(OTHER)


def test_a_rejection_in_one_project_says_nothing_about_another(account):
    verdicts.reject(account.person, [account.remembers("The cache is Memcached", guess=True).fact.pk])

    assert account.remembers("The cache is Memcached", project=OTHER).outcome == "created"


def test_wording_that_an_edit_removed_does_not_come_back_by_itself(account, web):
    observed = account.remembers("Invoices go out monthly, to Dana").fact
    person.revise(account.person, observed.pk, content="Billing is automatic")
    proposal = account.remembers("Logs are kept by Evan", guess=True).fact
    web.decide(proposal, "accept", content="Retention is handled upstream")

    again = [account.remembers(fact.content) for fact in (observed, proposal)]

    assert [(result.outcome, result.reason) for result in again] == [("proposed", "rejected_before")] * 2
    decided = web.read("/review/decided")
    assert "Retention is handled upstream" in decided
    assert "Evan" not in decided


@pytest.mark.parametrize(
    "key", ["deploy_window", "[deploy.window]", "Deploy/Window", "deployWindow", "【deploy。window】"]
)
def test_a_locked_key_holds_under_any_punctuation(account, key):
    rule = account.locks("Tuesdays only", "deploy.window")

    result = account.remembers("Any weekday works", key)

    assert (result.reason, result.rules) == ("key_conflict", [rule])
    assert account.accepts(result.fact).facts[0].key == "deploy.window"
    assert standing(rule)[0] == "superseded"


def test_two_rules_whose_keys_differ_only_in_punctuation_stay_two(account):
    dotted, joined = (
        account.locks("Tuesdays only", "deploy.window"),
        account.locks("It is 800 px wide", "deploy_window"),
    )
    account.locks("周二", "发布.时间")

    assert account.card(account.remembers("Any weekday works", "deploy.window").fact).retires == [dotted]
    assert standing(joined)[0] == "active"
    assert account.remembers("上海", "发布.地点").outcome == "created"


def test_keeping_both_under_the_key_of_a_global_rule_is_refused_by_name(account, web):
    account.locks("Reviews take a day", "review.time", project="")
    account.locks("The limit is 10", "limit")
    proposal = account.remembers("The limit is 20", "limit").fact

    refusal = web.decide(proposal, "both", key="review.time")

    assert refusal.status_code == 409
    assert "Reviews take a day" in words(refusal)


def test_a_global_proposal_says_that_it_reaches_every_project(account, web):
    proposal = account.remembers("Perhaps tabs", project="", guess=True).fact

    assert "in every project" in web.read("/review")
    assert "in every project" in words(web.decide(proposal, "accept"))


@pytest.mark.parametrize(("is_locked", "promise"), [(False, "takes that rule's place"), (True, "stays in force")])
def test_a_card_tells_a_maintainer_what_becomes_of_a_teammates_global_rule(account, web, is_locked, promise):
    member = teammate(account, "member")
    member.confirms("Indent with tabs", "indent", project="", lock=is_locked)
    proposal = member.remembers("The indent is two spaces", "indent").fact

    page = web.read("/review")
    web.decide(proposal, "accept")

    assert promise in page
    assert "Indent with tabs" not in page
    assert ("Indent with tabs" in member.lens()) == is_locked


def test_a_batch_is_a_checklist_of_its_file_and_undo_does_what_it_still_can(account, web):
    batch, (one, two, three, _) = batch_of(account, "One.", "Two.", "Three.", Claim("The port is 80"))
    assert re.search(r"The port is 80\W+Already in force", web.read("/review"))

    lines = {"listed": ids(one, two, three), "ticked": ids(one, two)}
    toast = web.send("/review/together", verdict="accept", batch=batch.pk, size=3, **lines)
    person.lock(account.person, [one.pk])

    assert [standing(fact)[0] for fact in (one, two, three)] == ["active", "active", "pending"]
    assert "having changed since: 1" in words(web.undo(toast))
    assert [standing(fact) for fact in (one, two)] == [("active", "locked"), ("pending", "inferred")]


def test_moving_keeps_each_level_and_has_no_default_destination(account, web):
    facts = [account.remembers("Builds take a minute").fact, account.confirms("Logs rotate"), account.locks("Tabs")]
    other = account.scope(OTHER)

    assert "Choose where" in words(web.act("move", *facts, project=""))
    toast = web.act("move", *facts, project=other.pk)

    moved = dict(other.facts.filter(state="active").values_list("content", "level"))
    assert moved == {"Builds take a minute": "observed", "Logs rotate": "confirmed", "Tabs": "locked"}
    web.undo(toast)
    assert {standing(fact)[0] for fact in facts} == {"active"}
    assert not other.facts.filter(state="active")


def test_a_search_says_how_many_match_pages_them_and_acts_on_all(account, web):
    matching = [account.confirms(f"Zebra{n} grazes by the kiosk") for n in range(70)]
    bystander = account.remembers("Logs rotate daily").fact

    assert "70 matches" in web.read("/memory", q="kiosk")
    assert sorted(web.listed(q="kiosk") + web.listed(q="kiosk", page=2)) == sorted(ids(*matching))
    everything = {"matching": "on", "filters": "q=kiosk"}
    assert web.act("lock", matching[0], size=69, **everything).status_code == 409
    assert "Locked 70 facts" in words(web.act("lock", matching[0], size=70, **everything))
    assert standing(bystander) == ("active", "observed")
    preview = web.get(web.act("erase", matching[0], size=70, **everything)["HX-Redirect"])
    assert preview.text.count('name="ids"') == 70


def fill_inbox(account, reason, **fields):
    with changing(account.agent) as change:
        held = {"level": "inferred", "state": "pending", "reason": reason} | fields
        scope = account.scope()
        return Fact.objects.bulk_create(change.draft(scope, Claim(f"Card {n}"), **held) for n in range(limits.PENDING))


def test_in_a_full_inbox_guesses_give_way_and_the_page_says_so(account, web):
    account.locks("The limit is 10", "limit")
    fill_inbox(account, "guess")

    assert account.remembers("Perhaps tabs", guess=True).reason == "inbox_full"
    assert account.remembers("The limit is 20", "limit").outcome == "proposed"
    assert "is full" in web.read("/review")
    assert len(web.listed(state="archived", level="inferred")) == 1


def test_a_challenge_gets_into_an_inbox_full_of_orders_and_snoozed_cards_leave_room(account):
    account.locks("The limit is 10", "limit")
    cards = fill_inbox(account, "directive")

    assert account.remembers("Never use tabs").reason == "inbox_full"
    assert account.remembers("The limit is 20", "limit").outcome == "proposed"
    verdicts.snooze(account.person, [card.pk for card in cards[:2]], until=timezone.now() + timedelta(days=1))
    assert account.remembers("Never use tabs").outcome == "proposed"


def test_a_write_that_met_a_full_inbox_lands_when_it_is_sent_again(account):
    cards = fill_inbox(account, "directive")
    items = [{"content": "Builds take a minute"}, {"content": "Never use spaces"}]

    def send():
        where = {"project": account.scope().key}
        fact = account.post("/api/v1/facts", where | {"content": "Never use tabs"}, **{"Idempotency-Key": "a"})
        done = account.post(
            "/api/v1/checkpoints", where | {"summary": "Done", "items": items}, **{"Idempotency-Key": "b"}
        )
        return [fact.json().get("outcome", "refused"), *(item["outcome"] for item in done.json()["items"])]

    assert send() == ["refused", "created", "refused"]
    verdicts.reject(account.person, [card.pk for card in cards[:5]])

    assert send() == send() == ["proposed", "created", "proposed"]
    assert account.scope().episodes.count() == 1
    assert not Fact.objects.filter(seen_count__gt=1)


@pytest.mark.parametrize("typed", ["PDF", "pdf", "#PDF"])
def test_the_tag_filter_ignores_case_and_the_hash(account, web, typed):
    facts = [account.confirms(f"Report {tag}.{n}", tags=(tag,)) for n, tag in enumerate(("PDF", "#pdf", "csv"))]

    assert sorted(web.listed(tag=typed)) == sorted(ids(*facts[:2]))


def test_the_past_is_read_at_a_time_of_day_in_the_persons_zone_with_the_filters(account, web):
    kept, gone = account.confirms("Logs rotate"), account.confirms("Builds are slow")
    person.delete(account.person, [gone.pk])
    with changing(account.person):
        for fact in (kept, gone):
            fact.tenures.update(start=datetime(2026, 3, 1, 4, tzinfo=UTC))
    web.cookies["flaremo_zone"] = "Asia/Shanghai"

    assert web.listed(as_of="2026-03-01", at="11:59") == []
    assert web.listed(as_of="2026-03-01", at="12:01", state="deleted") == ids(gone)
    assert "12:01 (Asia/Shanghai)" in web.read("/memory", as_of="2026-03-01", at="12:01")


@pytest.mark.parametrize("key", ["my shop", "shop", "~/code/shop", "./shop"])
def test_a_new_project_needs_a_key_that_a_repository_could_have(account, web, key):
    assert web.send("/projects/new", key=key).status_code == 400
    assert account.user.owned_scopes.count() == 1
