"""What a reading command says when the server is away."""

from flaremo_cli.errors import Unreachable
from flaremo_cli.lens import describe_age
from flaremo_cli.messages import NO_MEMORY, OFFLINE, warn


def announce(outage: Unreachable, saved_at: float) -> dict:
    """Warn that the answer comes from the snapshot, and return the fields that say so in JSON."""
    from datetime import UTC, datetime

    warn(f"{OFFLINE}\n{describe_age(saved_at)}\n{outage}")
    return {"offline": True, "snapshot_at": datetime.fromtimestamp(saved_at, UTC).isoformat(timespec="seconds")}


def no_memory(outage: Unreachable, why: str = "") -> Unreachable:
    """Exit 3, with the sentence that the agent has to pass on to the user."""
    return Unreachable("\n".join(filter(None, [NO_MEMORY, str(outage), why])), outage.code)
