"""Getting the facts for a failed command, a file or a prompt: from the server, or else from the snapshot."""

import contextlib
import re
from collections.abc import Sequence

from flaremo_cli.errors import Refused, Unreachable
from flaremo_cli.memory.lens import find_snapshot
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.snapshot import store
from flaremo_cli.repo.project import Project
from flaremo_common import cues, limits
from flaremo_common.credentials import mask_credentials
from flaremo_common.lens import Reader, render_cue

# Of a longer output, the start and the end are read.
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
    correction: bool = False,
    exclude: Sequence[str] = (),
    loaded: Sequence[str] = (),
    timeout: float,
) -> tuple[str, list[str]]:
    """A block for the model, usually empty, and the ids of its facts. With no `timeout`, nothing leaves the machine."""
    if len(text) > 2 * _OUTPUT_CHARS:
        text = f"{text[:_OUTPUT_CHARS]}\n{text[-_OUTPUT_CHARS:]}"
    text = _sendable(cues.shorten(text) if moment == "error" else text, cues.TEXT_CHARS)
    command = _sendable(command, limits.CALL_CHARS)
    if timeout:
        body = project.read_params() | {
            "agent": agent,
            "loaded": "\n".join(loaded),
            "moment": moment,
            "text": text,
            "command": command,
            "correction": correction,
            "paths": list(paths[: limits.PATHS]),
            "exclude": list(exclude[-cues.MAX_EXCLUDED :]),
        }
        with contextlib.suppress(Unreachable, Refused):  # An older server has no such route.
            reply = client.post("/api/v1/cue", body, expect=("text", "included"), timeout=timeout)
            return reply["text"], reply["included"]
    reader = Reader(branch=project.branches.get("branch", ""), loaded=loaded)
    facts = _snapshot_facts(client, project)
    found = _about_files(facts, paths, reader) if moment == "file" else _about_text(facts, moment, text, command)
    fresh = [fact for fact in found if fact["id"] not in exclude]
    block = render_cue(fresh, moment, most=cues.MAX_FACTS, reader=reader)
    return block.text, [fact["id"] for fact in block.included]


def _sendable(text: str, most: int) -> str:
    """Masked before it is cut, since half a credential is not recognised."""
    return mask_credentials(re.sub("[\0\ud800-\udfff]", " ", text[: 2 * most]))[:most]


def _snapshot_facts(client: Client, project: Project) -> list[dict]:
    snapshot = find_snapshot(client, project)
    try:
        return list(snapshot.facts(project.side_branch)) if snapshot.header else []
    except store.Damaged:
        return []


def _about_files(facts: list[dict], paths: Sequence[str], reader: Reader) -> list[dict]:
    from flaremo_cli.remote.snapshot.search import is_about

    return [fact for fact in facts if any(is_about(fact, path) for path in paths) and reader.needs(fact)]


def _about_text(facts: list[dict], moment: str, text: str, command: str) -> list[dict]:
    from flaremo_cli.remote.snapshot.search import search

    hits = search(facts, cues.query(moment, text), key=None, limit=cues.CANDIDATES)
    candidates = [
        cues.Candidate(f"{hit['key'] or ''}\n{hit['content']}", strong=not hit["weak"], coverage=hit["score"])
        for hit in hits
    ]
    by_id = {fact["id"]: fact for fact in facts}
    return [by_id[hits[place]["id"]] for place in cues.choose(moment, text, command, candidates)]
