"""Getting the facts for a failed command, a file or a prompt: from the server, or else from the snapshot."""

import contextlib
import re
from collections.abc import Sequence

from flaremo_cli.errors import Refused, Unreachable
from flaremo_cli.memory.lens import find_snapshot
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.snapshot import store
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import language
from flaremo_common import cues, error_text, limits
from flaremo_common.credentials import mask_credentials
from flaremo_common.lens import Recipient, render_cue

# A longer output is searched whole for stored errors, and otherwise read at its start and end.
_OUTPUT_CHARS = 100_000


def cue(
    client: Client,
    project: Project,
    *,
    agent: str,
    moment: str,
    text: str = "",
    command: str = "",
    paths: Sequence[str] = (),
    first: bool = False,
    correction: bool = False,
    exclude: Sequence[str] = (),
    loaded: Sequence[str] = (),
    timeout: float,
) -> tuple[str, list[str]]:
    """A block for the model, usually empty, and the ids of its facts. With no `timeout`, nothing leaves the machine."""
    if moment == "error" and len(text) > cues.TEXT_CHARS:
        text = _shortened(text, _snapshot_facts(client, project))
    text = _sendable(text, cues.TEXT_CHARS)
    command = _sendable(command, limits.CALL_CHARS)
    if timeout:
        body = project.read_params() | {
            "agent": agent,
            "loaded": "\n".join(loaded),
            "moment": moment,
            "text": text,
            "command": command,
            "first": first,
            "correction": correction,
            "paths": list(paths[: limits.PATHS]),
            "exclude": list(exclude[-cues.MAX_EXCLUDED :]),
        }
        with contextlib.suppress(Unreachable, Refused):  # The snapshot answers instead.
            reply = client.post("/api/v1/cue", body, expect=("text", "included"), timeout=timeout)
            return reply["text"], reply["included"]
    recipient = Recipient(branch=project.branches.get("branch", ""), cut_from=project.lineage[1:], loaded=loaded)
    found = _from_snapshot(_snapshot_facts(client, project), moment, text, command, paths, recipient, first)
    fresh = [fact for fact in found if fact["id"] not in exclude]
    block = render_cue(fresh, moment, most=cues.MAX_FACTS, recipient=recipient, chinese=language() == "zh")
    return block.text, [fact["id"] for fact in block.included]


def _sendable(text: str, most: int) -> str:
    """Masked before it is cut, since half a credential is not recognised."""
    return mask_credentials(re.sub("[\0\ud800-\udfff]", " ", text[: 2 * most]))[:most]


def _snapshot_facts(client: Client, project: Project) -> list[dict]:
    snapshot = find_snapshot(client, project)
    try:
        return list(snapshot.facts(project.lineage)) if snapshot.header else []
    except store.Damaged:
        return []


def _shortened(output: str, facts: list[dict]) -> str:
    """As much of a long output as is sent. A stored error may stand in the part that is cut, so those come first."""
    met = "\n".join(fact["error_text"] for fact in _quoting(facts, output)[: cues.MAX_FACTS])
    if len(output) > 2 * _OUTPUT_CHARS:
        output = f"{output[:_OUTPUT_CHARS]}\n{output[-_OUTPUT_CHARS:]}"
    return f"{met}\n{cues.shorten(output, cues.TEXT_CHARS - len(met) - 1)}"


def _quoting(facts: list[dict], output: str) -> list[dict]:
    """The pitfalls whose stored error the output has, the fullest quotation first."""
    pitfalls = [fact for fact in facts if "error_text" in fact]
    errors = error_text.found_in(output, (fact["error_text"] for fact in pitfalls))
    return [fact for error in errors for fact in pitfalls if fact["error_text"] == error]


def _from_snapshot(
    facts: list[dict], moment: str, text: str, command: str, paths: Sequence[str], recipient: Recipient, is_first: bool
) -> list[dict]:
    from flaremo_cli.remote.snapshot import search

    if moment == "file":
        return list(filter(recipient.needs, search.about_files(facts, paths)))
    by_id = {fact["id"]: fact for fact in facts}
    hits = search.search(facts, cues.query(moment, text), key=None, limit=cues.CANDIDATES)
    found = [by_id[hit["id"]] for hit in hits]
    candidates = list(map(_candidate, found, hits))
    if moment == "error":
        chosen = [found[place] for place in cues.for_error(text, command, candidates)]
    else:
        places = (cues.for_first_prompt if is_first else cues.for_prompt)(text, candidates)
        chosen = [found[place] for place in places if recipient.needs(found[place])]
    quoting = _quoting(facts, text)
    return [*quoting, *(fact for fact in chosen if fact not in quoting)]


def _candidate(fact: dict, hit: dict) -> cues.Candidate:
    return cues.Candidate(
        f"{fact['key'] or ''}\n{fact['content']}",
        strong=not hit["weak"],
        coverage=hit["score"],
        is_seeded="documents" in fact or "on_request" in fact,
        has_error_text="error_text" in fact,
    )
