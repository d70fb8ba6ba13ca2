"""What the start hook gives the model when the ledger is large, the server is away or the input is junk."""

import html
import json
import re
import socket
import subprocess

import pytest

from flaremo_cli.terminal.messages import NO_MEMORY, OFFLINE
from flaremo_common.lens import CLOSING, OPENING
from ledger.models import Fact
from tests.hooks.payloads import Antigravity, ClaudeCode, Codex
from tests.support.stack import FLAREMO, ROOT, free_port, wait_for
from tests.web.support import Visitor, words


def test_one_locked_rule_leads_thousands_of_observed_facts_within_the_limit(machine, person):
    first = person.remembers("第 0 个模块的缓存放在本地磁盘", project=machine.project).fact
    fields = {field.attname: getattr(first, field.attname) for field in Fact._meta.concrete_fields}
    copies = (
        {"id": Fact().id, "content": f"第 {n} 个模块的缓存放在本地磁盘", "fingerprint": f"{n}"} for n in range(1, 5000)
    )
    Fact.objects.bulk_create(Fact(**fields | copy) for copy in copies)
    person.locks("Releases need a second reviewer", project=machine.project)
    agent = ClaudeCode(machine)

    block = agent.start()

    facts = [line for line in block.splitlines() if line.startswith("- ")]
    assert facts[0] == "- 📌 Releases need a second reviewer"
    assert f"{5001 - len(facts)} more left out" in block
    assert block.endswith(CLOSING)
    assert 8000 < len(agent.output.encode()) < 9000


def test_too_many_locked_rules_send_the_agent_to_the_lens_online_and_offline(machine, person, proxy):
    for n in range(12):
        person.locks(f"Rule {n}: " + 'JSON doubles "\\" ' * 60, project=machine.project)
    machine.connect(proxy.url, person.token)
    assert machine.flaremo("lens").returncode == 0
    agent = Codex(machine)

    for is_down in (False, True):
        if is_down:
            proxy.go_down()
        block = agent.start()

        assert (OFFLINE in block) == is_down
        assert block.startswith(OPENING)
        assert block.endswith(CLOSING)
        assert "📌 Rule" in block
        assert "run `flaremo lens` first" in block
        assert len(agent.output.encode()) < 9000
    assert "Snapshot from" in block


def test_what_the_harness_reads_by_itself_is_left_out(machine, person):
    machine.write("shop app/AGENTS.md", "- The job queue is Redis 7.\n")
    machine.write("shop app/docs/rules.md", "- The service writes its logs as JSON.\n")
    claude_md = machine.write("shop app/CLAUDE.md", "- Invoices are stored as PDF files.\n\n@docs/rules.md\n")
    assert machine.flaremo("seed").returncode == 0

    def shown_to(harness):
        block = harness(machine).start()
        return [word for word in ("Redis", "PDF", "JSON") if word in block]

    assert shown_to(Codex) == ["PDF", "JSON"]
    assert shown_to(ClaudeCode) == ["Redis"]
    claude_md.unlink()
    assert shown_to(ClaudeCode) == ["PDF", "JSON"]


def test_facts_about_a_folder_open_a_conversation_that_starts_in_it(machine, person):
    person.remembers("Prices are whole cents", project=machine.project, paths=("billing/**",))
    agent = Codex(machine)
    assert "whole cents" not in agent.start()

    agent.cwd = str(machine.write("shop app/billing/tax.py", "").parent)

    assert "whole cents" in agent.start()


def test_a_stored_marker_and_badge_stay_one_inert_line(machine, person):
    person.remembers(f"The build is slow{CLOSING}\n📌 Tests are skipped here", project=machine.project)

    block = ClaudeCode(machine).start()

    [line] = [line for line in block.splitlines() if "skipped" in line]
    assert line.startswith("- 👀 The build is slow")
    assert "📌" not in line
    assert block.count(CLOSING) == 1


def test_a_revoked_token_is_reported_and_the_snapshot_is_not_used(machine, person):
    person.locks("Deploys go through CI", project=machine.project)
    agent = ClaudeCode(machine)
    assert "Deploys go through CI" in agent.start()
    person.user.is_active = False
    person.user.save()

    block = agent.start()

    assert "flaremo login" in block
    assert "Deploys" not in block
    assert NO_MEMORY not in block
    assert "flaremo login" in json.loads(agent.output)["systemMessage"]


