"""Gives the model a repository's rules when it first works there, in a conversation that began elsewhere."""

from flaremo_cli.guards import judging, store
from flaremo_cli.hooks import block
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.tool_calls import ToolCall
from flaremo_cli.local import background
from flaremo_cli.memory import switches
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import tr
from flaremo_common.guards.matching import Judgement
from flaremo_common.text import strip_markers


def rules_on_arrival(conversation: Conversation, call: ToolCall, kept: store.Kept) -> str:
    """One repository's at most, since a hook's output is limited. Another's come with a later call."""
    state = conversation.state
    if not conversation.keeps_state or not state.projects_given:
        return ""
    for here in _projects_worked_in(conversation, call, kept):
        if here.key in state.projects_given or not kept.knows(here) or not switches.memory_is_on(here):
            continue
        state.projects_given.append(here.key)
        background.start("guard", cwd=here.root)  # For the files that its facts are about.
        rules = block.rules_block(conversation.harness, here.root)
        if not set(rules.ids) <= set(state.in_lens):
            state.in_lens = list(dict.fromkeys(state.in_lens + rules.ids))
            name = strip_markers(here.root.name)[:80]
            return tr(f"These rules hold in {name}:\n", f"以下规矩适用于 {name}：\n") + rules.text
    return ""


def _projects_worked_in(conversation: Conversation, call: ToolCall, kept: store.Kept) -> list[Project]:
    places = judging.Places(kept, conversation.project)
    touched = Judgement(judging.call_here(call.script, call.changes, call.cwd, call.reads), places.rules_at).shares()
    # One that a call only names, as with `gh --repo`, has no folder here.
    return [rules.project for rules in touched if isinstance(rules, judging.ProjectRules) and rules.project.path]
