"""What a reading command uses and says when the server is away."""

import contextlib

from flaremo_cli.errors import CliError, Unreachable
from flaremo_cli.memory.lens import describe_age, find_snapshot
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.snapshot import store
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import NO_MEMORY, OFFLINE, tr, warn
from flaremo_common.project_key import normalise_project_key, project_name


def announce(outage: Unreachable, saved_at: float) -> dict:
    """Warn that the answer comes from the snapshot, and return the fields that say so in JSON."""
    from datetime import UTC, datetime

    warn(f"{OFFLINE}\n{describe_age(saved_at)}\n{outage}")
    return {"offline": True, "snapshot_at": datetime.fromtimestamp(saved_at, UTC).isoformat(timespec="seconds")}


def no_memory(outage: Unreachable, why: str = "") -> Unreachable:
    """Exit 3, with the sentence that the agent has to pass on to the user."""
    return Unreachable("\n".join(filter(None, [NO_MEMORY, str(outage), why])), outage.code)


def cached_facts(
    client: Client, here: Project, outage: Unreachable, *, also: str | None = None
) -> tuple[list[dict], float]:
    """The facts that a project sees, plus those of the project named `also`, and the older snapshot's time."""
    own = find_snapshot(client, here)
    if not own.header:
        raise no_memory(outage)
    other = _snapshot_named(client, also, outage) if also else own
    try:
        facts = list(own.facts(here.lineage))
        if other.path != own.path:
            known = {fact["id"] for fact in facts}  # Two projects of an organisation both have its facts.
            facts += [fact for fact in other.facts() if fact["project"] is not None and fact["id"] not in known]
    except store.Damaged:
        raise no_memory(outage) from None
    return facts, min(own.checked_at, other.checked_at)


def all_cached_facts(client: Client, outage: Unreachable) -> tuple[list[dict], float]:
    """Each project's facts from the newest snapshot that has any, and the time of the oldest that was used."""
    facts: list[dict] = []
    times = []
    for snapshot in sorted(store.of_account(client.config), key=lambda one: -one.checked_at):
        taken = {fact["project"] for fact in facts}
        with contextlib.suppress(store.Damaged):
            if more := [fact for fact in snapshot.facts() if fact["project"] not in taken]:
                facts += more
                times.append(snapshot.checked_at)
    if not times:
        raise no_memory(outage)
    return facts, min(times)


def _snapshot_named(client: Client, name: str, outage: Unreachable) -> store.Snapshot:
    from flaremo_common.text import strip_markers

    wanted = normalise_project_key(name).casefold()
    cached = {snapshot.header["project"]: snapshot for snapshot in store.of_account(client.config)}
    keys = [key for key in cached if key.casefold() == wanted]
    keys = keys or [key for key in cached if project_name(key).casefold() == wanted]
    name, listing = strip_markers(name), strip_markers(", ".join(sorted(keys)))
    if not keys:
        raise no_memory(outage, tr(f"There is no snapshot of {name}.", f"没有 {name} 的快照。"))
    if len(keys) > 1:
        raise CliError(tr(f"{name} could be any of: {listing}", f"{name} 可能指：{listing}"), "ambiguous_scope")
    return cached[keys[0]]
