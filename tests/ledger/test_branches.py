"""What the server does with branches. `tests/cli/test_branches.py` has real repositories."""

import pytest
from django.utils import timezone

from ledger.actions import person, projects
from ledger.models import Fact
from ledger.transfer import integrity
from tests.support.ledger import PROJECT, Account
from tests.transfer.helpers import dump, load
from tests.web.support import Visitor, ids, standing, teammate

OLD, NEW, PITFALL = "The timeout is 30 seconds", "The timeout is 120 seconds", "The linter hangs on symlinks"


class Checkout:
    def __init__(self, account, branch, **fields):
        self.account, self.fields = account, {"project": PROJECT, "branch": branch, "default_branch": "main", **fields}

    def post(self, route, **fields):
        reply = self.account.post(f"/api/v1/{route}", self.fields | fields)
        assert reply.status_code in (200, 201, 202), reply.content
        return reply.json()

    def get(self, route, **fields):
        return self.account.api.get(f"/api/v1/{route}", self.fields | fields).json()

    def remember(self, content, **fields):
        return self.post("facts", content=content, **fields)

    def lines(self):
        return [line[2:] for line in self.get("lens")["text"].split("\n") if line.startswith("- ")]

    def found(self, query, **fields):
        return [hit["content"] for hit in self.get("recall", q=query, **fields)["results"]]

    def report(self, outcome, name="spike", **fields):
        return self.post("branches", name=name, outcome=outcome, **fields)["changed"]


@pytest.fixture
def main(account):
    checkout = Checkout(account, "main")
    checkout.remember(OLD, key="timeout")
    return checkout


@pytest.fixture
def spike(account, main):
    checkout = Checkout(account, "spike")
    checkout.remember(NEW, key="timeout")
    checkout.remember(PITFALL)
    return checkout


def test_a_new_value_stays_on_its_branch_and_a_new_fact_is_marked_elsewhere(account, main, spike):
    assert spike.lines() == [f"👀 [timeout] {NEW}", f"👀 {PITFALL}"]
    for elsewhere in (main, Checkout(account, "other"), Checkout(account, "spike", default_branch="")):
        assert elsewhere.found("timeout") == [OLD]
    assert main.lines() == [f"👀 [timeout] {OLD}", f"👀 {PITFALL} (from branch spike)"]
    assert main.get("lens")["omitted"] == 0
    assert main.get("recall", q="linter")["results"][0]["unmerged_branch"] == "spike"
    assert NEW not in [fact["content"] for fact in main.get("facts")["results"]]


def test_the_past_keeps_branches_apart_after_a_merge(main, spike):
    before = timezone.now().isoformat()

    assert main.report("merged") == 2
    assert main.report("merged") == 0

    assert main.lines() == spike.lines() == [f"👀 [timeout] {NEW}", f"👀 {PITFALL}"]
    assert (main.found("timeout", as_of=before), spike.found("timeout", as_of=before)) == ([OLD], [NEW])
    assert integrity.breaches() == []


def test_a_merge_does_not_undo_a_later_value_or_a_rule(account, main, spike):
    main.remember("The timeout is 45 seconds", key="timeout")
    spike.remember("The port is 81", key="port")
    account.locks("The port is 80", "port")
    assert "👀 [port] The port is 81" not in spike.lines()

    main.report("merged")

    assert main.found("timeout") == ["The timeout is 45 seconds"]
    assert main.found("port") == ["The port is 80"]
    assert Fact.objects.get(state="pending").content == "The port is 81"


def test_a_branch_is_gone_only_when_every_clone_says_so(main, spike):
    spike.remember("The probe lives in probe.py", evidence=[{"kind": "file", "ref": "probe.py:1", "excerpt": "x"}])
    for clone in ("laptop", "desktop"):
        spike.report("open", clone=clone)

    assert main.report("gone", clone="laptop") == 0
    assert spike.found("timeout") == [NEW]
    main.report("gone", clone="desktop", missing_files=["probe.py"])

    assert main.lines() == [f"👀 [timeout] {OLD}", f"👀 {PITFALL} (from branch spike)"]
    assert main.get("branches") == {"branches": []}
    main.remember(PITFALL)
    assert f"👀 {PITFALL}" in main.lines()


