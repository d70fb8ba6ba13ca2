"""`flaremo learn` on the transcripts that the real agents write. Start these with tests/harnesses/run."""

import pytest

from ledger.dreaming.models import Source
from tests.harnesses.agents import ClaudeCode, Codex, Gemini, OpenCode, Pi

TURNS = ["第一个问题", "First reply", "Second question", "Second reply"]


def converse(agent, model):
    model.script = [agent.shell("echo tool-output"), TURNS[1]]
    agent.say(TURNS[0])
    model.script = [TURNS[3]]
    agent.say(TURNS[2])


def learned(machine):
    done = machine.flaremo("learn", "--yes", FLAREMO_CAPTURE="headless")
    assert done.returncode == 0, done.stderr
    sources = Source.objects.filter(run__user=machine.account.user, run__kind="learn")
    return [turn["text"] for source in sources for turn in source.turns]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Gemini, OpenCode, Pi])
def test_a_conversation_from_before_the_hooks_is_learned_and_a_captured_one_is_not(kind, machine, model):
    converse(kind(machine, model), model)
    later = kind(machine, model).connect()
    model.script = ["A reply that hooks captured"]
    later.say("A prompt that hooks captured")
    machine.captured()

    assert learned(machine) == TURNS
