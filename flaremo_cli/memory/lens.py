"""Getting the lens: from the server, or else from the snapshot. `flaremo lens` and the hooks share this."""

import time
from collections.abc import Sequence
from itertools import chain

from flaremo_cli.errors import Unreachable
from flaremo_cli.local import files
from flaremo_cli.remote.client import Client, default_timeout
from flaremo_cli.remote.snapshot import store, sync
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import age, tr

DEFAULT_CHARS = 6000


class Lens:
    """`reply` has the server's fields. Offline, `outage` says what went wrong and `saved_at` how old it is."""

    def __init__(self, reply: dict, outage: Unreachable | None = None, saved_at: float = 0.0) -> None:
        self.reply = reply
        self.text: str = reply["text"]
        self.outage = outage
        self.saved_at = saved_at

    @property
    def offline(self) -> bool:
        return self.outage is not None


def get_lens(
    client: Client,
    project: Project,
    *,
    agent: str,
    max_chars: int = DEFAULT_CHARS,
    max_bytes: int | None = None,
    timeout: float | None = None,
    folder: str = "",
    loaded: Sequence[str] = (),
    rules_only: bool = False,
    checkpoint: str = "",
    started_at: float | None = None,
) -> Lens:
    """Spends at most `timeout` on the network. Raises `Unreachable` only when there is no snapshot either.

    The last five arguments are those of `flaremo_common.lens.Recipient`.
    """
    seconds = default_timeout() if timeout is None else timeout
    deadline = time.monotonic() + seconds
    params = project.read_params() | {"agent": agent, "max_chars": max_chars, "max_bytes": max_bytes}
    params |= {
        "folder": folder or None,
        "loaded": "\n".join(loaded) or None,
        "rules_only": "true" if rules_only else None,
        "checkpoint": checkpoint or None,
        "started_at": started_at,
    }
    try:
        reply = client.get("/api/v1/lens", params, expect=("text", "included", "omitted"), timeout=seconds)
    except Unreachable as outage:
        recipient = {"branch": params.get("branch", ""), "folder": folder, "loaded": loaded, "rules_only": rules_only}
        recipient |= {"checkpoint": checkpoint, "started_at": started_at, "cut_from": project.lineage[1:]}
        return _offline_lens(find_snapshot(client, project), project.lineage, outage, max_chars, max_bytes, recipient)
    if not rules_only:  # A lens of rules alone must not be saved as the offline copy.
        sync.after_lens(client, project, reply, min(sync.INLINE_SECONDS, deadline - time.monotonic()))
    return Lens(reply)


def find_snapshot(client: Client, project: Project) -> store.Snapshot:
    """The project's snapshot, else one from under another of its keys, else an enclosing project's."""
    own = store.locate(client.config, project.key)
    others = (store.locate(client.config, key) for key in [*project.keys[1:], *project.within])
    return next((one for one in chain([own], others) if one.header or one.lens_path.exists()), own)


def describe_age(saved_at: float) -> str:
    moment = time.strftime("%Y-%m-%d %H:%M", time.localtime(saved_at))
    ago = age(time.time() - saved_at)
    return tr(f"Snapshot from {moment} ({ago}).", f"快照时间：{moment}（{ago}）。")


def _offline_lens(
    snapshot: store.Snapshot,
    lineage: list[str],
    outage: Unreachable,
    max_chars: int,
    max_bytes: int | None,
    reading: dict,
) -> Lens:
    from flaremo_common.lens import Recipient, closing_lines, render

    served = files.read_json(snapshot.lens_path)
    is_usable = served.get("format") in store.READABLE and served.get("branch", "") == next(iter(lineage), "")
    if is_usable and _fits(served["text"], max_chars, max_bytes):
        reply = {name: served[name] for name in ("text", "included", "omitted", "revision")}
        return Lens(reply, outage, served["saved_at"])
    if not snapshot.header:
        raise outage
    recipient, header = Recipient(**reading), snapshot.header
    # Days are UTC's, as on the server.
    week_ago = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 7 * 86400))
    recent = [checkpoint for checkpoint in header.get("checkpoints", ()) if checkpoint["day"] >= week_ago]
    closing = closing_lines(recent, header.get("waiting", 0), recipient)
    try:
        drawn = render(
            snapshot.facts(lineage),
            total=snapshot.count(lineage),
            max_chars=max_chars,
            max_bytes=max_bytes,
            closing=closing,
            recipient=recipient,
        )
    except store.Damaged:
        raise outage from None
    included = [fact["id"] for fact in drawn.included]
    reply = {"text": drawn.text, "included": included, "omitted": drawn.omitted}
    return Lens(reply | {"revision": header["revision"]}, outage, snapshot.checked_at)


def _fits(text: str, max_chars: int, max_bytes: int | None) -> bool:
    return len(text) <= max_chars and (max_bytes is None or len(text.encode()) < max_bytes)
