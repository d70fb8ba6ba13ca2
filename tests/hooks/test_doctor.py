import json

import pytest

from flaremo_cli.commands import doctor
from tests.hooks.payloads import ClaudeCode, Codex
from tests.support.stack import free_port, wait_for


def findings(machine):
    done = machine.flaremo("doctor", "--json")
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    assert all(check["remedy"] for check in report["checks"] if check["result"] in ("warning", "failed"))
    return {check["check"]: f"{check['result']}: {check['detail']} {check['remedy']}" for check in report["checks"]}


def test_a_working_set_up_passes_every_check(machine, person, live):
    person.locks("Deploys go through CI", project=machine.project)
    machine.flaremo("init", "--harness", "claude-code", FLAREMO_LANG="zh")
    machine.flaremo("reader", "off")
    ClaudeCode(machine).start()
    wait_for(lambda: live.get("/api/v1/status", person.token).json["worker"]["alive"], "the worker")

    found = findings(machine)

    assert list(found) == ["server", "token", "clock", "project", "hooks", "model", "worker", "reader", "outbox"]
    assert all(text.startswith("ok") for text in found.values()), found
    assert "last ran" in found["hooks"]
    assert "✓ 服务" in machine.flaremo("doctor", FLAREMO_LANG="zh").stdout


def test_a_hook_is_ticked_only_once_it_has_run(machine):
    def results():
        checks = json.loads(machine.flaremo("doctor", "--json").stdout)["checks"]
        return {check["result"]: check["detail"] for check in checks if check["check"] == "hooks"}

    machine.connect(f"http://127.0.0.1:{free_port()}", "a-token")
    machine.flaremo("init", "--harness", "claude-code")
    assert list(results()) == ["warning"]

    ClaudeCode(machine).start()

    found = results()
    assert "session-start" in found["ok"]
    assert "pre-tool" in found["skipped"]


def test_without_a_server_the_local_checks_still_run(machine):
    machine.connect(f"http://127.0.0.1:{free_port()}", "a-token")
    machine.flaremo("init", "--harness", "codex")
    Codex(machine).turn("Hello", "Hi")

    found = findings(machine)

    assert found["server"].startswith("failed")
    assert "flaremo serve" in found["server"]
    assert found["token"].startswith("skipped")
    assert "/hooks" in found["hooks"]
    assert "flaremo outbox flush" in found["outbox"]


@pytest.mark.parametrize("variable", ["CODEX_SANDBOX_NETWORK_DISABLED", "SANDBOX_RUNTIME"])
def test_in_a_sandbox_the_messages_name_it_and_the_way_through(variable, machine):
    machine.connect(f"http://127.0.0.1:{free_port()}", "a-token")
    machine.write(".flaremo/outbox", "A file, so that nothing can be queued")
    machine.environment[variable] = "1"

    for text in (machine.flaremo("remember", "The importer reads CSV").stderr, findings(machine)["server"]):
        assert "sandbox" in text
        assert "here-document" in text
        assert "flaremo serve" not in text


def test_a_bad_token_and_damaged_hooks_are_named_with_their_remedies(machine, live):
    machine.connect(live.url, "a-wrong-token")
    machine.flaremo("init", "--harness", "claude-code")
    settings = machine.home / ".claude/settings.json"
    whole = settings.read_text()

    settings.write_text(whole.replace('"Stop"', '"Stopped"'))
    found = findings(machine)
    assert "flaremo login" in found["token"]
    assert "incomplete" in found["hooks"]
    settings.write_text(whole[:-5])
    assert "valid JSON" in findings(machine)["hooks"]
    settings.write_text(whole)
    (machine.home / ".flaremo/bin/flaremo").unlink()
    assert "doesn't start" in findings(machine)["hooks"]


def test_a_wrong_clock_a_failed_model_and_a_silent_worker_are_noticed():
    status = {"time": "2020-01-01T00:00:00+00:00", "backlog": 3, "worker": {"alive": False}}

    assert "NTP" in doctor._check_clock(status).remedy
    assert doctor._check_model("failed").result == "failed"
    assert doctor._check_worker(status).result == "failed"


def test_synced_files_that_are_out_of_date_are_pointed_out(machine, person):
    person.locks("Deploys go through CI", project=machine.project)
    machine.flaremo("sync")
    assert findings(machine)["project"].startswith("ok")

    person.locks("Never force-push", project=machine.project)

    assert "out of date: AGENTS.md and .flaremo-rules.json Run `flaremo sync`" in findings(machine)["project"]
