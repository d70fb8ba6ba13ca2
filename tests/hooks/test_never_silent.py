"""Each way in which a guard can fail to act: it acts anyway, or each conversation's person is told."""

import json
import shutil
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from flaremo_cli.local import files
from ledger.actions import accounts, organisations, pauses, projects, teams
from ledger.models import Token
from tests.hooks.payloads import Antigravity, ClaudeCode, Codex, tool
from tests.support.ledger import Account
from tests.support.stack import ROOT, free_port

FORCE = "git push -f"
LOST = "no longer have access"


@pytest.fixture
def rule(machine, person):
    return person.locks("Never force-push", project=machine.project, guards=({"command": FORCE},))


def before(agent, command):
    """The decision on a command, and what the person is shown."""
    answer = agent.event("pre-tool", **agent.shell(command))
    return answer.get("hookSpecificOutput", {}).get("permissionDecision"), answer.get("systemMessage", "")


def copy_of_guards(machine):
    return next(machine.home.glob(".flaremo/guards/*/*.json"))


@pytest.mark.parametrize("end", ["expires_at", "revoked_at"])
def test_guards_outlast_their_token_and_every_conversation_is_told(machine, person, rule, end):
    first, second = Codex(machine), Codex(machine)
    first.begin("Hello")
    Token.objects.filter(user=person.user).update(**{end: timezone.now() - timedelta(minutes=1)})

    assert "last known guards still act" in first.prompt("Go on.")
    assert "flaremo login" in json.loads(first.output)["systemMessage"]
    assert before(first, FORCE) == ("deny", "")
    assert "last known guards still act" in second.start()
    assert before(second, FORCE) == ("deny", "")


@pytest.mark.parametrize("credentials", [{}, {"pat": "mistyped"}, {"pat": "a", "url": "http://a b"}])
def test_guards_outlast_a_lost_or_broken_log_in(machine, rule, live, credentials):
    Codex(machine).start()
    machine.write(".flaremo/credentials", json.dumps({"url": live.url} | credentials))

    decision, told = before(Codex(machine), FORCE)

    assert decision == "deny"
    assert "last known guards" in told


def test_an_outage_is_told_once_and_ends_with_the_next_answer(machine, person, rule, proxy):
    machine.connect(proxy.url, person.token)
    agent = Codex(machine)
    agent.start()
    proxy.go_down()

    assert "may be out of date" in agent.prompt("Go on.")
    assert agent.prompt("And on.") == ""
    assert "may be out of date" in before(Codex(machine), "ls")[1]
    proxy.come_back()
    agent.prompt("Again.")
    assert before(Codex(machine), "ls") == (None, "")


@pytest.mark.parametrize("content", [None, b"", b'[\n{"format": 2, "rev', b"\0" * 99], ids=repr)
def test_a_missing_or_damaged_copy_is_fetched_before_the_call(machine, rule, content):
    if content is not None:
        Codex(machine).start()
        copy_of_guards(machine).write_bytes(content)

    assert before(Codex(machine), FORCE) == ("deny", "")


def test_a_copy_with_one_damaged_project_is_fetched_before_the_call(machine, rule):
    Codex(machine).start()
    copy = copy_of_guards(machine)
    copy.write_bytes(copy.read_bytes().replace(b'"rules"', b"rules"))

    assert before(Codex(machine), FORCE) == ("deny", "")


def test_with_no_copy_and_no_server_each_conversation_is_told_once(machine):
    machine.connect(f"http://127.0.0.1:{free_port()}", "a-token")
    first, second, without_messages = Codex(machine), Codex(machine), Antigravity(machine)

    assert "calls run unchecked" in before(first, FORCE)[1]
    assert before(first, FORCE) == (None, "")
    assert "calls run unchecked" in before(second, FORCE)[1]
    without_messages.runs(FORCE)
    assert "calls run unchecked" in without_messages.reads("a.txt")


def test_a_call_that_cant_be_read_is_told_of_every_time(machine, rule):
    for _ in range(2):
        assert "ran unchecked" in machine.flaremo("hook", "codex", "pre-tool", stdin=b'{"tool_name": ').stdout


def test_a_call_that_cant_be_read_is_told_of_where_no_message_can_be_shown(machine, rule):
    agent = Antigravity(machine)
    agent.begin("Hello")
    machine.flaremo("hook", agent.name, "pre-tool", stdin=b'{"toolCall": ')

    assert "ran unchecked" in agent.reads("a.txt")
    assert "ran unchecked" not in Antigravity(machine).begin("Hello")


