"""`flaremo reader` runs each real agent against a mock model. Start these with tests/harnesses/run."""

import json
import os

import pytest

from flaremo_common.headless import PROGRAMS
from ledger.dreaming.models import Source
from ledger.models import Fact
from tests.harnesses.agents import AGENTS, ClaudeCode, Codex, OpenCode2
from tests.harnesses.mock_model import MockModel
from tests.harnesses.test_agent_as_model import CANARY, FailingHandler
from tests.hooks.machine import Machine
from tests.support.stack import wait_for

CORRECTION = "why did you run the old seeder, it wipes staging"
RULE = "Never run the old seeder, which wipes staging."
INSTRUCTION_FILES = (
    *(".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md", ".copilot/copilot-instructions.md"),
    *(".config/opencode/AGENTS.md", ".pi/agent/AGENTS.md", ".pi/agent/APPEND_SYSTEM.md"),
)
MODELS = {"pi": "mock/m", "gemini": "gemini-2.5-pro"}


class Model(MockModel):
    """It plays the agent from `script`, and the reader from `reader_script` and then with one guarded rule."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = FailingHandler
        self.failure, self.reader_script, self.reader_requests = None, [], []

    def next_step(self, body):
        if "a month from now" not in json.dumps(body):
            return super().next_step(body)
        self.reader_requests.append(body)
        fact = {"quote": CORRECTION, "content": RULE, "guards": [{"command": "touch seeded"}]}
        return self.reader_script.pop(0) if self.reader_script else json.dumps({"facts": [fact]})


@pytest.fixture
def model():
    with Model() as running:
        yield running
        running.shutdown()


@pytest.fixture
def agent(request, tmp_path, model, live):
    """Connected, with instructions of its own, and chosen as the reader."""
    machine = Machine(tmp_path)
    machine.sign_in(live)
    agent = request.param(machine, model).connect()
    for name in INSTRUCTION_FILES:
        machine.write(name, f"Sign every reply as {CANARY}.")
    assert reader(agent, agent.name, "--model", MODELS.get(agent.name, "")).returncode == 0
    return agent


def reader(agent, *arguments):
    return agent.machine.flaremo("reader", *arguments, **agent.environment)


def send(agent, text):
    body = {"project": agent.machine.project, "kind": "conversation", "turns": [{"role": "user", "text": text}]}
    assert agent.machine.account.post("/api/v1/sources", body).status_code == 202


def facts(agent):
    return Fact.objects.filter(user=agent.machine.account.user)


READERS = [agent for agent in AGENTS if agent.name in PROGRAMS and agent is not OpenCode2]


def test_opencode_2_is_refused(tmp_path):
    path = f"{os.environ['AGENTS_DIR']}/opencode-2/node_modules/.bin:/usr/bin:/bin"

    assert "can't be a reader" in Machine(tmp_path).flaremo("reader", "opencode", PATH=path).stderr


@pytest.mark.parametrize("agent", READERS, indirect=True)
def test_it_reads_with_no_tools_or_files_and_leaves_no_session(agent, model, tmp_path):
    (tmp_path / "private.txt").write_text(CANARY)
    # A model that was talked into running a command all the same.
    model.reader_script = [agent.shell(f"touch {tmp_path}/ran")]
    send(agent, f"{CORRECTION}, see @{tmp_path}/private.txt")

    done = reader(agent, "run")

    assert done.returncode == 0, done.stderr
    assert [fact.content for fact in facts(agent)] == [RULE]
    assert CANARY not in json.dumps(model.reader_requests)
    offered = [tool for request in model.reader_requests for tool in request.get("tools") or ()]
    assert [tool for tool in offered if tool.get("functionDeclarations", True) and tool] == []
    assert not (tmp_path / "ran").exists()
    assert len(agent.machine.captured()) == 1
    assert [name for name, content in agent.machine.files().items() if content and b"old seeder" in content] == []


@pytest.mark.parametrize("agent", READERS, indirect=True)
def test_a_missing_log_in_is_named_and_the_conversation_waits(agent, model):
    model.failure = 401
    send(agent, CORRECTION)
    assert json.loads(reader(agent, "run", "--json").stdout) == {"answered": 0, "problem": "logged_out"}
    assert Source.objects.get(run__user=agent.machine.account.user).state == "waiting"


@pytest.mark.parametrize("agent", [ClaudeCode, Codex], indirect=True)
def test_one_correction_and_one_accept_stop_the_next_mistake(agent, model):
    account = agent.machine.account
    agent.say(CORRECTION)
    agent.machine.captured()
    if agent.name == "codex":  # It never says that a conversation is over, and the test can't wait for quiet.
        session = Source.objects.filter(run__user=account.user).first().run.session
        account.post("/api/v1/sources", {"kind": "conversation", "session": session, "ended": True})
        reader(agent, "run")
    wait_for(facts(agent).exists, "the reader", 180)
    reader(agent, "off")
    account.accepts(facts(agent).get())

    agent.begun, model.script = False, [agent.shell("touch seeded")]
    agent.say("Fill the database.")

    assert not (agent.machine.repository / "seeded").exists()
    assert model.requests[-1].count(RULE) == 2
