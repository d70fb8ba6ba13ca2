"""What `flaremo doctor` says about the reader."""

from flaremo_cli.reader import answering, settings, wording
from flaremo_cli.remote.client import Client
from flaremo_cli.terminal.messages import tr
from flaremo_common import headless


def check_reader(client: Client) -> tuple[str, str, str]:
    """The result, its detail and a remedy."""
    reading, chosen = client.get("/api/v1/reader", expect=("readers",)), settings.load()
    if reading["server_model"]:
        return "ok", wording.server_reads(reading["server_model"]), ""
    waiting = tr(f"; {reading['waiting']:,} waiting", f"；{reading['waiting']:,} 项待读")
    if chosen.program in headless.PROGRAMS:
        problem = answering.obstacle(chosen, settings.Spending())
        remedy = wording.problem(problem) if problem else ""
        return "warning" if problem else "ok", wording.state(chosen) + waiting, remedy
    if names := ", ".join(reading["readers"]):
        return "ok", tr(f"off here; on at {names}", f"本机未开启；已在 {names} 开启") + waiting, ""
    unread = reading["read_without_model"]
    detail = tr(f"off. {wording.missed()}", f"未开启。{wording.missed()}")
    if unread:
        detail += tr(f" (read that way lately: {unread:,})", f"（近期这样读过 {unread:,} 项）")
    return "ok" if chosen.was_asked else "warning", detail, wording.how_to_turn_on(headless.installed())