def test_a_command_given_as_words_is_judged_and_one_in_an_unknown_field_is_told_of(machine, rule):
    agent = Codex(machine)

    assert before(agent, ["bash", "-lc", FORCE]) == ("deny", "")
    assert "ran unchecked" in agent.event("pre-tool", **tool("Bash", line=FORCE))["systemMessage"]


@pytest.mark.parametrize("command", ["true; " * 20_000, "nohup " * 20 + FORCE], ids=["long", "nested"])
def test_a_command_that_is_checked_only_in_part_is_told_of(machine, rule, command):
    assert "too long or too deeply nested" in before(Codex(machine), command)[1]


def test_on_a_full_disk_new_guards_act_and_the_person_is_told(machine, person, rule):
    agent = Codex(machine)
    agent.start()
    person.locks("Never publish", project=machine.project, guards=({"command": "npm publish"},))

    def without_room(event, **fields):
        """No file may grow, as on a full disk."""
        payload = json.dumps({"session_id": agent.session, "cwd": agent.cwd} | fields).encode()
        command = f"ulimit -f 0; exec '{sys.executable}' -B -m flaremo_cli hook codex {event}"
        return machine.run(command, stdin=payload, PYTHONPATH=str(ROOT)).stdout

    assert "full or read-only" in without_room("user-prompt", prompt="Go on.")
    assert '"deny"' in without_room("pre-tool", **agent.shell("npm publish"))
    assert '"deny"' in without_room("pre-tool", **agent.shell(FORCE))


def test_with_no_usable_folder_guards_act_and_a_reminder_still_comes_once(machine, person, rule, live, tmp_path):
    person.locks("Run frozen", project=machine.project, guards=({"command": "uv run", "action": "remind"},))
    home = machine.write("a file", "") / "flaremo"
    machine.environment |= {"FLAREMO_HOME": str(home), "FLAREMO_URL": live.url, "FLAREMO_PAT": person.token}
    machine.environment["TMPDIR"] = str(tmp_path)
    agent = ClaudeCode(machine)

    decision, told = before(agent, FORCE)

    assert decision == "deny"
    assert "full or read-only" in told
    assert [before(agent, "uv run a")[0] for _ in range(2)] == ["deny", None]
    machine.environment["TMPDIR"] = str(home)
    assert before(agent, "uv run a")[0] == "ask"


def test_a_guard_file_of_format_1_acts_until_the_server_answers(machine):
    url = f"http://127.0.0.1:{free_port()}"
    machine.connect(url, "a-token")
    machine.write(f".flaremo/accounts/{files.digest(url, 'a-token')}", '{"account": "ann"}')
    saved = machine.write(f".flaremo/guards/{files.digest(url, 'ann')}/{files.digest(machine.project)}.json", "")
    shutil.copy(ROOT / "tests/hooks/fixtures/guards-v1.json", saved)

    decision, told = before(Codex(machine), FORCE)

    assert decision == "deny"
    assert "may be out of date" in told


def test_a_guard_that_this_release_cant_read_is_told_of_and_not_widened(machine, rule):
    Codex(machine).start()
    saved = copy_of_guards(machine)
    saved.write_text(saved.read_text().replace('"command":', '"on_day": "friday", "command":'))

    decision, told = before(Codex(machine), FORCE)

    assert decision is None
    assert "Upgrade" in told


def test_a_limited_token_doesnt_take_away_another_tokens_guards(machine, person, rule, live):
    agent = Codex(machine)
    agent.start()
    other = projects.create(person.person, "git.example/team/other")
    limited = accounts.issue_token(person.person, "CI", projects=[other])[1]

    assert "No guard" in machine.flaremo("guard", FLAREMO_PAT=limited).stdout
    assert before(agent, FORCE) == ("deny", "")


@pytest.fixture(params=["project", "organisation", "project beside one's own"])
def team(request, machine, person):
    """Another person, and their scope with a guard, which the machine's person has joined."""
    owner = Account()
    scope = owner.scope(machine.project)
    if request.param == "organisation":
        scope = organisations.create(owner.person, "git.example/team/*", [scope])
    elif request.param != "project":
        person.confirms("Be brief", project=machine.project)
    owner.locks("Never force-push", project=scope.key, guards=({"command": FORCE},))
    teams.join(person.person, teams.invite(owner.person, scope, "member"))
    return owner.person, scope


