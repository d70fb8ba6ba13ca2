"""Two conversations in one checkout each keep their own checkpoint and their own reminder."""

import shlex

from flaremo_cli.hooks.block import REMINDER_HEADING
from tests.hooks.payloads import ClaudeCode


def saves(agent, *arguments):
    done = agent.machine.flaremo(*arguments)
    agent.event("post-tool", **agent.shell(shlex.join(["flaremo", *arguments])), tool_response={"stdout": done.stdout})


def test_a_compacted_conversation_closes_with_its_own_checkpoint(machine, person):
    machine.flaremo("checkpoint", "Yesterday's release went out")
    first, second, third = ClaudeCode(machine), ClaudeCode(machine), ClaudeCode(machine)
    for agent in (first, second, third):
        agent.start()

    saves(first, "checkpoint", "Moved the cart to Redis")
    saves(second, "checkpoint", "Redrew the login page")

    assert "Moved the cart to Redis" in first.start("compact")
    assert "Redrew the login page" in second.start("compact")
    assert "release went out" in third.start("compact")
    assert "Redrew the login page" in ClaudeCode(machine).start()


def test_what_one_conversation_saves_leaves_the_others_reminder_due(machine, person):
    first, second = ClaudeCode(machine), ClaudeCode(machine)
    for agent in (first, second):
        agent.start()
        for number in range(4):
            agent.prompt(f"Go on to step {number}")

    saves(second, "remember", "The cart lives in Redis")

    assert REMINDER_HEADING in first.reply("Done")
    assert REMINDER_HEADING not in second.reply("Done")
