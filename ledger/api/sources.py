"""The route by which agents hand over text to learn from. Credentials in it are masked rather than refused."""

from datetime import datetime, timedelta
from typing import Any, TypedDict

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common import limits
from flaremo_common.private import covers_the_conversation
from ledger.actions import receipts
from ledger.api.base import AgentView
from ledger.api.inputs import BoundedList, InProject, Moment, Provenance, Text, optional_text
from ledger.api.schema import IDEMPOTENCY_KEY, reply
from ledger.dreaming import intake, off_record, past
from ledger.dreaming.extract.base import COMMIT, Turn
from ledger.dreaming.intake import Document
from ledger.dreaming.models import Source
from ledger.errors import Invalid

MAX_TURNS = 10_000
MAX_PAST_ITEMS = 200
MAX_SESSION_SECONDS = 366 * 86400
# A machine corrects its clock only when it is further off than this.
_CLOCK_SLACK = timedelta(seconds=2)


class TurnIn(serializers.Serializer):
    role = Text(help_text="`user` or `assistant`. Turns in any other role are dropped on arrival.")
    text = Text(allow_blank=True, trim_whitespace=False)


class SourceIn(Provenance):
    kind = serializers.ChoiceField(["conversation", "document"])
    turns = BoundedList(TurnIn(), MAX_TURNS, required=False, help_text="For a conversation.")
    session = optional_text("Pieces of one session are read together, once it ends or goes quiet.")
    ended = serializers.BooleanField(
        required=False, allow_null=True, help_text="The session is over, so read it now. It needs no `turns`."
    )
    off_the_record = serializers.BooleanField(
        required=False, help_text="Keep nothing of the session, and take back what it has sent. It needs no `turns`."
    )
    lasted = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=MAX_SESSION_SECONDS,
        help_text="With `off_the_record`: the session's age in seconds. Searches and stopped calls of that time go.",
    )
    writes = BoundedList(
        Text(),
        limits.OFF_RECORD_WRITES,
        required=False,
        help_text="With `lasted`: the idempotency keys of the session's own writes, which go too.",
    )
    name = optional_text("For a document. Sending the same name again updates what was learned from it.")
    text = optional_text("For a document: its Markdown.", trim_whitespace=False)

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        needed = ["name", "text"] if fields["kind"] == "document" else ["turns"]
        if needed == ["turns"] and fields.get("ended") and not fields.get("turns"):
            needed = ["session"]
        if fields.get("off_the_record"):
            needed = ["session"]
        if missing := [name for name in needed if not fields.get(name)]:
            raise Invalid(f"A {fields['kind']} needs `{missing[0]}`.")
        return fields


class Accepted(TypedDict):
    """`id` and `run` are null when a session ends with nothing left to read."""

    id: int | None
    run: str | None
    state: str


class Sources(AgentView):
    @extend_schema(
        operation_id="add_source", request=SourceIn, parameters=[IDEMPOTENCY_KEY], responses={202: reply(Accepted)}
    )
    def post(self, request: Request) -> Response:
        """Queue a conversation or a document. Dreaming takes it up within seconds, or when its session is over."""
        sent = self.body(SourceIn, masked=True)
        agent, address, branch = self.agent(sent), self.address(sent), sent.get("branch", "")
        source = None
        session = sent.get("session", "") if sent["kind"] != "document" else ""
        if sent.get("off_the_record") or (session and _asks_for_no_record(sent.get("turns", []))):
            end = min(sent.get("observed_at") or timezone.now(), timezone.now())
            start = end - timedelta(seconds=sent.get("lasted", 0))
            during = (start - _CLOCK_SLACK, end + _CLOCK_SLACK) if "lasted" in sent else (end, end)
            saved = receipts.changes_under(agent.user, sent.get("writes", ()), since=during[0])
            off_record.withdraw(agent, sent["session"], during, saved)
        elif sent["kind"] == "document":
            document = Document(sent["name"], sent["text"], sent.get("observed_at"))
            source = intake.add_documents(agent, address, [document], branch=branch).sources.get()
        elif sent.get("turns") and not (session and off_record.is_withdrawn(agent, session)):
            source = intake.add_conversation(
                agent,
                address,
                [Turn(**turn) for turn in sent["turns"]],
                session=session,
                branch=branch,
                observed_at=sent.get("observed_at"),
                idempotency_key=self.idempotency_key,
            )
        if sent.get("ended") and sent.get("session"):
            unread = intake.end_conversation(agent, sent["session"])
            source = source or unread
        if source is None:
            return Response(Accepted(id=None, run=None, state=Source.State.DONE), status=202)
        return Response(Accepted(id=source.pk, run=str(source.run_id), state=source.state), status=202)


