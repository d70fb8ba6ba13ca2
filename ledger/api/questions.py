"""Routes by which a person's own machine answers Dreaming's questions."""

import math
from typing import Any, TypedDict
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common import limits
from ledger.api.base import AgentView
from ledger.api.inputs import InProject, Text, optional_text
from ledger.api.schema import reply
from ledger.dreaming import llm, offers, overview, readers
from ledger.dreaming.questions import leases

PROBLEMS = ("not_installed", "logged_out", "usage_limit", "hung", "program_failed", "bad_reply", "cap_reached")


class ClaimIn(serializers.Serializer):
    run = serializers.UUIDField(required=False, help_text="Only the sources of this run of `flaremo learn`.")
    passages_only = serializers.BooleanField(default=False, help_text="Leave the batches about facts for later.")


class AnswerIn(serializers.Serializer):
    text = Text(allow_blank=True, help_text=f"The model's reply, at most {limits.ANSWER_CHARS:,} characters.")
    tokens = serializers.IntegerField(default=0, min_value=0, max_value=10**9, help_text="What the call cost.")


class ReleaseIn(serializers.Serializer):
    problem = serializers.ChoiceField(PROBLEMS, default="", allow_blank=True)


class ReaderIn(ReleaseIn):
    program = Text(max_length=32)
    model = optional_text(max_length=limits.NAME_CHARS, default="")
    daily_cap = serializers.IntegerField(min_value=0, max_value=10**6)


class QuestionOut(TypedDict):
    id: str
    instructions: str
    message: str


class AnswerOut(TypedDict):
    counted: bool
    # `closed`: it was answered before, or has been asked again. `bad_reply`: it will be asked again.
    problem: str | None


class ReadingOut(TypedDict):
    # The server's own model. While there is one, no machine is asked.
    server_model: str | None
    # The names of the tokens whose machines are this person's readers.
    readers: list[str]
    waiting: int
    # Sources of the last 30 days that no model read.
    read_without_model: int


class OfferOut(TypedDict):
    id: str
    content: str
    guards: list[dict[str, Any]]


class OffersOut(TypedDict):
    offers: list[OfferOut]


class Claim(AgentView):
    @extend_schema(operation_id="claim_question", request=ClaimIn, responses={200: reply(QuestionOut), 204: None})
    def post(self, request: Request) -> Response:
        """Lease one question. A 204 has `Retry-After` if another is on its way."""
        sent, agent = self.body(ClaimIn), self.grant.agent()
        run_id = sent.get("run")
        reader = readers.check_in(self.grant.token_id)
        if llm.in_use():
            return Response(status=204)
        # Asked first: the worker may finish with an answer in between, which frees the next passage.
        wait = leases.next_due(agent, run_id)
        if lease := leases.claim(agent, reader, run_id=run_id, passages_only=sent["passages_only"]):
            asked = QuestionOut(id=str(lease.question.pk), instructions=lease.instructions, message=lease.message)
            return Response(asked)
        headers = {} if wait is None else {"Retry-After": str(math.ceil(wait.total_seconds()))}
        return Response(status=204, headers=headers)


class Answer(AgentView):
    @extend_schema(operation_id="answer_question", request=AnswerIn, responses=reply(AnswerOut))
    def post(self, request: Request, id: UUID) -> Response:
        """Hand in the model's reply. It counts once, and Dreaming acts on it within seconds."""
        sent = self.body(AnswerIn, masked=True)
        problem = leases.answer(self.grant.agent(), id, sent["text"], tokens=sent["tokens"])
        return Response(AnswerOut(counted=not problem, problem=problem or None))


class Release(AgentView):
    @extend_schema(operation_id="release_question", request=ReleaseIn, responses={204: None})
    def post(self, request: Request, id: UUID) -> Response:
        """Give a question back unanswered, so that it needn't wait for its lease to run out."""
        leases.release(self.grant.agent(), id, self.body(ReleaseIn)["problem"])
        return Response(status=204)


class OwnReader(AgentView):
    @extend_schema(operation_id="get_reading", responses=reply(ReadingOut))
    def get(self, request: Request) -> Response:
        """Who reads this person's conversations, and how many wait."""
        model, backlog = llm.in_use(), overview.backlog(self.grant.agent())
        names = readers.live().filter(token__user=self.grant.user).values_list("token__name", flat=True)
        return Response(
            ReadingOut(
                server_model=model.name if model else None,
                readers=sorted(names),
                waiting=backlog.sources,
                read_without_model=backlog.read_without_model,
            )
        )

    @extend_schema(operation_id="describe_reader", request=ReaderIn, responses=reply(ReadingOut))
    def post(self, request: Request) -> Response:
        """Say that this token's machine is a reader, and how it is doing."""
        readers.check_in(self.grant.token_id, **self.body(ReaderIn))
        return self.get(request)

    @extend_schema(operation_id="remove_reader", responses={204: None})
    def delete(self, request: Request) -> Response:
        """Say that it no longer is one, so that nothing waits for it."""
        readers.turn_off(self.grant.token_id)
        return Response(status=204)


class Offers(AgentView):
    @extend_schema(operation_id="list_offered_guards", parameters=[InProject], responses=reply(OffersOut))
    def get(self, request: Request) -> Response:
        """The guards that a reader wrote for rules and proposals with none. They act only once a person takes them."""
        found = offers.standing(self.stack(self.query(InProject)).scope_ids)
        listed = [OfferOut(id=str(one.fact_id), content=one.fact.content, guards=one.guards) for one in found]
        return Response(OffersOut(offers=listed))
