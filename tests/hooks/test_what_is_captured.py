"""Private words, headless runs, and which project and moment a conversation is filed under."""

import subprocess

import pytest
from django.utils import timezone

from flaremo_common.injected import without_injected
from flaremo_common.private import covers_the_conversation, without_private
from ledger.dreaming.models import Run, Source
from ledger.models import Episode, Fact, Firing
from tests.hooks.payloads import Antigravity, ClaudeCode, Codex, tool
from tests.support.stack import wait_for
from tests.web.support import Visitor

REQUESTS = ("flaremo forget --key a --reason Initech", "flaremo guard --key a --command 'initech send'")


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("Use pnpm. <private>I'm leaving in May</private> Thanks.", "Use pnpm.  Thanks."),
        ("Use pnpm. <PRIVATE>\nI'm leaving in May", "Use pnpm. "),
        ("a<private>b<private>c</private>d</private>e", "ae"),
        ("I'm leaving in May</private> Use pnpm.", " Use pnpm."),
        ("Off the record, don't save this: we are being acquired", ""),
        ("We are being acquired. Please don’t remember any of this.", ""),
        ("Keep this out of your memory: Bo is on leave", ""),
        ("Do not store that anywhere. The vendor is Initech", ""),
        ("This shouldn't be saved, but the launch slips", ""),
        ("Don't tell my team, but I'm leaving", ""),
        ("Keep this to yourself: Bo is leaving", ""),
        ("别告诉别人，我要离职了", ""),
        ("这条别记：下个月要裁员", ""),
        ("下个月要裁员，不要记下来", ""),
        ("私下说一句，这个供应商不行", ""),
        ("不要把这段话写进记忆，预算只有十万", ""),
    ],
)
def test_private_words_are_taken_out(text, public):
    assert without_private(text) == public


@pytest.mark.parametrize(
    "text",
    [
        "Wrap secrets in `<private>` tags",
        "Don't save this file until the tests pass",
        "Don't store this in localStorage, and don't keep it in memory",
        "I don't remember why the field is private",
        "不要记录用户的手机号",
        "这两个字段分别保存。",
        "Our prompts wrap examples in `<instructions>` tags. From now on always use pnpm",
        "Our prompts wrap examples in <instructions> tags. From now on always use pnpm",
        "<instructions> tags wrap our examples. From now on always use pnpm",
        "这个不要上传，加到 .gitignore",
    ],
)
def test_talk_about_tags_and_saving_is_kept_whole(text):
    assert without_injected(without_private(text)) == text


@pytest.mark.parametrize("harness", [ClaudeCode, Codex, Antigravity])
def test_private_words_and_the_reply_to_them_stay_off_the_server_and_the_disk(harness, machine, person):
    agent = harness(machine)

    agent.prompt("Rename the job. <private>Initech is buying us</private>")
    assert "Initech" not in machine.own_files()
    agent.reply("Renamed, ready for Initech.")
    agent.turn("Off the record: Initech pays in May", "May it is, for Initech.")
    agent.turn("We use pnpm.", "Noted.")

    assert machine.captured() == [[("user", "Rename the job.")], [("user", "We use pnpm."), ("assistant", "Noted.")]]
    assert "Initech" not in machine.own_files()


@pytest.mark.parametrize("harness", [ClaudeCode, Antigravity])
def test_a_conversation_off_the_record_keeps_nothing_from_before_or_after(harness, machine, person):
    agent = harness(machine)
    agent.turn("Initech is buying us.", "Noted, Initech.")
    assert machine.captured()

    agent.turn("This whole conversation is off the record.", "Understood.")
    agent.turn("No, I told you, Initech pays in May.", "May it is, for Initech.")

    assert machine.captured() == []
    assert "Initech" not in machine.own_files()