def test_leaving_removes_the_rules_and_the_person_is_told_once(machine, person, team):
    agent = Codex(machine)
    agent.start()
    assert before(agent, FORCE)[0] == "deny"

    teams.remove(*team, person.user)

    assert f"no longer have access to {team[1].key}" in agent.prompt("Go on.")
    assert before(agent, FORCE) == (None, "")
    assert LOST not in agent.prompt("And on.")
    assert LOST not in Codex(machine).start()


def test_a_loss_that_was_learnt_elsewhere_is_told_in_the_repositorys_next_conversation(machine, person, team):
    machine.flaremo("guard")
    teams.remove(*team, person.user)
    machine.flaremo("guard", cwd=machine.home)
    person.locks("Never publish", project="", guards=({"command": "npm publish"},))

    assert LOST in Codex(machine).start()


def test_someone_who_is_invited_back_is_told_of_no_loss(machine, person, team):
    machine.flaremo("guard")
    teams.remove(*team, person.user)
    machine.flaremo("guard")
    teams.join(person.person, teams.invite(*team, "member"))

    assert LOST not in Codex(machine).start()


def test_the_repositorys_guards_act_with_no_log_in_and_a_bad_one_is_told_of(machine):
    rules = [{"content": "Never force-push", "guards": [{"command": FORCE}]}]
    machine.write("shop app/.flaremo-rules.json", json.dumps({"format": 1, "rules": rules}))
    agent = Codex(machine)

    assert "the repository's rule" in agent.runs(FORCE)[1]
    assert before(agent, "ls") == (None, "")
    rules.append({"content": "Bad", "guards": [{"command": "^git .*"}]})
    machine.write("shop app/.flaremo-rules.json", json.dumps({"format": 1, "rules": rules}))
    decision, told = before(agent, FORCE)
    assert decision == "deny"
    assert "some of its guards don't act" in told


def test_a_refusal_by_a_synced_rule_says_how_the_file_is_brought_up_to_date(machine, rule):
    machine.flaremo("sync")
    shutil.rmtree(machine.home / ".flaremo")

    assert "`flaremo sync` mends it" in Codex(machine).runs(FORCE)[1]


def test_guards_that_went_with_a_removed_remote_are_told_of(machine, rule):
    Codex(machine).start()

    machine.run("git remote remove origin")

    assert "remote was removed" in before(Codex(machine), FORCE)[1]


def test_a_reminder_comes_again_after_compaction(machine, person):
    person.locks("Run frozen", project=machine.project, guards=({"command": "uv run", "action": "remind"},))
    agent = ClaudeCode(machine)
    agent.start()
    assert [agent.runs("uv run a")[0] for _ in range(2)] == ["deny", None]

    agent.compact()

    assert [agent.runs("uv run a")[0] for _ in range(2)] == ["deny", None]


def test_a_refusal_links_to_the_rule_and_a_pause_works_at_once_and_ends_offline(machine, person, rule, live):
    synced = [{"content": rule.content, "guards": rule.guards}]
    machine.write("shop app/.flaremo-rules.json", json.dumps({"format": 1, "rules": synced}))
    agent = Codex(machine)
    agent.start()
    assert f"{live.url}/memory/{rule.pk}" in agent.runs(FORCE)[1]

    pauses.pause(person.person, rule.pk)

    assert before(agent, FORCE) == (None, "")
    saved, until = copy_of_guards(machine), rule.pauses.get().until.timestamp()
    saved.write_text(saved.read_text().replace(str(until), str(until - 3601)))
    assert before(Codex(machine), FORCE)[0] == "deny"


def test_reads_and_mcp_tools_are_guarded(machine, person):
    guards = ({"read": ".env*", "unless": ".env.example"}, {"tool": "github/merge_pull_request", "action": "ask"})
    person.locks("Secrets and merges are mine", project=machine.project, guards=guards)
    agent = ClaudeCode(machine)

    def decision(name, **arguments):
        return agent.decision(agent.event("pre-tool", **tool(name, **arguments)))[0]

    assert decision("Read", file_path=f"{agent.cwd}/.env") == "deny"
    assert decision("Read", file_path=f"{agent.cwd}/.env.example") is None
    assert decision("Grep", pattern="KEY", glob=".env*") == "deny"
    assert decision("Monitor", command="tail -f .env") == "deny"
    assert decision("mcp__github__merge_pull_request", number=1) == "ask"
    assert decision("mcp__github__get_pull_request", number=1) is None
