"""Routes that give an agent its memory."""

from functools import partial
from typing import Any, TypedDict
from uuid import UUID

from django.utils.translation import get_language
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common.credentials import mask_credentials
from flaremo_common.cues import MAX_FACTS
from flaremo_common.lens import Recipient, likely_line, render_cue
from flaremo_common.text import strip_markers
from ledger import inbox
from ledger.actions import misses
from ledger.actors import Agent
from ledger.api import inputs, replies
from ledger.api.base import AgentView, ResponseThen
from ledger.api.schema import reply
from ledger.claims import clean_paths
from ledger.delivery import lens, snapshot, timely, usage
from ledger.errors import Invalid
from ledger.reads import paths
from ledger.scopes import access, lookalikes
from ledger.scopes.access import ScopeStack
from ledger.search.recall import Hit, Query, recall_with_proposals

_RECIPIENT_FIELDS = ("branch", "cut_from", "folder", "loaded", "rules_only", "checkpoint", "started_at")


def query_of(asked: dict[str, Any]) -> Query:
    if not (text := asked.get("q") or asked.get("key") or asked.get("path")):
        raise Invalid("Say what to look for, with a query, a key or a path.")
    return Query(text)


def search(
    agent: Agent, stack: ScopeStack, query: Query, asked: dict[str, Any]
) -> tuple[list[Hit], list[replies.Notice]]:
    """Recall as REST and MCP both ask for it. Follow it with `note_search`."""
    warnings: list[replies.Notice] = []
    if asked.get("all_projects"):
        stack = access.borrow_all(agent, stack)
    elif stack.project_unknown and (likely := lookalikes.likely(agent, stack)):
        warnings.append({"code": "likely_project", "message": likely_line(likely)})
    elif stack.project_unknown and not (stack.enclosing or stack.organisations):
        warnings.append({"code": "unknown_project", "message": "Nothing is stored for this project yet."})
    if name := asked.get("from_scope"):
        if wider := access.borrow(agent, stack, name):
            stack = wider
        else:
            message = f"No project is called “{strip_markers(access.ProjectRef.of(name).key)}”; searched without it."
            warnings.append({"code": "unknown_scope", "message": message})
    hits, waiting = recall_with_proposals(
        stack,
        query,
        key=asked.get("key"),
        among=paths.facts_about(stack, clean_paths([asked["path"]])) if asked.get("path") else None,
        as_of=inputs.as_of(asked.get("as_of"), agent.user.pk, asked.get("tz")),
        limit=min(asked["limit"], 100),
        include_inferred=asked["include_inferred"],
    )
    if waiting:
        message = f"Proposals that match and await the user's review: {waiting}. They are not in force."
        warnings.append({"code": "waiting_proposals", "message": message, "count": waiting})
    return hits, warnings


def note_search(stack: ScopeStack, asked: dict[str, Any], hits: list[Hit], warnings: list[replies.Notice]) -> None:
    usage.note_recall(stack, [hit.fact.pk for hit in hits if hit.fact and not hit.weak])
    # A narrowed search may well be meant to find nothing, and a warning has already said why this one did.
    is_narrowed = any(asked.get(name) for name in ("key", "path", "as_of"))
    if all(hit.weak for hit in hits) and not (is_narrowed or warnings or stack.project_unknown):
        misses.note_empty_search(stack, asked["q"])


class Recall(AgentView):
    @extend_schema(operation_id="recall", parameters=[inputs.RecallQuery], responses=reply(replies.RecallOut))
    def get(self, request: Request) -> Response:
        """Search by key, keyword and meaning. Hits that are merely the nearest are marked `weak`."""
        asked = self.query(inputs.RecallQuery)
        query, stack = query_of(asked), self.stack(asked)
        hits, warnings = search(self.agent(asked), stack, query, asked)
        waiting = sum(warning.get("count", 0) for warning in warnings)
        body = {"results": replies.hits_out(hits), "warnings": warnings, "waiting": waiting}
        return ResponseThen(body, partial(note_search, stack, asked, hits, warnings))


class Lens(AgentView):
    @extend_schema(operation_id="lens", parameters=[inputs.LensQuery], responses=reply(replies.LensOut))
    def get(self, request: Request) -> Response:
        """The block that starts an agent's work: locked rules, confirmed ones, then observed facts as budget allows."""
        asked = self.query(inputs.LensQuery)
        stack = self.stack(asked)
        likely = lookalikes.likely(self.agent(asked), stack)
        budget = {"max_chars": asked["max_chars"], "max_bytes": asked.get("max_bytes")}
        block = lens.build(stack, recipient=_recipient(asked), likely=likely, **budget)
        usage.note_lens(stack, self.agent(asked).name, block, asked.get("loaded", ()))
        body: replies.LensOut = {
            "text": block.text,
            "included": [str(entry["id"]) for entry in block.included],
            "omitted": block.omitted,
            "revision": snapshot.revision(stack),
            "project_known": not stack.project_unknown,
            "likely_projects": likely,
            "waiting": inbox.count_in(stack),
        }
        return Response(body)


class CueOut(TypedDict):
    # Empty when there is nothing to say, as is usual.
    text: str
    included: list[str]


class Cue(AgentView):
    # It leaves the ledger as it is. It is a POST to keep errors and prompts out of addresses, which proxies log.
    permission_classes = []

    @extend_schema(operation_id="cue", request=inputs.CueIn, responses=reply(CueOut))
    def post(self, request: Request) -> Response:
        """At most three facts that bear on a failed command, a file or a prompt. Only a correction is stored."""
        sent = self.body(inputs.CueIn, masked=True)
        stack, recipient, moment = self.stack(sent), _recipient(sent), sent["moment"]
        text = mask_credentials(sent.get("text", ""))
        if moment == "file":
            entries = timely.about_files(stack, sent["paths"], recipient)
        elif moment == "error":
            entries = timely.about_error(stack, text, sent.get("command", ""))
        else:
            entries = timely.about_prompt(stack, text, recipient, is_first=sent["first"])
        given = set(map(str, sent["exclude"]))
        fresh = [one for one in entries if one["id"] not in given]
        chinese = (get_language() or "").startswith("zh")
        block = render_cue(fresh, moment, most=MAX_FACTS, recipient=recipient, chinese=chinese)
        ids = [entry["id"] for entry in block.included]
        return ResponseThen(CueOut(text=block.text, included=ids), partial(_note_cue, stack, sent, ids))


def _note_cue(stack: ScopeStack, sent: dict[str, Any], given: list[str]) -> None:
    if given:
        usage.note_recall(stack, list(map(UUID, given)))
    if given and sent["moment"] == "error":
        usage.note_pitfall(stack)
    if sent["correction"] and sent["moment"] == "prompt":
        misses.note_correction(stack, sent.get("text", ""))


def _recipient(asked: dict[str, Any]) -> Recipient:
    return Recipient(**{name: asked[name] for name in _RECIPIENT_FIELDS if name in asked})


class Snapshot(AgentView):
    @extend_schema(operation_id="snapshot", parameters=[inputs.SnapshotQuery], responses=reply(snapshot.Snapshot))
    def get(self, request: Request) -> Response:
        """The facts in force, for offline use: all of them, or what changed since a revision."""
        asked = self.query(inputs.SnapshotQuery)
        return Response(snapshot.take(self.stack(asked), asked.get("since", "")))