@pytest.mark.parametrize(("outcome", "left"), [("merged", []), ("gone", [OLD])])
def test_a_forget_holds_on_its_branch_until_that_ends(main, spike, outcome, left):
    spike.post("forget", key="timeout")
    assert (spike.found("timeout"), main.found("timeout")) == ([], [OLD])
    main.report(outcome)
    assert main.found("timeout") == left


def test_a_branch_can_not_weaken_a_rule(account, main, spike):
    person.lock(account.person, [Fact.objects.get(content=OLD).pk])
    assert spike.remember("The timeout is 5 seconds", key="timeout")["outcome"] == "proposed"
    assert spike.post("forget", key="timeout")["outcome"] == "proposed"
    main.report("merged")
    assert spike.lines()[0] == main.lines()[0] == f"📌 [timeout] {OLD}"


def test_confirming_a_branchs_value_makes_it_the_projects(account, main, spike):
    person.confirm(account.person, [Fact.objects.get(content=NEW).pk])
    assert main.lines()[0] == f"✅ [timeout] {NEW}"
    assert main.found("timeout") == [NEW]


def test_a_submodules_branch_does_not_settle_the_superprojects(account, main, spike):
    inner = Checkout(account, "main", project="example.com/acme/library", project_within=PROJECT)
    inner.remember("The library is C99")
    assert inner.get("branches") == {"branches": []}
    assert inner.report("merged") == 0


def test_an_export_and_a_project_merge_keep_branches_apart(account, main, spike):
    spike.post("forget", id=main.remember("Builds take a minute")["fact"]["id"])
    before, other = (main.lines(), spike.lines()), Account()

    for _ in range(2):
        load(other, dump(account))
    account.remembers("The timeout is 60 seconds", "timeout", "example.com/acme/old", on="spike")
    projects.merge(account.person, account.scope("example.com/acme/old"), account.scope())

    assert (Checkout(other, "main").lines(), Checkout(other, "spike").lines()) == before
    assert main.lines() == before[0]
    assert spike.found("timeout") == ["The timeout is 60 seconds"]
    assert integrity.breaches() == []


@pytest.mark.parametrize(("action", "left"), [("merge", [NEW, PITFALL]), ("drop", [OLD])])
def test_a_person_filters_by_branch_and_settles_it_by_hand(account, main, spike, action, left):
    web, page, value = Visitor(account), f"/projects/{account.scope().pk}", Fact.objects.get(content=NEW)
    assert web.listed(branch="spike") == ids(Fact.objects.get(content=PITFALL), value)
    assert "Only on spike" in web.read("/memory")
    assert "spike 2 changes" in web.read(page)
    assert NEW in web.read("/lens", branch="spike")
    assert NEW not in web.read("/lens")
    assert Visitor(teammate(account, "member")).send(f"{page}/branch", name="spike", action=action).status_code == 403
    assert standing(value)[0] == "active"

    web.send(f"{page}/branch", name="spike", action=action)

    assert sorted(line.split("] ")[-1].removeprefix("👀 ") for line in main.lines()) == sorted(left)
    assert "Unmerged" not in web.read(page)


def test_a_last_day_is_set_changed_and_removed_on_the_web(account):
    web = Visitor(account)
    web.send(
        "/memory/add", project=account.scope().pk, content="The freeze lasts until next Friday", until="2999-01-02"
    )
    assert f"Until 2999-01-02 Written {timezone.now().date()}" in web.read("/memory")

    def revise(until):
        return web.send(f"/memory/{Fact.objects.get(state='active').pk}/revise", until=until)

    assert "already over" in revise("2001-01-01").text
    assert "real date" in revise("soon").text
    revise("")
    assert "Until 2999" not in web.read("/memory")


def test_a_person_who_types_a_branchs_words_without_its_key_replaces_nothing_else(account):
    account.remembers("The cache is Redis", "cache")
    account.remembers("The cache is Valkey", "cache", on="spike")

    account.confirms("The cache is Valkey")

    assert account.in_force() == ["The cache is Redis", "The cache is Valkey"]
