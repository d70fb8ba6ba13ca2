"""A card shows the rule as it will be, accepting gives exactly that, and undo puts back what was there."""

import json
import re
from datetime import UTC, date
from html.parser import HTMLParser
from uuid import uuid4

import pytest
from django.urls import reverse

from ledger.actions import agent, person, verdicts
from ledger.actions.change import changing
from ledger.claims import Claim, Expiry
from ledger.models import Fact, Opinion
from ledger.scopes.access import ProjectRef
from tests.support.ledger import PROJECT, Account
from tests.web.support import Visitor, batch_of, ids, standing, words

PNPM, NPM = ({"command": name, "action": "deny"} for name in ("pnpm", "npm"))
LATER = Expiry.after(date(2999, 3, 1), UTC)
HERE = ProjectRef.of(PROJECT)


class Forms(HTMLParser):
    """What a browser would send for each form of a page, with nothing touched."""

    def __init__(self, response):
        super().__init__()
        self.found, self.inside = [], None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        is_on = given.get("type") not in ("checkbox", "radio") or "checked" in given
        if tag == "form":
            self.found.append((given.get("action"), {}))
        elif tag in ("textarea", "select"):
            self.inside = (tag, given.get("name"))
        elif tag == "option" and self.found and ("selected" in given or self.inside[1] not in self.found[-1][1]):
            self.found[-1][1][self.inside[1]] = [given.get("value")]
        elif tag == "input" and self.found and "form" not in given and "name" in given and is_on:
            self.found[-1][1].setdefault(given["name"], []).append(given.get("value", ""))

    def handle_data(self, text):
        if self.inside and self.inside[0] == "textarea" and self.found:
            self.found[-1][1][self.inside[1]] = [text]

    def handle_endtag(self, tag):
        self.inside = None if tag in ("textarea", "select") else self.inside

    def to(self, address, having):
        return next(fields for action, fields in self.found if action == address and having in fields)


def drawn(web, proposal, having="seen"):
    """Draws the card now, and returns a function that sends one of its forms."""
    fields = Forms(web.get("/review")).to(address := f"/review/{proposal.pk}", having)
    return lambda verdict, **changes: web.send(address, **fields | changes, verdict=verdict)


def answer(web, question, address, **choice):
    return web.send(address, **Forms(question).to(address, "next") | choice)


def rules(account):
    facts = Fact.objects.filter(user=account.user, state="active").order_by("content")
    return [(fact.content, fact.guards) for fact in facts]


@pytest.fixture
def npm(account):
    return account.locks("Use npm, never pnpm", "js.manager", guards=(PNPM,))


@pytest.mark.parametrize(("keep", "guards"), [("true", [PNPM]), ("false", [])])
def test_the_person_chooses_whether_guards_stay_and_undo_is_exact(account, web, npm, keep, guards):
    proposal = account.remembers("Use pnpm, never npm", "js.manager").fact
    question = drawn(web, proposal)("accept")
    assert question.status_code == 409
    assert "needs its own verdict" in words(web.send("/review/together", verdict="accept", ids=ids(proposal)))
    assert rules(account) == [(npm.content, [PNPM])]

    accepted = answer(web, question, f"/review/{proposal.pk}", keep_guards=keep)

    assert rules(account) == [(proposal.content, guards)]
    web.undo(accepted)
    assert rules(account) == [(npm.content, [PNPM])]
    assert (standing(proposal)[0], proposal.guards) == ("pending", [])


