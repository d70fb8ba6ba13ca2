"""What tokens can do in an organisation, over REST and MCP."""

import pytest

from ledger.actions import accounts, organisations, teams
from ledger.models import Event
from ledger.scopes.access import ProjectRef
from tests.api.test_mcp import tool
from tests.support.ledger import ORGANISATION, PROJECT, Account

BLOG = "example.com/acme/blog"
RULE, OBSERVED = "Never force-push", "Staging is in Frankfurt"
GUARD = {"command": "git push --force"}


@pytest.fixture
def acme(account):
    acme = organisations.create(account.person, ORGANISATION, [account.scope()])
    account.locks(RULE, "push", ORGANISATION, guards=(GUARD,))
    account.remembers(OBSERVED, "staging", ORGANISATION)
    return acme


def limit(account, scope):
    account.token = accounts.issue_token(account.person, "ci", projects=[scope])[1]


def test_a_token_limited_to_a_project_reads_its_rules_and_changes_nothing_in_it(account, acme):
    limit(account, account.scope())
    events = Event.objects.filter(scope=acme).count()
    refused = [
        ("facts", {"project": ORGANISATION, "content": "We use tabs"}),
        ("facts", {"project": PROJECT, "organisation": True, "content": "We use tabs"}),
        ("facts", {"project": BLOG, "content": "We use tabs"}),
        ("facts", {"project": PROJECT, "content": RULE, "guards": [{"command": "git push"}]}),
        ("checkpoints", {"project": ORGANISATION, "summary": "Done"}),
        ("forget", {"project": PROJECT, "key": "staging"}),
        ("forget", {"project": PROJECT, "key": "push"}),
        ("guards", {"project": PROJECT, "key": "push", "guards": [{"command": "git push"}]}),
    ]

    for route, body in refused:
        assert account.post(f"/api/v1/{route}", body).json()["error"]["code"] == "forbidden", (route, body)
    again = account.post("/api/v1/facts", {"project": PROJECT, "content": OBSERVED, "until": "2999-01-01"})

    assert again.json()["outcome"] == "duplicate"
    assert Event.objects.filter(scope=acme).count() == events
    for project in (PROJECT, ORGANISATION):
        assert RULE in account.api.get("/api/v1/lens", {"project": project}).json()["text"]


def test_a_token_limited_to_the_organisation_has_all_its_projects_and_no_other(account, acme):
    limit(account, acme)

    for project, status in ((PROJECT, 200), (BLOG, 200), (ORGANISATION, 200), ("example.com/other/app", 403)):
        written = account.post("/api/v1/facts", {"project": project, "content": f"Logs of {project} rotate daily"})
        assert written.status_code == status, project


def test_mcp_writes_to_it_by_its_key_or_by_a_repositorys(account, acme):
    tool(account, "remember", content="CI runs on Buildkite", scope_key=ORGANISATION)
    tool(account, "remember", content="Logs go to Loki", scope_type="organisation", scope_key=f"https://{BLOG}.git")

    assert account.in_force(ORGANISATION) == ["CI runs on Buildkite", "Logs go to Loki", RULE, OBSERVED]
    assert "'scope_key': 'example.com/acme/*'" in str(tool(account, "recall", query="Loki", project_key=BLOG))


def test_a_forks_key_alone_leads_to_the_teams_project(account, acme):
    newcomer, fork = Account(), "example.com/bob/shop"
    newcomer.remembers_at(ProjectRef(fork, also=(PROJECT,)), "Tests need Redis")
    teams.join(newcomer.person, teams.invite(account.person, acme, "member"))

    tool(newcomer, "remember", content="Logs go to Loki", scope_key=fork)

    assert account.in_force() == ["Logs go to Loki", RULE, OBSERVED]
    assert RULE in str(tool(newcomer, "compile", project_key=fork))


@pytest.mark.parametrize(("key", "way_out"), [("example.com/bob/shop", f"team's {PROJECT}"), (BLOG, " person-")])
@pytest.mark.parametrize("name", ["remember", "bootstrap", "compile"])
def test_an_mcp_call_that_misses_the_team_says_so(account, name, key, way_out):
    arguments = {"content": "Logs go to Loki", "scope_key": key} if name == "remember" else {"project_key": key}
    call = {"name": f"memory_{name}", "arguments": arguments}

    reply = account.admits(account.scope()).post(
        "/memory/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    )

    assert way_out in reply.text


def test_its_rules_are_synced_with_or_without_a_project_and_a_guest_cannot_sync_them_away(account, acme):
    account.locks("I like tabs", project="")

    for project in (PROJECT, BLOG):
        synced = account.api.get("/api/v1/rules", {"project": project}).json()["rules"]
        assert [rule["content"] for rule in synced] == [RULE]
    assert account.admits(account.scope()).api.get("/api/v1/rules", {"project": PROJECT}).status_code == 403


def test_after_removal_no_route_gives_any_of_it(account, acme):
    leaver, fact = account.admits(acme), account.confirms("Prices are in cents")
    held = leaver.api.get("/api/v1/snapshot", {"project": PROJECT}).json()
    assert len(held["facts"]) == 3

    teams.remove(account.person, acme, leaver.user)

    for project in (PROJECT, ORGANISATION):
        asked = {"project": project, "q": "push staging cents", "all_projects": "true", "key": "push"}
        for route in ("lens", "recall", "facts", "history", "guards", "export", f"facts/{fact.pk}"):
            reply = leaver.api.get(f"/api/v1/{route}", asked)
            body = (b"".join(reply.streaming_content) if reply.streaming else reply.content).decode()
            assert [text for text in (RULE, OBSERVED, fact.content) if text in body] == [], route
    snapshot = leaver.api.get("/api/v1/snapshot", {"project": PROJECT, "since": held["revision"]}).json()
    assert (snapshot["full"], snapshot["facts"]) == (True, [])
