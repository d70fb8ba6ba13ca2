"""Random mixtures of agents' and people's actions, checked against a log of what was in force after each."""

import contextlib
import dataclasses
import os
from collections import Counter
from datetime import UTC, date, timedelta

from django.db import connection, transaction
from django.utils import timezone
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ledger.actions import agent, branches, erasure, expiry, person, projects, recheck, undo, verdicts
from ledger.claims import Claim, Expiry
from ledger.errors import LedgerError
from ledger.gate.orders import Order
from ledger.models import HUMAN_LEVELS, REQUESTS, Fact, Reason, RuleException, Scope, State, Tenure
from ledger.reads import exceptions, queries, versions
from ledger.reads.branches import open_in
from ledger.reads.in_force import in_force
from ledger.scopes.access import ProjectRef
from ledger.transfer import integrity
from tests.support.ledger import PROJECT, Account, backdate
from tests.transfer.helpers import dump, load

BLOG = "example.com/acme/blog"
GUARD = {"command": "git push", "action": "deny"}
OTHER_GUARD = {"edit": "web/**", "action": "ask"}

texts = st.sampled_from([*(f"The port is {n}" for n in range(4)), "Lunch is at noon", "Never push to main"])
keys = st.sampled_from(["", "web.port", "WEB.port", "a_b", "a-b", "lunch"])
project_keys = st.sampled_from(["", PROJECT, PROJECT, BLOG])
side_branches = st.sampled_from(["spike", "fix"])
picks = st.integers(0, 1000)
guard_sets = st.sampled_from([(), (), (GUARD,), (OTHER_GUARD,)])
last_days = st.sampled_from([None, None, *(Expiry.after(date(2999, month, 1), UTC) for month in (3, 4))])
terms = st.fixed_dictionaries({"guards": guard_sets, "paths": st.sampled_from([(), ("web/**",)]), "expiry": last_days})
choices = st.sampled_from([True, False, True, False, None])
# A long run: STATE_MACHINE_EXAMPLES=300 pytest tests/ledger/test_state_machine.py
EXAMPLES = int(os.environ.get("STATE_MACHINE_EXAMPLES", "8"))


def whole_ledger():
    """All that an undo must put back, for each fact that is in force, waits for a verdict or is suspended."""
    live = Fact.objects.filter(state__in=["active", "pending"]) | Fact.objects.exclude(suspended_by=None)
    columns = "content key scope level state guards paths tags until expires_at suspended_by decided_by snoozed_until"
    granted = set(RuleException.objects.filter(end=None).values_list("fact", "rule"))
    return {row[0]: row for row in live.values_list("pk", *columns.split())}, granted


def rules_standing():
    rules = Fact.objects.filter(level__in=HUMAN_LEVELS)
    return set(rules.filter(state="active") | rules.exclude(suspended_by=None))