@pytest.mark.parametrize("way", ["edit", "add", "restore", "move"])
def test_every_other_way_to_reword_a_guarded_rule_asks_too(account, web, way):
    new = (
        account.locks("Use pnpm", "js", project="" if way == "move" else PROJECT)
        if way in ("restore", "move")
        else None
    )
    old = account.locks("Use npm", "js", guards=(PNPM,))
    address, fields = {
        "edit": (f"/memory/{old.pk}/revise", {"content": "Use pnpm"}),
        "add": ("/memory/add", {"content": "Use pnpm", "key": "js", "project": old.scope_id}),
    }.get(way) or ("/memory/act", {"action": way, "ids": new.pk, "project": old.scope_id, "replace_holder": 1})

    question = web.send(address, **fields)

    assert "Do its guards stay?" in words(question)
    assert standing(old)[0] == "active"
    answer(web, question, address, keep_guards="false")
    assert rules(account) == [("Use pnpm", [])]


def test_admin_gives_no_guard_to_other_words(db):
    account = Account(is_staff=True, is_superuser=True)
    first = account.locks("Use pnpm")
    person.revise(account.person, first.pk, content="Use npm", guards=[PNPM])

    fields = {"action": "restore", "_selected_action": first.pk}
    reply = Visitor(account).post(reverse("admin:ledger_fact_changelist"), fields, follow=True)

    assert "own page, which asks" in words(reply)
    assert rules(account) == [("Use npm", [PNPM])]


@pytest.fixture
def suspect(account):
    """A proposal that the gate took for a clash with a rule about something else."""
    rule = account.locks("Format Go code with gofmt", "go.format", guards=(NPM,))
    proposal = account.remembers("Format TypeScript with prettier", guess=True).fact
    proposal.challenges.add(rule)
    return rule, proposal


def test_a_suspected_clash_retires_nothing_unless_the_person_says_so(account, web, suspect):
    rule, proposal = suspect
    assert re.search("only suspected.*Replace the rule.*Keep both", web.read("/review"))
    for verdict in ("accept", "lock"):
        assert "Does the proposal replace the rule?" in words(drawn(web, proposal)(verdict))

    kept = drawn(web, proposal)("both")

    assert rules(account) == [(rule.content, [NPM]), (proposal.content, [])]
    assert (standing(proposal)[1], proposal.key) == ("confirmed", "")
    web.undo(kept)
    drawn(web, proposal)("replace", keep_guards="false")
    assert rules(account) == [(proposal.content, [])]


@pytest.mark.parametrize(("read", "left"), [("compatible", "active"), ("conflict", "superseded")])
def test_a_reader_drops_or_confirms_a_clash_but_not_under_the_persons_hand(account, web, suspect, read, left):
    rule, proposal = suspect
    earlier = drawn(web, proposal)
    Opinion.objects.create(fact=proposal, other=rule, answer=read, change=uuid4())

    assert "has changed" in words(earlier("replace", keep_guards="false"))
    drawn(web, proposal)("accept", keep_guards="false")
    assert (standing(rule)[0], standing(proposal)[0]) == (left, "active")


def test_accepting_gives_what_was_drawn_whatever_happened_to_the_proposal_since(account, web):
    proposal = account.remembers("Never use npm", guards=(NPM,)).fact
    accept, seen = drawn(web, proposal), account.card(proposal).seen
    terms = re.findall(r'name="terms" value="(.*?)"', web.get("/review").text)
    with changing(account.person):
        Fact.objects.filter(pk=proposal.pk).update(
            paths=["web/**"], guards=[NPM, PNPM], until=LATER.day, expires_at=LATER.at
        )

    assert web.decide(proposal, "accept", seen=seen).status_code == 409
    assert "has changed" in words(web.send("/review/together", verdict="accept", ids=ids(proposal), terms=terms))
    accept("accept")

    rule = Fact.objects.get(state="active")
    assert (rule.paths, rule.guards, rule.until, rule.agent) == ([], [NPM], None, proposal.agent)


def test_a_clash_shows_both_rules_reach_and_the_tags_carry_over(account, web):
    account.locks("The limit is 10", "limit", paths=("api/**",), tags=("ops",), expiry=LATER)
    proposal = account.remembers("The limit is 20", "limit").fact

    assert re.search(r"Only for api/\*\* Until 2999-03-01 #ops.*All files No last day.*old tags", web.read("/review"))
    drawn(web, proposal)("accept")

    assert Fact.objects.values_list("paths", "until", "tags").get(state="active") == ([], None, ["ops"])