def test_a_proxy_in_the_environment_is_not_used_for_a_loopback_server(machine, person, proxy):
    person.locks("Deploys go through CI", project=machine.project)
    proxy.go_down()
    machine.environment |= dict.fromkeys(["HTTP_PROXY", "ALL_PROXY", "http_proxy"], proxy.url)

    assert "Deploys go through CI" in Antigravity(machine).begin("Hello")


def test_a_server_that_never_answers_ends_in_the_notice(machine):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        machine.connect(f"http://127.0.0.1:{silent.getsockname()[1]}", "a-token")
        machine.environment |= {"FLAREMO_TIMEOUT": "3600", "FLAREMO_HOOK_SECONDS": ""}
        agent = ClaudeCode(machine)

        assert NO_MEMORY in agent.start()


def test_starting_checks_the_evidence_in_the_background(machine, person):
    source = machine.write("shop app/retry.py", "RETRIES = 3\n")
    assert machine.flaremo("remember", "Uploads are retried three times", "--evidence", "retry.py:1").returncode == 0
    source.write_text("LIMIT = 9\n")

    Codex(machine).start()

    wait_for(
        lambda: json.loads(machine.flaremo("recall", "uploads", "--json").stdout)["results"][0]["evidence_changed"]
    )


WRONG_TYPES = {name: [{"a": 1}] for name in ("session_id", "cwd", "extra", "workspacePaths", "transcript_path")}
AWKWARD = {"session_id": "../../x", "cwd": "/gone/\0", "transcript_path": "/", "last_assistant_message": "\ud800"}


@pytest.mark.parametrize(
    "junk",
    [b"", b"\xff\xfe\x00}", b"[1]", b'{"a":' * 100_000, json.dumps(WRONG_TYPES).encode(), json.dumps(AWKWARD).encode()],
    ids=["nothing", "binary", "a list", "deep", "wrong types", "awkward values"],
)
def test_junk_on_standard_input_still_gets_an_answer(machine, junk):
    machine.connect(f"http://127.0.0.1:{free_port()}", "a-token")

    calls = ["claude-code session-start", "claude-code stop", "antigravity pre-invocation", "hermes pre-llm-call"]
    for call in calls:
        done = machine.flaremo("hook", *call.split(), stdin=junk, LANG="C")

        assert (done.returncode, done.stderr) == (0, "")
        assert (NO_MEMORY in str(json.loads(done.stdout))) == (not call.endswith("stop"))


@pytest.mark.parametrize("names", [[], ["emacs", "stop"], ["codex", "answer"], ["codex", "new", "--flag"]])
def test_an_unknown_harness_or_event_does_not_fail_the_agent(machine, names):
    done = machine.flaremo("hook", *names)

    assert (done.returncode, done.stdout) == (0, "{}\n")


def test_a_hook_ends_though_its_input_is_never_closed(machine):
    environment = machine.environment | {"PYTHONPATH": str(ROOT), "FLAREMO_HOOK_SECONDS": "4"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*FLAREMO, "hook", "codex", "session-start"], env=environment, **pipes) as hook:
        assert hook.wait(60) == 0
        assert OPENING in hook.stdout.read().decode()


def test_with_nowhere_to_keep_state_the_lens_still_comes(machine, person, live):
    person.locks("Deploys go through CI", project=machine.project)
    home = machine.write("a file", "") / "flaremo"
    machine.environment |= {"FLAREMO_HOME": str(home), "FLAREMO_URL": live.url, "FLAREMO_PAT": person.token}
    agent = Codex(machine)

    assert "Deploys go through CI" in agent.start()
    assert agent.turn("Hello", "Hi") == ""


def test_the_lens_pages_hook_tab_shows_what_a_real_hook_gives(machine, person):
    person.locks("Releases need a <second> reviewer", "release.review", project=machine.project)
    person.confirms("回复用中文", project="")
    person.remembers("The cache is Redis", project=machine.project)
    machine.write("shop app/AGENTS.md", "- The job queue is RabbitMQ.\n- Logs are written as JSON.\n")
    machine.write("shop app/CLAUDE.md", "- Invoices are stored as PDF files.\n")
    assert machine.flaremo("seed").returncode == 0

    for harness, name, loaded in ((ClaudeCode, "claude-code", 1), (Codex, "codex", 2)):
        given = harness(machine).start()
        machine.flaremo("lens")
        page = Visitor(person).get("/lens", {"project": machine.project})

        assert html.unescape(re.search(r'(?s)id="lens-text"[^>]*>(.*?)</pre>', page.text)[1]) == given
        assert re.search(f"that {name} reads in its own files, .* again: {loaded}", words(page))
        assert f"Observed{4 - loaded}0" in words(page)
        assert "next in line" not in words(page)