class Ledger(RuleBasedStateMachine):
    outcomes = Counter()

    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.account = Account()
        self.changes, self.erased = [], set()
        # Pairs that this test saw one become the other, whatever the ledger records of it.
        self.edits = []
        self.log = [(timezone.now(), set())]

    def teardown(self):
        try:
            # Few runs would otherwise reach a verdict, a merge or an export with much behind it.
            for which in range(3):
                if not connection.needs_rollback and Fact.objects.filter(state=State.PENDING).exists():
                    self.decide(which, "accept", {}, keep=which != 1, replace=True)
            if not connection.needs_rollback and open_in([self.account.scope().pk]):
                self.end_a_branch(which=0, ending="merged")
                self.the_ledger_is_whole()
                self.export_and_import()
        finally:
            transaction.savepoint_rollback(self.savepoint)

    def pick(self, number, **where):
        facts = list(Fact.objects.filter(**where).order_by("created_at", "content", "key", "state"))
        return facts[number % len(facts)]

    @contextlib.contextmanager
    def as_agent(self):
        def decided():
            facts = Fact.objects.filter(level__in=HUMAN_LEVELS) | Fact.objects.filter(state__in=["rejected", "deleted"])
            return list(facts.order_by("pk").values()), list(
                Tenure.objects.filter(fact__in=facts).order_by("pk").values()
            )

        before = decided()
        with contextlib.suppress(LedgerError):
            yield
        assert decided() == before, "an agent changed what a person decided"

    def as_person(self, act):
        before = whole_ledger()
        with contextlib.suppress(LedgerError):
            self.changes.append((done := act()).change)
            return done
        assert whole_ledger() == before, "a refusal changed something"

    def check_undo(self, done, before):
        with transaction.atomic():
            undo.undo(self.account.person, [done.change])
            assert whole_ledger() == before, "an undo was not exact"
            transaction.set_rollback(True)
        self.outcomes["undone"] += 1

    def seen_on(self, branch, account=None, project=PROJECT, at=None):
        view = (account or self.account).view(project, on=branch)
        facts = in_force(view, at).facts
        return sorted((fact.normalised_key, fact.content, fact.level, str(fact.guards)) for fact in facts)

    @contextlib.contextmanager
    def leaving_main_alone(self):
        """Main keeps the project's own facts. A branch's new facts may come and go, under keys that main lacks."""

        def own():
            view = self.account.view()
            facts = queries.active(view.scope_ids).filter(side_branch="", abandoned=False)
            return set(facts.exclude(pk__in=in_force(view).hidden).values_list("pk", "level"))

        before = own()
        with self.as_agent():
            yield
        assert own() == before, "a branch changed what main sees"

    @initialize(text=texts, key=keys, last_day=last_days)
    def open_a_branch_and_a_card(self, text, key, last_day):
        self.account.locks("Lunch is at one", "lunch", guards=(GUARD,))
        self.account.remembers("Lunch is at two", "lunch", expiry=last_day)
        for content in (text, text, "Never push to main"):
            self.outcomes[self.account.remembers(content, key, on="spike").outcome] += 1

    @rule(text=texts, key=keys, branch=side_branches)
    def remember_on_a_branch(self, text, key, branch):
        with self.leaving_main_alone():
            self.account.remembers(text, key, on=branch)

    @precondition(lambda self: Fact.objects.filter(scope__key=PROJECT).exists())
    @rule(which=picks, branch=side_branches)
    def forget_on_a_branch(self, which, branch):
        fact = self.pick(which, scope__key=PROJECT)
        with self.leaving_main_alone():
            agent.forget(self.account.agent, ProjectRef(PROJECT, side_branch=branch), reference=str(fact.pk))

    @precondition(lambda self: open_in([self.account.scope().pk]))
    @rule(which=picks, ending=st.sampled_from(["merged", "merged", "gone", "moved"]))
    def end_a_branch(self, which, ending):
        names = sorted(open_in([self.account.scope().pk]))
        name = names[which % len(names)]
        writer, branch = self.account.agent, branches.Branch(self.account.view(), name)
        with self.as_agent() if ending == "merged" else self.leaving_main_alone():
            if ending == "merged":
                self.outcomes["merged"] += bool(branches.merge(writer, branch).changed)
            elif ending == "gone":
                branches.drop(writer, branch, clone="laptop")
            else:
                branches.move(writer, branch, "fix" if name == "spike" else "spike")
        assert not branch.facts().exists()

    @precondition(lambda self: Fact.objects.filter(scope__key=BLOG).count() > 1)
    @rule()
    def merge_projects(self):
        guarded = {fact.fingerprint for fact in Fact.objects.filter(state="active").exclude(guards=[])}
        projects.merge(self.account.person, self.account.scope(BLOG), self.account.scope())
        kept = Fact.objects.filter(state__in=["active", "pending"]).exclude(guards=[])
        assert guarded <= {fact.fingerprint for fact in kept}

    @precondition(lambda self: Fact.objects.count() > 5)
    @rule()
    def export_and_import(self):
        with transaction.atomic():
            load(other := Account(), dump(self.account))
            for branch in ("main", "spike", "fix"):
                assert self.seen_on(branch, other) == self.seen_on(branch)
            later = Expiry.after(date(2999, 3, 1), UTC).at
            assert self.seen_on("main", other, at=later) == self.seen_on("main", at=later)
            assert integrity.breaches() == []
            transaction.set_rollback(True)
        self.outcomes["exported"] += 1

    @rule(text=texts, key=keys, project=project_keys, guess=st.booleans(), late=st.booleans())
    def remember(self, text, key, project, guess, late):
        seen = timezone.now() - timedelta(hours=1) if late else None
        before = set(Fact.objects.filter(state=State.ACTIVE))
        with self.as_agent():
            result = self.account.remembers(text, key, project, guess=guess and late, observed_at=seen)
            self.outcomes[result.outcome] += 1
            after = set(Fact.objects.filter(state=State.ACTIVE))
            assert after - before == {result.fact} if result.outcome in ("created", "superseded") else after == before

    @precondition(lambda self: rules_standing())
    @rule(which=picks, text=texts, terms=terms, kind=st.sampled_from(["key", "key", "clash", "forget", "guard"]))
    def challenge_a_rule(self, which, text, terms, kind):
        old, writer = self.pick(which, pk__in=[one.pk for one in rules_standing()]), self.account.agent
        with self.as_agent():
            if kind == "forget":
                agent.forget(writer, ProjectRef(), reference=str(old.pk))
            elif kind == "guard":
                agent.propose_guards(writer, ProjectRef(), [OTHER_GUARD], reference=str(old.pk))
            else:
                key = old.key if kind == "key" else ""
                held = self.account.remembers(text, key, old.scope.key or PROJECT, guess=True, **terms)
                if held.outcome == "proposed" and held.fact.reason not in REQUESTS:
                    held.fact.challenges.add(old)

    @precondition(lambda self: Fact.objects.filter(state="active").exclude(until=None).exists())
    @rule()
    def let_a_last_day_pass(self):
        dated = Fact.objects.filter(expires_at__gt=timezone.now())
        end = min(dated.values_list("expires_at", flat=True))
        foretold = set(queries.active(scope_ids := list(Scope.objects.values_list("pk", flat=True)), end))
        suspended, now = set(Fact.objects.exclude(suspended_by=None)), timezone.now()
        for fact in dated.filter(expires_at=end):
            backdate(self.account, fact, expires_at=now)
        expiry.expire()
        active = set(queries.active(scope_ids))
        assert active <= foretold
        for missing in (foretold - active) & suspended:
            missing.refresh_from_db()
            assert missing.superseded_by_id or missing.suspended_by_id, "a suspended rule was lost"
        self.outcomes["returned"] += bool(active & suspended)

    @rule(items=st.lists(st.tuples(texts, keys), max_size=3), project=project_keys)
    def checkpoint(self, items, project):
        with self.as_agent():
            agent.checkpoint(self.account.agent, ProjectRef(project), "Done", [Claim(*item) for item in items])

    @precondition(lambda self: Fact.objects.exists())
    @rule(which=picks, hold=st.booleans())
    def forget_or_hold(self, which, hold):
        with self.as_agent():
            if hold:
                recheck.screen_again(self.account.agent, self.pick(which).pk, Order.CERTAIN, [])
            else:
                agent.forget(self.account.agent, ProjectRef(), reference=str(self.pick(which).pk))

    @rule(text=texts, key=keys, project=project_keys, lock=st.booleans(), terms=terms, keep=choices)
    def add(self, text, key, project, lock, terms, keep):
        claim, scope = Claim(text, key, **terms), self.account.scope(project)
        self.as_person(lambda: person.add(self.account.person, scope, claim, lock=lock, keep_guards=keep))

    @precondition(lambda self: Fact.objects.exists())
    @rule(which=picks, act=st.sampled_from([person.lock, person.unlock, person.confirm, person.delete, person.restore]))
    def rule_on(self, which, act):
        fact = self.pick(which)
        if (done := self.as_person(lambda: act(self.account.person, [fact.pk]))) and done.facts:
            self.edits.append((fact.pk, done.facts[0].pk))

    @precondition(lambda self: Fact.objects.exists())
    @rule(which=picks, text=texts, key=keys, project=project_keys, last_day=last_days)
    def revise(self, which, text, key, project, last_day):
        changes = {"content": text, "key": key, "scope": self.account.scope(project), "replace_holder": which % 2}
        changes |= {"expiry": last_day or False, "keep_guards": True}
        old = self.pick(which)
        excepted = exceptions.held_by([old]).get(old.pk, [])
        if (done := self.as_person(lambda: person.revise(self.account.person, old.pk, **changes))) and done.facts:
            [new] = done.facts
            self.edits += [] if old in done.suspended else [(old.pk, new.pk)]
            assert all(guard in new.guards for guard in old.guards)
            assert new.scope != old.scope or set(excepted) <= set(exceptions.held_by([new]).get(new.pk, []))

    @precondition(lambda self: Fact.objects.exists())
    @rule(which=picks, project=project_keys)
    def move(self, which, project):
        old, scope = self.pick(which), self.account.scope(project)
        if (done := self.as_person(lambda: person.move(self.account.person, [old.pk], scope))) and done.facts:
            self.edits.append((old.pk, done.facts[0].pk))
            assert done.facts[0].level == old.level

    @precondition(lambda self: Fact.objects.filter(state=State.PENDING).exists())
    @rule(
        which=picks,
        verdict=st.sampled_from(["accept", "accept", "here", "both", "together", "reject"]),
        edits=st.one_of(st.just({}), st.fixed_dictionaries({"content": texts}), terms),
        keep=choices,
        replace=choices,
    )
    def decide(self, which, verdict, edits, keep, replace):
        account, proposal = self.account, self.pick(which, state=State.PENDING)
        card, before, rules = account.card(proposal), whole_ledger(), rules_standing()
        answers = {"keep_guards": keep, "replace_suspects": replace, **edits}
        done = self.as_person(
            {
                "accept": lambda: account.accepts(proposal, **answers),
                "here": lambda: account.accepts(proposal, project_only=True, **answers),
                "both": lambda: verdicts.keep_both(account.person, proposal.pk, seen=card.seen, **edits),
                "together": lambda: verdicts.accept_together(account.person, [proposal.pk]),
                "reject": lambda: verdicts.reject(account.person, [proposal.pk]),
            }[verdict]
        )
        if not (done and done.facts):
            return
        gone = rules - rules_standing()
        assert gone <= {*card.retires, *(one for ones in card.waiting.values() for one in ones)}, "an unnamed rule went"
        assert replace or not gone & set(card.suspects), "a suspicion retired a rule"
        if verdict in ("both", "together", "reject"):
            assert all(old.fingerprint == proposal.fingerprint for old in gone)
        if verdict != "reject" and proposal.reason != Reason.FORGET:
            self.check_accepted(card, done.facts[0], {} if verdict == "together" else edits, keep)
        self.check_undo(done, before)

    def check_accepted(self, card, rule, edits, keep):
        wanted = dataclasses.replace(card.claim, **edits)
        assert (rule.content, tuple(rule.paths), Expiry.of(rule)) == (wanted.content, wanted.paths, wanted.expiry)
        # An edit may go back to a rule's own words, and then there is no choice to make about its guards.
        kept = [guard for old in card.retires if keep or old.fingerprint == rule.fingerprint for guard in old.guards]
        assert [guard for guard in wanted.guards if guard not in rule.guards] == []
        assert [guard for guard in rule.guards if guard not in (*wanted.guards, *kept)] == []
        self.outcomes["accepted"] += 1

    @precondition(lambda self: self.changes)
    @rule(back=st.integers(1, 3), spare=st.booleans())
    def take_back(self, back, spare):
        self.as_person(lambda: undo.undo(self.account.person, self.changes[-back:][:1], spare=spare))

    @precondition(lambda self: Fact.objects.count() > 3)
    @rule(which=picks)
    def erase(self, which):
        self.erased |= {fact.pk for fact in erasure.erase(self.account.person, [self.pick(which).pk]).facts}

    @invariant()
    def the_ledger_is_whole(self):
        facts = Fact.objects.in_bulk()
        active = [fact for fact in facts.values() if fact.state == State.ACTIVE]
        places = Counter(
            (fact.scope_id, fact.side_branch, fact.normalised_key) for fact in active if fact.normalised_key
        )
        assert max(places.values(), default=1) == 1
        latest = versions.latest(facts)
        assert latest.keys() == facts.keys(), "a history runs in a circle"
        assert all(latest[old] == latest[new] for old, new in self.edits), "a history was split"
        view = self.account.view()
        hidden = in_force(view).hidden
        held = exceptions.held_by(fact for fact in active if fact.scope_id in view.scope_ids)
        for exception in (row for rows in held.values() for row in rows):
            rule = facts[latest[exception.rule_id]]
            assert rule.pk in hidden or rule not in active or rule.scope_id not in view.scope_ids or rule.pk in held
        scope_ids = list(Scope.objects.values_list("pk", flat=True))
        assert +queries.tally(scope_ids) == Counter((fact.state, fact.level) for fact in facts.values())
        for fact in facts.values():
            if stand_in := facts.get(fact.suspended_by_id):
                assert stand_in.state == State.ACTIVE or stand_in.suspended_by_id, "a rule waits for nothing"
                assert stand_in.expires_at
            assert fact.state != State.SUPERSEDED or fact.superseded_by_id
            assert not fact.supersedes_id or facts[fact.supersedes_id].superseded_by_id == fact.pk

        self.log.append((timezone.now(), {(fact.pk, fact.level) for fact in active}))
        for moment, expected in self.log[-2:] + self.log[len(self.log) // 2 :][:1]:
            answer = set(queries.active(scope_ids, moment).values_list("pk", "level_then"))
            assert answer == {(pk, level) for pk, level in expected if pk not in self.erased}


def test_agents_change_no_rule_verdicts_keep_to_their_cards_undo_is_exact_and_as_of_matches_the_log(db):
    seeded = settings(
        max_examples=EXAMPLES,
        stateful_step_count=40,
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],  # Shrinking a failure takes five minutes.
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Ledger, settings=seeded)
    assert {"created", "duplicate", "proposed", "merged", "exported", "accepted", "undone"} <= set(+Ledger.outcomes)
