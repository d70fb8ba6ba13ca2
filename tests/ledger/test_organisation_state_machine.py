"""Random mixtures of joining, leaving, ruling and excepting, checked against a plain model of who is in what."""

import contextlib
import os
from collections import Counter

from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from ledger import inbox
from ledger.actions import organisations, person, shared_rules, teams, undo, verdicts
from ledger.claims import Claim
from ledger.errors import LedgerError
from ledger.models import Fact, Membership, RuleException, State
from ledger.reads import exceptions
from ledger.reads.in_force import in_force
from ledger.scopes import access
from ledger.transfer import integrity
from tests.support.ledger import ORGANISATION, PROJECT, Account

KEYS = [PROJECT, "example.com/acme/blog"]
EXAMPLES = int(os.environ.get("STATE_MACHINE_EXAMPLES", "4"))

people = st.integers(0, 2)
others = st.integers(1, 2)
picks = st.integers(0, 1000)
project_keys = st.sampled_from(KEYS)
texts = st.sampled_from([f"The port is {number}" for number in range(3)])
roles = st.sampled_from(["member", "maintainer"])


class Organisation(RuleBasedStateMachine):
    outcomes = Counter()

    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.people = [Account() for _ in range(3)]
        self.owner = self.people[0]
        self.shop = self.owner.scope()
        self.acme = organisations.create(self.owner.person, ORGANISATION, [self.shop])
        self.owner.locks("The port is 80", "port", ORGANISATION)
        # Each person's role in the organisation, and the roles that people were given in the shop itself.
        self.roles, self.shop_roles, self.changes = {self.owner: "owner"}, {}, []
        self.join(who=1, role="member")
        self.invite_to_the_shop(who=1)
        self.remember(who=1, text="The port is 1", key=PROJECT)

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def pick(self, number, **where):
        facts = list(Fact.objects.filter(**where).order_by("created_at", "content"))
        return facts[number % len(facts)] if facts else None

    def privileged(self):
        """What only the organisation's maintainers may change or add to."""
        rules = self.acme.facts.filter(state=State.ACTIVE).exclude(level="observed")
        granted = exceptions.with_standing_facts(RuleException.objects.filter(end=None, rule__scope=self.acme))
        return set(rules.values_list("pk", "level")), {(fact.scope_id, fact.content) for _row, fact in granted}

    def attempt(self, account, act, outcome=""):
        rules, granted = self.privileged()
        with contextlib.suppress(LedgerError):
            if change := getattr(act(), "change", None):
                self.changes.append(change)
            self.outcomes[outcome] += 1
        if self.roles.get(account) not in ("owner", "maintainer") or outcome == "remembered":
            rules_after, granted_after = self.privileged()
            assert rules_after == rules, "someone else changed the organisation's rules"
            assert granted_after <= granted, "someone else granted or widened an exception"

    @rule(who=others, role=roles)
    def join(self, who, role):
        account = self.people[who]
        teams.join(account.person, teams.invite(self.owner.person, self.acme, role))
        self.roles[account] = "maintainer" if self.roles.get(account) == "maintainer" else role

    @rule(who=others)
    def invite_to_the_shop(self, who):
        account = self.people[who]
        if self.roles.get(account) != "maintainer":
            teams.join(account.person, teams.invite(self.owner.person, self.shop, "maintainer"))
            self.shop_roles[account] = "maintainer"

    @rule(who=others, role=st.sampled_from(["member", "maintainer", None]))
    def change_role_or_remove(self, who, role):
        if (account := self.people[who]) not in self.roles:
            return
        if role:
            teams.set_role(self.owner.person, self.acme, account.user, role)
            self.roles[account] = role
            return
        teams.remove(self.owner.person, self.acme, account.user)
        del self.roles[account]
        self.shop_roles.pop(account, None)
        self.outcomes["removed"] += 1

    @rule(who=people, text=texts, key=st.sampled_from([*KEYS, ORGANISATION, ""]))
    def remember(self, who, text, key):
        account = self.people[who]
        self.attempt(account, lambda: account.remembers(text, "port", key), "remembered")

    @rule(who=people, text=texts, key=st.sampled_from([*KEYS, ""]))
    def lock(self, who, text, key):
        account = self.people[who]
        self.attempt(account, lambda: person.add(account.person, account.scope(key), Claim(text, "port"), lock=True))

    @precondition(lambda self: Fact.objects.filter(state=State.PENDING).exists())
    @rule(who=people, which=picks, how=st.sampled_from([{}, {"project_only": True}, {"lift": True}, None]))
    def decide(self, who, which, how):
        account, proposal = self.people[who], self.pick(which, state=State.PENDING)
        if how is None:
            self.attempt(account, lambda: verdicts.reject(account.person, [proposal.pk]))
        else:
            self.attempt(account, lambda: account.accepts(proposal, replace_suspects=True, **how), "accepted")

    @rule(who=people, text=texts)
    def grant_or_end_an_exception(self, who, text):
        actor = self.people[who].person
        if not (wide := self.pick(0, scope=self.acme, state=State.ACTIVE)):
            return
        if granted := exceptions.against(wide):
            self.attempt(self.people[who], lambda: shared_rules.end_exception(actor, wide.pk, granted[0][0].pk))
        else:
            act = lambda: shared_rules.grant_exception(actor, wide.pk, self.shop, Claim(text))  # noqa: E731
            self.attempt(self.people[who], act, "excepted")

    @rule(who=people, which=picks, text=texts, verb=st.sampled_from(["revise", "delete", "restore", "lift"]))
    def rule_on(self, who, which, text, verb):
        actor, fact = self.people[who].person, self.pick(which)
        acts = {
            "revise": lambda: person.revise(actor, fact.pk, content=text),
            "delete": lambda: person.delete(actor, [fact.pk]),
            "restore": lambda: person.restore(actor, [fact.pk], replace_holder=True),
            "lift": lambda: shared_rules.lift(actor, [fact.pk], replace_holder=True),
        }
        self.attempt(self.people[who], acts[verb])

    @precondition(lambda self: self.changes)
    @rule(who=people, back=st.integers(1, 2))
    def take_back(self, who, back):
        self.attempt(self.people[who], lambda: undo.undo(self.people[who].person, self.changes[-back:][:1]))

    @invariant()
    def each_person_reaches_what_the_model_says(self):
        for project in self.acme.projects.all():
            expected = self.roles | (self.shop_roles if project == self.shop else {})
            found = dict(Membership.objects.filter(scope=project).values_list("user", "role"))
            assert found == {account.user.pk: role for account, role in expected.items()}
        for account in self.people:
            assert access.scopes_of(account.agent).filter(pk=self.acme.pk).exists() == (account in self.roles)
            assert (
                inbox.count_in(view := account.view())
                == inbox.pending(account.user).filter(scope__in=view.scopes).count()
            )

    @invariant()
    def its_locked_rule_holds_for_its_people_except_where_excepted(self):
        if not (locked := self.pick(0, scope=self.acme, state=State.ACTIVE, level="locked", key="port")):
            return
        excepted = {row.scope_id for row, _fact in exceptions.against(locked)}
        for account in self.people:
            for view in map(account.view, KEYS):
                should_hold = account in self.roles and excepted.isdisjoint(view.scope_ids)
                holders = list(in_force(view).facts.filter(key="port"))
                assert holders == [locked] if should_hold else locked not in holders

    @rule()
    def check_the_ledger(self):
        assert integrity.breaches() == []


def test_only_maintainers_change_or_except_its_rules_and_access_follows_membership(db):
    seeded = settings(
        max_examples=EXAMPLES,
        stateful_step_count=25,
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Organisation, settings=seeded)
    assert {"removed", "accepted", "excepted"} <= set(+Organisation.outcomes)
