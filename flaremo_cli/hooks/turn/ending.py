"""A turn's beginning and end. The agent is sent back once with what it owes, and then the person is told."""

import contextlib
import time

from flaremo_cli.errors import CliError
from flaremo_cli.hooks import deadline, guard_notices
from flaremo_cli.hooks.conversation import Conversation
from flaremo_cli.hooks.turn import journal, wording
from flaremo_cli.hooks.turn.record import Record
from flaremo_cli.hooks.turn.rules import rules_at
from flaremo_cli.repo.git import find_repository
from flaremo_cli.terminal.messages import tr

TYPE_CHECKING = False  # Most turns have nothing to judge.
if TYPE_CHECKING:
    from flaremo_common.guards.judge import Violation


def begin(conversation: Conversation) -> str:
    """The person has sent a prompt. Returns what the agent should be told of the last turn."""
    if not conversation.keeps_state:
        return ""
    journal.note_prompt(conversation.harness, conversation.session)
    record = Record(conversation.harness, conversation.session)
    untold, record.untold = record.untold, ""
    texts = [untold and wording.enclosed(guard_notices.for_the_model(untold))]
    if record.waits_for_prompt:
        found = _judged(conversation, record)
        texts.append(wording.for_agent(found) if found else "")
        record.waits_for_prompt, record.sent_back, record.is_open = False, bool(found), bool(found)
    elif record.sent_back:  # The person interrupted the agent after it was sent back, so the turn is over.
        record.is_open = False
    if not record.is_open:  # An interrupted turn goes on, so that what it changed is still judged.
        _restart(record, is_open=True)
    return "\n".join(filter(None, texts)) if _saved(record) else ""


def note_baseline(conversation: Conversation) -> None:
    """What was changed before the turn, so that the person's lines in a file aren't taken for the agent's."""
    record = Record(conversation.harness, conversation.session)
    if record.has_baseline or not record.is_open:
        return
    record.has_baseline = True
    here = find_repository(conversation.cwd)
    others = (find_repository(conversation.cwd / root) for root in record.changed)
    for repository in {each.root: each for each in (here, *others) if each}.values():
        for rules in rules_at(repository.root):
            from flaremo_cli.hooks.turn.work_tree import WorkTree

            tree, root = WorkTree(repository, rules.guarded), str(repository.root)
            # An ignored file may hold secrets, so git is given no copy.
            with_text = tree.versions(rules.select_for_text(tree.dirty.keys() - tree.ignored), keep=True)
            record.dirty.setdefault(root, {}).update(
                tree.versions(path for path in rules.select(tree.dirty) if path not in with_text) | with_text
            )
            record.moves[root] = len(repository.head_log())
            record.stashes[root] = repository.refs.stashes()
    _saved(record)


def end(conversation: Conversation, *, may_continue: bool, waits_for_prompt: bool = False) -> str:
    """The agent means to stop. Returns what to send it back with, if anything.

    `waits_for_prompt` is for a harness that can't send it back, and tells it with the next prompt.
    """
    if not conversation.keeps_state:  # Without a note of having done so, it would be sent back for ever.
        return ""
    journal.note_stop(conversation.harness, conversation.session)
    record = Record(conversation.harness, conversation.session)
    found = _judged(conversation, record)
    if found and may_continue and not record.sent_back:
        record.sent_back = record.is_open = True
        return wording.for_agent(found) if _saved(record) else ""
    if found and waits_for_prompt and not record.sent_back:
        record.waits_for_prompt = True
    else:
        record.untold = wording.for_person(found) if found else record.untold
        _restart(record, is_open=False)
    _saved(record)
    return ""


def notice(conversation: Conversation) -> str:
    """What the person should be shown now, once."""
    record = Record(conversation.harness, conversation.session)
    untold, record.untold = record.untold, ""
    return untold if untold and _saved(record) else ""


def _judged(conversation: Conversation, record: Record) -> "list[Violation]":
    from flaremo_cli.hooks.turn.owed import Work

    def judge() -> "list[Violation] | None":
        found = []
        try:
            for changes in Work(conversation.harness, conversation.session, record).in_this_turn():
                found += changes.violations()
                changes.remember()
        except (CliError, OSError):
            return None
        return found

    found = deadline.within(deadline.LENS, judge, None)
    if found is None:
        record.untold = tr(
            "⚠️ FlareMo couldn't check this turn's changes against your rules. Run `flaremo check`.",
            "⚠️ FlareMo 未能按你的规矩检查这一轮的修改。请运行 `flaremo check`。",
        )
    return found or []


def _restart(record: Record, *, is_open: bool) -> None:
    record.began, record.is_open, record.changed = time.time(), is_open, record.changed_now
    record.sent_back = record.has_baseline = False
    record.dirty, record.moves, record.stashes = {}, {}, {}


def _saved(record: Record) -> bool:
    with contextlib.suppress(OSError):
        record.save()
        return True
    return False
