"""Takes in a project's earlier conversations and commits, which a person approved in `flaremo learn`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Q
from django.utils.translation import gettext as _

from flaremo_common import limits
from ledger.actions.agent import open_stack
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.dreaming import captured, conf, intake, llm, readers
from ledger.dreaming.conversations import MAX_COMMITS
from ledger.dreaming.extract.base import COMMIT, TURN_CHARS, Turn
from ledger.dreaming.extract.local import LocalExtractor
from ledger.dreaming.models import Run, Source
from ledger.models import Scope
from ledger.scopes import access
from ledger.scopes.access import ProjectRef


@dataclass(frozen=True)
class Item:
    kind: str
    name: str
    turns: list[Turn]
    observed_at: datetime
    # The length of text that was not sent, as it isn't before the person approves.
    chars: int = 0
    # The coding agent that held the conversation.
    agent: str = ""


def add(agent: Agent, address: ProjectRef, items: Sequence[Item], *, dry_run: bool) -> tuple[Run | None, list[Item]]:
    """The person's unfinished run of `learn` in the project, and the items that are new to it."""
    items = list({(item.kind, item.name): item for item in map(_cleaned, items)}.values())
    if dry_run or not items:
        scope = _known_scope(agent, address)
        return _unfinished(agent, scope), _unread(agent, scope, items)
    with changing(agent):
        scope = open_stack(agent, address).home
        run, new = _unfinished(agent, scope), _unread(agent, scope, items)
        for item in new:
            run = run or Run.objects.create(scope=scope, user=agent.user, kind=Run.Kind.LEARN)
            intake.queue(run, item.kind, item.turns, item.observed_at, name=item.name, agent=item.agent)
    return run, new


def to_read_again(agent: Agent, address: ProjectRef, since: datetime) -> list[captured.Sitting]:
    """Each can be added by its name alone. There are none until a model reads."""
    return captured.read_with_no_model(agent.user, _known_scope(agent, address), since) if _has_reader(agent) else []


def calls_for(items: Sequence[Item]) -> int:
    """About how many calls a reader needs. A conversation is read alone, and commits several at a time."""
    chars = {item.name: item.chars or sum(len(turn.text) for turn in item.turns) for item in items}
    passages = {name: count / conf.passage_chars() for name, count in chars.items()}
    commits = [passages[item.name] for item in items if item.kind == Source.Kind.COMMIT]
    conversations = [passages[item.name] for item in items if item.kind != Source.Kind.COMMIT]
    return sum(map(math.ceil, conversations)) + math.ceil(max(sum(commits), len(commits) / MAX_COMMITS))


def _cleaned(item: Item) -> Item:
    if item.kind == Source.Kind.COMMIT:
        turns = [Turn(COMMIT, intake.safe_text(turn.text)[:TURN_CHARS]) for turn in item.turns if turn.text.strip()]
    else:
        turns = intake.prepared(item.turns)
    name = intake.safe_label(item.name, _("The name"), limits.PROJECT_CHARS)
    return replace(item, name=name, turns=turns, agent=intake.safe_label(item.agent, _("The name"), limits.NAME_CHARS))


def _known_scope(agent: Agent, address: ProjectRef) -> Scope | None:
    stack = access.stack_of(agent, address)
    return None if stack.project_unknown else stack.home


def _has_reader(agent: Agent) -> bool:
    return bool(llm.in_use()) or readers.live().filter(token__user=agent.user).exists()


def _unfinished(agent: Agent, scope: Scope | None) -> Run | None:
    return Run.objects.filter(scope=scope, user=agent.user, kind=Run.Kind.LEARN, finished_at=None).first()


def _unread(agent: Agent, scope: Scope | None, items: Sequence[Item]) -> list[Item]:
    """Each item less what has been read or is about to be."""
    in_scope = Source.objects.filter(run__scope=scope)
    if _has_reader(agent):
        # What was read with no model is worth another reading by one.
        in_scope = in_scope.exclude(extractor=LocalExtractor.name, state=Source.State.DONE)
    # A commit is the same for the whole team.
    learned = in_scope.filter(
        Q(run__user=agent.user) | Q(kind=Source.Kind.COMMIT), run__kind=Run.Kind.LEARN, run__undone_at=None
    )
    known = set(learned.filter(name__in=[item.name for item in items]).values_list("kind", "name"))
    unread: list[Item] = []
    for item in (item for item in items if (item.kind, item.name) not in known):
        earlier, seen = [], set[Turn]()
        if item.kind == Source.Kind.CONVERSATION:
            session, part = item.name.partition(":")[0], item.name.rpartition(":")[0] or item.name
            # A conversation that went on after it was learned has a longer last part now.
            overlapping = (f"{part}:", f"{session}:{captured.PART}:")
            if (stored := captured.turns_of(agent.user, scope, item.name)) is not None:
                item, overlapping = replace(item, turns=stored, chars=0), (f"{session}:", f"{part}:")
            by_hooks = in_scope.filter(run__user=agent.user, run__session=session)
            by_learn = learned.filter(Q(name__startswith=overlapping[0]) | Q(name__startswith=overlapping[1]))
            earlier = list((by_hooks | by_learn).values_list("turns", "chars"))
            seen = {turn for other in unread if other.name.startswith(overlapping) for turn in other.turns}
        # Once the earlier text has expired, nothing tells which turns it held.
        if any(chars and not turns for turns, chars in earlier):
            continue
        seen |= {Turn(**turn) for turns, _chars in earlier for turn in turns}
        if (turns := [turn for turn in item.turns if turn not in seen]) or item.chars:
            unread.append(replace(item, turns=turns))
    return unread