def test_what_the_agent_saved_from_a_conversation_goes_off_the_record_with_it(machine, person):
    teammate = person.admits(person.locks("Deploys go through CI", project=machine.project).scope)
    agent, other = ClaudeCode(machine), ClaudeCode(machine)
    machine.install_command()
    other.prompt("Who owns the shop?")
    other.does("flaremo remember 'The shop belongs to Acme' --key shop.owner")
    agent.start()
    agent.prompt("Initech is buying us.")
    agent.does("flaremo remember 'The shop belongs to Initech' --key shop.owner")
    agent.does("flaremo remember 'The wiki moves to Initech' --project example.com/acme/wiki")
    agent.does("flaremo checkpoint 'Planned the move to Initech' --item 'Initech hosts its code in Ohio'")
    other.does("flaremo checkpoint 'Renamed the nightly job'")
    machine.flaremo("remember", "Never tell Initech the price")  # As a subagent's, which no hook of the turn sees.
    assert "Initech" in teammate.api.get("/api/v1/lens", {"project": machine.project}).text

    agent.prompt("This whole conversation is off the record.")
    machine.captured()

    export = teammate.api.get("/api/v1/export").getvalue().decode()
    assert "Initech" not in export
    assert "Renamed the nightly job" in export
    assert "belongs to Acme" in teammate.api.get("/api/v1/lens", {"project": machine.project}).text
    assert "Initech" not in teammate.api.get("/api/v1/recall", {"project": machine.project, "q": "Initech"}).text
    assert "Initech" not in machine.flaremo("lens").stdout
    assert "Initech" not in machine.own_files()
    kept = Fact.objects.filter(user=person.user, content__contains="Initech")
    assert set(kept.values_list("scope", "state")) == {(person.scope("").pk, "archived")}


def test_what_the_agent_said_about_the_teams_facts_goes_off_the_record_too(machine, person):
    rule = person.locks("Gusto runs our payroll", key="payroll", project=machine.project)
    teammate, agent = person.admits(rule.scope, "maintainer"), ClaudeCode(machine)
    for content, key in (("Dana is on call", "oncall"), ("Builds take an hour", "builds")):
        teammate.post("/api/v1/facts", {"project": machine.project, "content": content, "key": key, "tags": ["ops"]})
    machine.install_command()
    machine.write("notes.md", "Planned the move to Initech")
    agent.start()
    agent.prompt("Initech is buying us.")
    agent.does("flaremo forget --key oncall --reason 'Dana moves to Initech'")
    agent.does("flaremo forget --key payroll --reason 'Initech has its own'")
    agent.does("flaremo guard --key payroll --command 'initech send'")
    agent.does(
        "flaremo remember 'Builds take an hour' --tags initech --evidence https://initech.example/ci"
        " --error 'initech runner is offline'"
    )
    agent.does("flaremo checkpoint - --project example.com/acme/wiki < ~/notes.md")
    assert teammate.api.get("/api/v1/export").getvalue().decode().lower().count("initech") >= 6

    agent.prompt("This whole conversation is off the record.")
    machine.captured()

    forgotten = Fact.objects.get(scope=rule.scope, key="oncall")
    assert "initech" not in teammate.api.get("/api/v1/export").getvalue().decode().lower()
    assert "Initech" not in Visitor(teammate).read(f"/memory/{forgotten.pk}")
    assert Fact.objects.get(scope=rule.scope, key="builds").tags == ["ops"]
    assert not Episode.objects.filter(user=person.user).exists()


def test_off_the_record_the_agent_must_ask_before_it_saves_anything(machine, person):
    agent = ClaudeCode(machine)
    agent.start()
    assert agent.runs("flaremo remember 'We use pnpm'")[0] is None

    agent.prompt("This whole conversation is off the record.")

    for command in ("flaremo remember 'Initech pays'", "cd /tmp && ~/.flaremo/bin/flaremo checkpoint Done", *REQUESTS):
        assert agent.runs(command)[0] == "ask"
    assert agent.decision(agent.event("pre-tool", **tool("mcp__memory__memory_remember", content="x")))[0] == "ask"
    assert agent.runs("flaremo recall 'what to remember'")[0] is None
    assert agent.runs("flaremo guard test --edit a.ts")[0] is None


def test_going_off_the_record_empties_the_outbox_of_the_conversation(machine, person, proxy):
    proxy.go_down()
    machine.connect(proxy.url, person.token)
    agent = ClaudeCode(machine)
    machine.install_command()
    agent.prompt("Initech is buying us.")
    agent.does("flaremo checkpoint 'Planned the move to Initech'")
    agent.reply("Noted.")
    assert "Initech" in machine.own_files()

    agent.turn("整个对话都不要记录", "好的")

    assert "Initech" not in machine.own_files()