GUARDS = [
    {"command": "git push --force|-f", "unless": "--dry-run", "branch": "main", "action": "ask"},
    {"edit": "db/migrations/**", "change": "modify|delete", "action": "deny"},
    {"edit": "**/*.ts", "matches": "(:|as) any\\b", "action": "deny"},
    {"edit": "src/**/*.go", "run": "make test", "action": "deny"},
    {"edit": "packages/**", "also": ".changeset/*.md", "before": "git commit", "action": "deny"},
    {"message": "^(feat|fix|docs)(\\(.+\\))?: ", "action": "deny"},
    {"read": ".env*", "unless": ".env.example", "action": "deny"},
    {"tool": "github/merge_pull_request", "action": "ask", "paused": True},
]


def test_an_untouched_editor_changes_nothing_in_any_kind_of_guard(account, web):
    terms = {"guards": tuple(GUARDS), "paths": ("a,b/**",), "expiry": Expiry(LATER.day, LATER.at.replace(hour=8))}
    proposal = account.remembers("Follow the\nhouse rules", **terms).fact

    drawn(web, proposal, "content")("accept")

    assert standing(proposal)[0] == "active"


def test_text_paths_last_day_and_guards_are_edited_on_the_card(account, web):
    proposal = account.remembers("Never push", guards=({"command": "git push"}, NPM)).fact
    edits = {"content": "Never force-push", "paths": "web/**, api/**", "last_day": "2999-03-01"}
    edits |= {"guard0-pattern": "git push -f", "guard1-remove": "on", "new-kind": "read", "new-pattern": ".env"}

    accepted = drawn(web, proposal, "content")("accept", **edits)

    guards = [{"command": "git push -f", "action": "deny"}, {"read": ".env", "action": "deny"}]
    rule = Fact.objects.values_list("content", "paths", "until", "guards").get(state="active")
    assert rule == ("Never force-push", ["web/**", "api/**"], LATER.day, guards)
    web.undo(accepted)
    assert (standing(proposal)[0], len(proposal.guards), rules(account)) == ("pending", 2, [])


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"kind": "run", "pattern": "src/**"}, "Fill in “Command that must succeed”"),
        ({"kind": "command", "pattern": " ", "branch": "main"}, "Fill in “Command”"),
        ({"kind": "edit", "pattern": "a|b"}, "In “Files”"),
        ({"kind": "edit", "pattern": "*.py", "line_matches": "(a+)+b"}, "“Only if a new line matches”"),
        ({"kind": "command", "pattern": "ls", "branch": "a b"}, "“Only on branch” is one word"),
    ],
)
def test_a_bad_guard_is_refused_in_the_words_of_the_form(web, npm, fields, problem):
    assert problem in words(web.send(f"/memory/{npm.pk}/guards", change="add", **fields))
    assert problem in words(web.send(f"/memory/{npm.pk}/guards/try", draft="", **fields))


@pytest.mark.parametrize(
    ("guard", "stopped", "allowed"),
    [
        ({"kind": "command", "pattern": "git push -f", "run": "left over"}, "git push -f", "git push"),
        ({"kind": "edit", "pattern": "docs/Design Notes/**"}, "docs/Design Notes/a.md", "docs/a.md"),
        ({"kind": "run", "pattern": "src/**", "run": "make test"}, "src/a.go", "docs/a.md"),
        ({"kind": "run", "pattern": "src/**", "run": "make test"}, "/home/ann/code/src/a.go", "./docs/a.md"),
        ({"kind": "also", "pattern": "src/**", "also": "CHANGELOG.md"}, "src/a.go", "docs/a.md"),
        ({"kind": "message", "pattern": "^fix: "}, "Mend it", "fix: mend it"),
        ({"kind": "read", "pattern": ".env*", "unless": ".env.example"}, ".env", ".env.example"),
        ({"kind": "tool", "pattern": "github/merge_*"}, "github/merge_pull_request", "github/get_issue"),
    ],
)
def test_each_kind_of_guard_can_be_tried_before_it_is_saved(web, npm, guard, stopped, allowed):
    def outcome(call):
        return words(web.send(f"/memory/{npm.pk}/guards/try", draft="", **guard, **{"try-call": call}))

    assert outcome(stopped).startswith(("It would be stopped", "The agent would have more to do"))
    assert outcome(allowed).startswith("It would go ahead")


