import re
from datetime import timedelta

import pytest
from django.utils import timezone

from ledger.actions import agent, person
from ledger.actors import Agent
from ledger.claims import Citation, Claim
from ledger.models import Fact
from ledger.scopes.access import ProjectRef
from tests.support.ledger import PROJECT
from tests.web.support import Visitor, batch_of, ids, standing, teammate, words


@pytest.fixture
def rule(account):
    return account.locks("The database is Postgres 15.", "db.engine")


@pytest.fixture
def proposal(account, rule):
    return account.remembers("The database is Postgres 16.", "db.engine").fact


def test_a_card_says_why_who_how_often_and_what_accepting_retires(account, web, proposal):
    again = Claim(proposal.content, "db.engine", evidence=(Citation("file", "compose.yaml:3", "image: postgres:16"),))
    agent.remember(Agent(account.user, "codex"), ProjectRef.of(PROJECT), again)

    page = web.get("/review")

    for expected in ("Same key as a rule", "test-agent, codex", "sent 2 times", "compose.yaml:3", "image: postgres:16"):
        assert expected in words(page)
    assert "Accepting retires “The database is Postgres 15”. The new rule keeps the lock." in words(page)
    assert "<del>15</del>" in page.text
    assert "<ins>16</ins>" in page.text


def test_clashes_come_first_and_rivals_sit_together(account, web, proposal):
    guess = account.remembers("Perhaps the cache is cold.", guess=True).fact
    order = account.remembers("Never push to main.").fact
    account.confirms("Timeouts are 10 s.", "timeout")
    other = account.remembers("Timeouts are 30 s.", "timeout").fact
    rival = account.remembers("The database is MySQL.", "DB.Engine").fact

    assert web.listed("/review") == ids(proposal, rival, other, order, guess)
    assert "2 rival proposals for db.engine" in web.read("/review")


def test_a_card_whose_rule_changed_is_shown_again_instead_of_accepted(account, web, rule, proposal):
    seen = account.card(proposal).seen
    person.revise(account.person, rule.pk, content="The database is Postgres 17.")

    refusal = web.decide(proposal, "accept", seen=seen)

    assert refusal.status_code == 409
    assert "has changed" in words(refusal)
    assert "ledger:changed" in refusal["HX-Trigger"]
    assert standing(proposal) == ("pending", "inferred")


def test_a_second_verdict_names_who_made_the_first(account, web, proposal):
    maintainer = teammate(account, "maintainer")
    Visitor(maintainer).decide(proposal, "reject")

    refusal = web.decide(proposal, "accept")

    assert f"{maintainer.username} has already decided this proposal (Rejected)" in words(refusal)
    assert maintainer.username in web.read("/review/decided")


def test_a_rejected_proposal_that_is_captured_again_does_not_come_back(account, web, proposal):
    web.decide(proposal, "reject", note="We stay on 15 until spring.")

    captured = agent.check_claims([Claim("the database is  Postgres 16", "db.engine")])
    [again] = agent.ingest(account.agent, ProjectRef.of(PROJECT), captured)
    retried = account.post("/api/v1/facts", {"project": PROJECT, "content": proposal.content})

    assert (again.outcome, again.reason) == ("refused", "rejected_before")
    assert "We stay on 15 until spring." in retried.json()["error"]["message"]
    assert web.listed("/review") == []


def test_a_request_to_forget_deletes_the_rule_and_offers_no_edit(account, web, rule):
    request = agent.forget(account.agent, ProjectRef.of(PROJECT), key="db.engine", note="We moved.").fact
    page = web.read("/review")
    assert "Accepting deletes this rule" in page
    assert "We moved." in page
    assert "Edit" not in page

    assert "Deleted the rule" in words(web.decide(request, "accept"))
    assert standing(rule) == ("deleted", "locked")


def test_a_snoozed_proposal_leaves_the_count_and_can_be_brought_back(web, proposal):
    web.decide(proposal, "snooze", until="2999年1月2日")
    assert (web.get("/pulse").json()["waiting"], web.listed("/review/snoozed")) == (0, ids(proposal))
    assert "2999-01-02 00:00" in web.read("/review/snoozed")

    web.decide(proposal, "wake")
    assert (web.get("/pulse").json()["waiting"], web.listed("/review")) == (1, ids(proposal))