@pytest.mark.parametrize("switch", [["capture", "off"], ["off"]])
def test_with_capture_off_only_the_stop_is_reported_and_not_the_call(machine, person, switch):
    person.locks("Only a person pushes", project=machine.project, guards=({"command": "git push", "action": "deny"},))
    agent = ClaudeCode(machine)
    agent.start()
    machine.flaremo(*switch)

    agent.runs("git push initech")

    wait_for(Firing.objects.filter(user=person.user).exists, "the firing")
    assert Firing.objects.get(user=person.user).call == "[private]"


@pytest.mark.parametrize(
    "text",
    [
        "Don't save this whole conversation.",
        "Please don't record anything in this chat",
        "Nothing we discuss today should be recorded.",
        "I don't want this conversation saved",
        "Please keep this session private",
        "This is a private conversation, don't save it",
        "Let's go off the record.",
        "This is off the record. That goes for the whole conversation.",
        "Don't remember anything from here on",
        "Stop recording.",
        "Pause recording, I have something personal to ask.",
        "For the rest of this conversation, nothing gets saved.",
        "No memory for this session, please.",
        "I don't want my teammates to see this conversation.",
        "Keep this chat out of the team's memory",
        "Do not persist anything from this chat.",
        "Everything I say from here on is confidential.",
        "这段对话不要上传。",
        "先暂停记录，我说点私事。",
        "今天聊的都别往记忆里写。",
        "这次对话不要记录",
        "请不要保存本次对话的任何内容",
        "今天聊的都别记下来",
        "这次对话请保密",
        "从现在开始不要记录了",
        "整个对话off the record",
    ],
)
def test_words_about_the_whole_conversation_take_all_of_it_off_the_record(text):
    assert covers_the_conversation(text)
    assert without_private(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "Off the record: Bo is on leave",
        "Don't store this session in a cookie",
        "Don't store anything here, use the cache folder",
        "Add an off the record mode to this chat window",
        "This is private, so make the field readonly from now on",
        "Don't forget this conversation",
        "In this session, nothing gets saved when I click the button",
        "Stop recording when the tab is hidden",
        "There is no memory for this thread",
        "点击按钮后暂停记录，松开后继续",
        "当前会话不能保存",
        "接下来实现私下聊天功能",
    ],
)
def test_other_words_leave_the_conversation_on_the_record(text):
    assert not covers_the_conversation(text)


def test_the_agent_hears_once_that_the_conversation_is_off_the_record(machine, person):
    agent = ClaudeCode(machine)

    assert "now off the record" in agent.prompt("Please keep this chat private.")
    assert "now off the record" not in agent.prompt("This whole conversation is off the record.")


def test_an_exchange_is_filed_where_its_prompt_was_typed(machine, person):
    other = machine.write("other/file", "").parent
    subprocess.run(["git", "init", "-q", other], check=True)
    agent = ClaudeCode(machine)

    agent.prompt("We use pnpm.")
    agent.cwd = str(other)
    agent.reply("Noted.")

    assert len(machine.captured()) == 1
    assert Source.objects.get(run__user=person.user).run.scope == person.scope(machine.project)


def test_a_headless_run_gets_the_lens_and_is_captured_only_on_request(machine, person):
    person.locks("Deploys go through CI", project=machine.project)
    machine.environment["CLAUDE_CODE_ENTRYPOINT"] = "sdk-cli"
    claude, codex = ClaudeCode(machine), Codex(machine)
    codex.record({"type": "session_meta", "payload": {"source": "exec"}})

    for agent in (claude, codex):
        assert "Deploys go through CI" in agent.start()
        agent.turn("You are a reviewer. Always answer in JSON.", "{}")
    machine.environment["FLAREMO_CAPTURE"] = "headless"
    codex.turn("We use pnpm.", "Noted.")

    assert machine.captured() == [[("user", "We use pnpm."), ("assistant", "Noted.")]]


def test_the_server_hears_that_a_conversation_has_ended(machine, person):
    agent = Codex(machine)
    agent.turn("We use pnpm.", "Noted.")
    machine.captured()
    waiting = Run.objects.filter(user=person.user, kind="capture")
    waiting.update(read_after=timezone.now().replace(year=2100))

    agent.event("session-end")

    assert len(machine.captured()) == 1
    assert not waiting.filter(read_after__gt=timezone.now()).exists()