def test_a_request_to_forget_lapses_when_a_new_value_is_accepted_and_returns_with_an_undo(account, web):
    rule = account.locks("Pull requests stay under 400 lines", "pr.size")
    proposal = account.remembers("Pull requests stay under 600 lines", "pr.size").fact
    request = agent.forget(account.agent, HERE, key="pr.size").fact
    forget = drawn(web, request)

    accepted = drawn(web, proposal)("accept")

    assert forget("accept").status_code == 409
    assert rules(account) == [(proposal.content, [])]
    web.undo(accepted)
    assert [standing(fact)[0] for fact in (rule, proposal, request)] == ["active", "pending", "pending"]


def test_of_two_ticked_cards_that_contradict_each_other_the_second_is_skipped(account, web):
    texts = ["Always use tabs for indentation", "Never use tabs for indentation", "Never deploy on Fridays"]
    proposals = [account.remembers(text).fact for text in texts]

    reply = web.send("/review/together", verdict="accept", ids=ids(*proposals))

    assert "needs its own verdict" in words(reply)
    assert [standing(fact)[0] for fact in proposals] == ["active", "pending", "active"]


def test_of_two_opposite_lines_in_a_batch_the_second_waits_but_a_table_is_accepted(account, web):
    table = ["The API's timeout is 5 seconds", "The worker's timeout is 9 seconds"]
    cases = ["Deploy to staging on Fridays", "Never deploy to production on Fridays"]
    _, facts = batch_of(account, "Always use tabs for indentation", *table, *cases, "Never use tabs for indentation")

    for _ in range(2):
        reply = web.send("/review/together", verdict="accept", ids=ids(*facts))

    assert "own verdict" in words(reply)
    assert [standing(fact)[0] for fact in facts] == ["active"] * 5 + ["pending"]
    assert account.card(facts[-1]).retires == [facts[0]]


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ("Use tabs for indentation", "Use 4 spaces for indentation", "pending"),
        ("字符串一律用单引号", "字符串一律用双引号", "pending"),
        ("Lines must be under 80 characters", "Lines must be under 120 characters", "pending"),
        ("Use tabs for indentation", Claim("Use spaces for indentation", paths=("web/**",)), "active"),
        ("Use tabs in Go", "Use spaces in Python", "active"),
        ("Never use npm", "Never use yarn", "active"),
        ("Never drain queue 3", "Never drain queue 4", "active"),
    ],
)
def test_of_two_lines_in_a_batch_that_choose_rival_values_the_second_waits(account, web, first, second, outcome):
    _, facts = batch_of(account, first, second)

    web.send("/review/together", verdict="accept", ids=ids(*facts))

    assert [standing(fact)[0] for fact in facts] == ["active", outcome]


@pytest.fixture
def exception(account, npm):
    """It suspends `npm`."""
    return person.add(account.person, account.scope(), Claim("pnpm is fine", npm.key, expiry=LATER)).facts[0]


def test_a_suspended_rule_that_is_proposed_again_comes_back_with_its_guards(account, web, npm, exception):
    proposal = account.remembers(npm.content, npm.key).fact
    assert "would then not come back" not in web.read("/review")

    drawn(web, proposal)("accept")

    assert rules(account) == [(npm.content, [PNPM])]