def test_the_lens_counts_what_awaits_its_reader_in_its_project(account, web, proposal):
    def waiting(reader):
        return reader.api.get("/api/v1/lens", {"project": PROJECT}).json()["waiting"]

    account.remembers("Perhaps the cache is cold.", project="example.com/acme/other", guess=True)
    readers = account, teammate(account, "maintainer"), teammate(account, "member")
    assert list(map(waiting, readers)) == [1, 1, 0]
    web.decide(proposal, "snooze")
    assert waiting(account) == 0


def test_a_snooze_ends_by_itself_and_cannot_end_in_the_past(web, proposal):
    assert "in the future" in words(web.decide(proposal, "snooze", until="2001-01-01"))
    web.decide(proposal, "snooze")
    Fact.objects.filter(pk=proposal.pk).update(snoozed_until=timezone.now() - timedelta(seconds=1))
    assert web.listed("/review") == ids(proposal)


def test_a_batch_is_one_card_in_its_own_order_with_its_clashes_apart(account, web, rule):
    texts = [f"Statement number {n}." for n in range(6)]
    batch, facts = batch_of(account, *texts, Claim("The database is MySQL.", "db.engine"))

    assert web.listed("/review") == ids(facts[-1], batch)
    assert re.findall(r"Statement number \d\.", web.read("/review")) == texts
    assert web.listed("/review", batch=batch.pk) == ids(facts[-1], batch)
    assert web.listed("/review", batch=batch.pk, each="on") == ids(facts[-1], *facts[:-1])

    accepted = web.send("/review/together", verdict="accept", batch=batch.pk, size=6)
    assert [standing(fact)[0] for fact in facts] == ["active"] * 6 + ["pending"]
    web.undo(accepted)
    assert {standing(fact)[0] for fact in facts} == {"pending"}


def test_a_batch_that_grew_after_it_was_drawn_is_not_accepted_unseen(account, web):
    batch, facts = batch_of(account, "One.", "Two.", "Three.")
    assert web.send("/review/together", verdict="accept", batch=batch.pk, size=2).status_code == 409
    assert {standing(fact)[0] for fact in facts} == {"pending"}


def test_accepting_a_selection_skips_cards_that_challenge_a_rule(account, web, proposal):
    order = account.remembers("Never push to main.").fact

    reply = words(web.send("/review/together", verdict="accept", ids=ids(proposal, order)))

    assert "Accepted 1 proposal." in reply
    assert "needs its own verdict" in reply
    assert (standing(proposal)[0], standing(order)[0]) == ("pending", "active")


def test_a_long_inbox_is_paged_and_every_card_can_be_reached(account, web):
    guesses = [account.remembers(f"Perhaps number {n}.", guess=True).fact for n in range(33)]
    assert web.listed("/review") + web.listed("/review", page=2) == ids(*guesses)
    assert f"/review?card={guesses[-1].pk}" in web.get(f"/memory/{guesses[-1].pk}").text
    assert web.listed("/review", card=guesses[-1].pk) == ids(guesses[-1])


def test_without_htmx_a_refusal_hands_back_what_was_typed(web, proposal):
    fields = {"verdict": "accept", "seen": "stale", "content": "My own careful wording."}
    refusal = web.post(f"/review/{proposal.pk}", fields)
    assert refusal.status_code == 409
    assert ">My own careful wording.</textarea>" in refusal.text

    web.logout()
    expired = web.post(f"/review/{proposal.pk}", fields)
    assert expired.status_code == 401
    assert ">My own careful wording.</textarea>" in expired.text


def test_a_credential_in_an_edit_is_refused_and_not_echoed(account, web, proposal):
    fake = "ghp_" + "a1B2c3" * 6
    fields = {"verdict": "accept", "seen": account.card(proposal).seen, "content": f"Use {fake}"}

    refusal = web.post(f"/review/{proposal.pk}", fields)

    assert refusal.status_code == 422
    assert "credential" in words(refusal)
    assert fake not in refusal.text


def test_a_teammates_global_rule_is_never_shown_on_a_card(account, web):
    member = teammate(account, "member")
    private = member.locks("My editor is Vim.", "editor", project="")
    proposal = member.remembers("The editor is Emacs.", "editor").fact
    proposal.challenges.add(private)

    assert "a teammate's private global rule" in web.read("/review")
    for path in ("/review", "/memory", "/lens", f"/memory/{proposal.pk}"):
        assert "Vim" not in web.get(path).text
