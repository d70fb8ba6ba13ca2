"""Takes text in: masks it, trims it to what may be learned from, and queues it."""

import hashlib
import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.credentials import mask_credentials
from ledger.actions.agent import open_batch, open_stack
from ledger.actions.change import changing
from ledger.actors import Agent
from ledger.claims import UNSTORABLE, clean_label
from ledger.dreaming import conf
from ledger.dreaming.extract.base import ASSISTANT, TURN_CHARS, USER, Turn
from ledger.dreaming.extract.cleaning import spoken_turns
from ledger.dreaming.models import Finding, Run, Source
from ledger.errors import Invalid
from ledger.models import Episode, Scope
from ledger.runtime.background import wake
from ledger.scopes import access
from ledger.scopes.access import ProjectRef

# Turns of one session join one run, until it has been quiet for this long.
SITTING = timedelta(minutes=30)


@dataclass(frozen=True)
class Document:
    name: str
    text: str
    observed_at: datetime | None = None


def add_conversation(
    agent: Agent,
    address: ProjectRef,
    turns: Sequence[Turn],
    *,
    session: str = "",
    branch: str = "",
    observed_at: datetime | None = None,
    idempotency_key: str | None = None,
) -> Source:
    """Queue a conversation. One that was sent before, by its key or by its words, is not queued again.

    A piece of a session waits for the rest, since a later turn may take back an earlier one.
    """
    session, branch = safe_label(session, _("The session")), safe_label(branch, _("The branch"))
    spoken = prepared(turns)
    with changing(agent):
        scope = open_stack(agent, address).home
        identity = [agent.user.pk, scope.pk, idempotency_key or [session, [asdict(turn) for turn in spoken]]]
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        if earlier := Source.objects.filter(digest=digest).first():
            return earlier
        run = _sitting(agent, scope, session)
        place = {"branch": branch, "side_branch": address.side_branch}
        source = queue(run, Source.Kind.CONVERSATION, spoken, observed_at, digest=digest, **place)
        if session:
            _wait_for_quiet(run)
        return source


def end_conversation(agent: Agent, session: str) -> Source | None:
    """Stop waiting for more of a session, in every project that it touched. Returns its latest unread piece."""
    session = safe_label(session, _("The session"))
    with changing(agent) as change:
        change.lock_all()
        runs = Run.objects.filter(user=agent.user, scope__in=access.scopes_of(agent).values("pk"), session=session)
        unread = Source.objects.filter(run__in=runs, state=Source.State.WAITING)
        if Run.objects.filter(pk__in=unread.values("run")).update(read_after=timezone.now()):
            wake("ledger.dreaming.tasks.dream")
        return unread.last()


def drop_text(sources: QuerySet[Source]) -> None:
    """Forget what they said, and what was skipped in them. A worker that is reading one commits nothing."""
    Finding.objects.filter(source__in=sources).exclude(text="").update(text="")
    sources.update(turns=[], expired_at=timezone.now(), version=F("version") + 1)


def add_note(agent: Agent, address: ProjectRef, text: str) -> Source:
    if not (spoken := prepared([Turn(USER, text)], in_note=True)):
        raise Invalid(_("The note was not kept: it is marked private, or holds only code and logs."))
    with changing(agent):
        run = Run.objects.create(scope=open_stack(agent, address).home, user=agent.user, kind=Run.Kind.NOTE)
        return queue(run, Source.Kind.NOTE, spoken, None)


def add_episode(episode: Episode, side_branch: str = "") -> None:
    """Called inside the checkpoint's own transaction."""
    if spoken := prepared([Turn(ASSISTANT, episode.summary)]):
        run = Run.objects.create(scope=episode.scope, user=episode.user, kind=Run.Kind.CAPTURE, agent=episode.agent)
        place = {"branch": episode.branch, "side_branch": side_branch}
        queue(run, Source.Kind.EPISODE, spoken, episode.observed_at, episode=episode, **place)


def add_documents(
    agent: Agent, address: ProjectRef, documents: Sequence[Document], *, imported: bool = False, branch: str = ""
) -> Run:
    """Queue documents, or another agent's memory files, as one run whose proposals form one batch."""
    # Another agent's memory files lie outside the repository, and are the same on every branch.
    place = {"branch": safe_label(branch, _("The branch")), "side_branch": "" if imported else address.side_branch}
    documents = [safe_document(document) for document in documents]
    kind, source_kind = (Run.Kind.IMPORT, Source.Kind.MEMORY) if imported else (Run.Kind.SEED, Source.Kind.DOCUMENT)
    label = agent.name if imported else ", ".join(document.name for document in documents)
    with changing(agent):
        batch = open_batch(agent, address, kind=kind, label=label)
        run = Run.objects.create(scope=batch.scope, user=agent.user, kind=kind, agent=agent.name, batch=batch)
        for document in documents:
            turns = [Turn(source_kind, document.text)]
            queue(run, source_kind, turns, document.observed_at, name=document.name, **place)
    return run


def safe_document(document: Document) -> Document:
    return Document(
        safe_label(document.name, _("The name"), limits.PROJECT_CHARS), safe_text(document.text), document.observed_at
    )


def safe_text(text: str) -> str:
    return mask_credentials(UNSTORABLE.sub("", text))


def safe_label(text: str, what: str, limit: int = limits.KEY_CHARS) -> str:
    return clean_label(safe_text(text), what, limit)


def prepared(turns: Sequence[Turn], *, in_note: bool = False) -> list[Turn]:
    spoken = spoken_turns((Turn(turn.role, safe_text(turn.text)) for turn in turns), in_note=in_note)
    # Masked again, because dropping a line can bring a name and its value together.
    return [Turn(turn.role, piece) for turn in spoken for piece in _pieces(mask_credentials(turn.text))]


def _pieces(text: str) -> Iterator[str]:
    """A turn cut at line ends, so that each piece fits in a passage."""
    piece = ""
    for line in text.splitlines(keepends=True):
        for part in [line] if len(line) <= TURN_CHARS else textwrap.wrap(line, TURN_CHARS, drop_whitespace=False):
            if len(piece) + len(part) > TURN_CHARS:
                yield piece
                piece = ""
            piece += part
    yield piece


def _sitting(agent: Agent, scope: Scope, session: str) -> Run:
    fields = {"scope": scope, "user": agent.user, "kind": Run.Kind.CAPTURE, "agent": agent.name, "session": session}
    going_on = Q(finished_at=None) | Q(updated_at__gte=timezone.now() - SITTING)
    recent = Run.objects.filter(going_on, **fields, undone_at=None)
    return (recent.first() if session else None) or Run.objects.create(**fields)


def _wait_for_quiet(run: Run) -> None:
    oldest = run.sources.filter(state=Source.State.WAITING).values_list("created_at", flat=True)[0]
    at_the_latest = oldest + max(conf.LONGEST_WAIT_FOR_QUIET, conf.quiet())
    Run.objects.filter(pk=run.pk).update(read_after=min(timezone.now() + conf.quiet(), at_the_latest))


def queue(run: Run, kind: str, turns: list[Turn], observed_at: datetime | None, **fields: object) -> Source:
    now = timezone.now()
    source = Source.objects.create(
        run=run,
        kind=kind,
        turns=[asdict(turn) for turn in turns],
        chars=sum(len(turn.text) for turn in turns),
        observed_at=min(observed_at or now, now),
        **fields,
    )
    Run.objects.filter(pk=run.pk).update(updated_at=now, finished_at=None)
    wake("ledger.dreaming.tasks.dream")
    return source