def test_a_suspended_rule_that_a_person_states_again_comes_back_with_its_guards(account, npm, exception):
    person.add(account.person, account.scope(), Claim(npm.content, npm.key))

    assert rules(account) == [(npm.content, [PNPM])]


def test_a_card_that_ends_a_suspended_rule_in_other_words_asks_about_its_guards(account, web, npm, exception):
    accept = drawn(web, account.remembers("Only ever use npm", npm.key).fact)
    assert "do its guards fit" in web.read("/review")
    assert "Do its guards stay" in words(accept("accept"))

    accept("accept", keep_guards="true")

    assert rules(account) == [("Only ever use npm", [PNPM])]


def test_a_late_verdict_is_told_what_became_of_the_card(account, web):
    first = drawn(web, account.remembers("Never use npm").fact)
    again = account.remembers("Never use npm", guards=(NPM,)).fact
    assert "has changed since it was shown" in words(first("accept"))

    second = drawn(web, again)
    second("accept", content="Never install with npm")

    assert "already decided this proposal (Accepted)" in words(second("reject"))


def test_undoing_a_guard_request_after_the_guard_was_changed_is_refused_with_the_reason(account, web, npm):
    request = agent.propose_guards(account.agent, HERE, [NPM], key="js.manager").fact
    accepted = drawn(web, request)("accept")
    web.send(f"/memory/{Fact.objects.get(state='active').pk}/guards", change="ask", number=0)

    assert "“Use npm, never pnpm” has changed since. Undo that change first" in words(web.undo(accepted))
    assert standing(request)[0] == "archived"


def test_a_batch_is_one_card_with_its_guards_and_unticked_lines_stay_so(account, web):
    lines = [Claim("Never use npm", guards=(NPM,)), "Never run `git stash`", "Perhaps tabs", "Perhaps tea"]
    batch, facts = batch_of(account, *lines)
    page = web.get("/review", {"batch": batch.pk})
    [offer] = re.findall(r'name="offers" value="(.*?)"', page.text)
    offer = offer.replace("&quot;", '"')
    fields = Forms(page).to("/review/together", "batch") | {"ticked": ids(*facts[:2]), "offers": offer}

    web.send("/review/together", verdict="accept", **fields)

    assert rules(account) == [("Never run `git stash`", json.loads(offer)["guards"]), ("Never use npm", [NPM])]
    again = Forms(web.get("/review")).to("/review/together", "batch")
    assert (again["listed"], again.get("ticked")) == (ids(*facts[2:]), None)


def test_after_a_verdict_on_one_linked_card_the_rest_of_the_inbox_follows(account, web):
    first, *rest = (account.remembers(f"Perhaps {name}", guess=True).fact for name in ("tea", "tabs", "vim"))
    web.decide(first, "accept")
    assert web.listed("/review", card=first.pk) == ids(*rest)
    assert "All clear" not in web.read("/review", project=account.scope("").pk)


def test_a_link_to_an_earlier_version_shows_and_pauses_the_rule_as_it_is_now(account, web, npm):
    person.revise(account.person, npm.pk, content="Only npm installs packages", keep_guards=True)

    page = web.read(f"/memory/{npm.pk}")

    assert re.search("as it is now.*Only npm installs packages.*pnpm.*Pause", page)
    assert "stop nothing" not in page
    web.send(f"/memory/{npm.pk}/guards", change="pause", number=0)
    assert rules(account) == [("Only npm installs packages", [PNPM | {"paused": True}])]


def test_a_rejected_guard_does_not_keep_out_a_corrected_one(account):
    verdicts.reject(account.person, [account.remembers("Never force-push", guards=({"command": "git push"},)).fact.pk])
    assert account.remembers("Never force-push", guards=({"command": "git push -f"},)).outcome == "proposed"


def test_one_text_sent_without_and_then_with_a_key_is_one_card(account, web):
    for key in ("", "deploy.day"):
        account.remembers("Never deploy on Fridays", key)
    assert len(web.listed("/review")) == 1