def _asks_for_no_record(turns: list[dict[str, str]]) -> bool:
    """Our hooks look for this themselves. Another client may just send the words."""
    return any(turn["role"] == "user" and covers_the_conversation(turn["text"]) for turn in turns)


class PastItemIn(serializers.Serializer):
    kind = serializers.ChoiceField([Source.Kind.CONVERSATION.value, Source.Kind.COMMIT.value])
    name = Text(help_text="The commit's hash, or the session's id. A part of one is `SESSION:NUMBER:TURNS`.")
    chars = serializers.IntegerField(default=0, min_value=0, help_text="In a dry run, its length in place of its text.")
    turns = BoundedList(TurnIn(), MAX_TURNS, required=False, help_text="For a conversation.")
    text = optional_text("For a commit: its message.", trim_whitespace=False)
    observed_at = Moment()
    agent = optional_text("For a conversation: the coding agent that held it.")


class PastIn(InProject):
    items = BoundedList(PastItemIn(), MAX_PAST_ITEMS, required=False, help_text="Oldest first.")
    dry_run = serializers.BooleanField(default=False, help_text="Count, and store nothing.")
    captured_since = Moment(required=False, help_text="List in `captured` what hooks have sent since then.")


class CapturedOut(TypedDict):
    name: str
    agent: str
    observed_at: datetime
    chars: int


class PastOut(TypedDict):
    # The project's unfinished run of `learn`, which the new items joined.
    run: str | None
    # The names of the items that hold something not read before, and about how many calls they take.
    new: list[str]
    calls: int
    # Of the run: how many sources it has, and how many of them still wait.
    sources: int
    waiting: int
    # Conversations that hooks sent and no model read. An item with such a name needs no `turns`.
    captured: list[CapturedOut]


class Past(AgentView):
    @extend_schema(operation_id="add_past_sources", request=PastIn, responses=reply(PastOut))
    def post(self, request: Request) -> Response:
        """Queue earlier conversations and commits that the person approved. Each is read once."""
        sent = self.body(PastIn, masked=True)
        items = [
            past.Item(
                item["kind"],
                item["name"],
                [Turn(COMMIT, item.get("text", ""))]
                if item["kind"] == Source.Kind.COMMIT
                else [Turn(**turn) for turn in item.get("turns", ())],
                item["observed_at"],
                item["chars"] if sent["dry_run"] else 0,
                item.get("agent", ""),
            )
            for item in sent.get("items", ())
        ]
        agent, address, since = self.agent(sent), self.address(sent), sent.get("captured_since")
        run, new = past.add(agent, address, items, dry_run=sent["dry_run"])
        sittings = past.to_read_again(agent, address, since) if since else []
        sources = run.sources.all() if run else Source.objects.none()
        return Response(
            PastOut(
                run=str(run.pk) if run else None,
                new=[item.name for item in new],
                calls=past.calls_for(new),
                sources=sources.count(),
                waiting=sources.filter(state=Source.State.WAITING).count(),
                captured=[
                    CapturedOut(name=one.name, agent=one.agent, observed_at=one.observed_at, chars=one.chars)
                    for one in sittings
                ],
            )
        )
