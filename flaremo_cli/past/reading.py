"""Asks the server what is new, sends that, and sees it read. The server keeps the queue, so a run can be resumed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from flaremo_cli.errors import CliError
from flaremo_cli.local import config
from flaremo_cli.past.spool import Entry, Spool, in_requests
from flaremo_cli.reader import answering, settings, wording
from flaremo_cli.remote.client import Client
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import tr
from flaremo_cli.terminal.progress import Progress
from flaremo_common.headless import PROGRAMS
from flaremo_common.text import strip_markers

_ROUTE = "/api/v1/sources/past"
_REQUEST_SECONDS = 120
# How long the server may show no progress before the command stops watching it.
_PATIENCE = 180
# Between English and Chinese, and what a call spends on its instructions, known facts and reply.
_BYTES_A_TOKEN, _TOKENS_A_CALL = 3.5, 3000


@dataclass
class Reader:
    """`name` is empty if no model reads. One that `is_elsewhere` is on another of the person's machines."""

    name: str = ""
    is_the_servers: bool = False
    is_elsewhere: bool = False


@dataclass
class Plan:
    """`entries` are new, oldest first. `run` is one that was stopped, in which so many sources are `waiting`."""

    entries: list[Entry] = field(default_factory=list)
    calls: int = 0
    run: str | None = None
    waiting: int = 0

    @property
    def tokens(self) -> int:
        size = sum(max(entry.size, entry.chars) for entry in self.entries)
        return int(round(size / _BYTES_A_TOKEN + self.calls * _TOKENS_A_CALL, -3))


def reader_of(client: Client) -> Reader:
    known, program = answering.report(client), settings.load().program
    if model := known.get("server_model"):
        return Reader(strip_markers(model), is_the_servers=True)
    return Reader(PROGRAMS[program].title) if program in PROGRAMS else Reader(is_elsewhere=bool(known["readers"]))


def add_captured(client: Client, here: Project, since: float, spool: Spool) -> None:
    """Spool, without their text, the conversations that hooks sent and no model has read. The server has the text."""
    reply = _post(client, here, dry_run=True, captured_since=datetime.fromtimestamp(since, UTC).isoformat())
    for one in reply.get("captured", ()):
        at = datetime.fromisoformat(one["observed_at"]).timestamp()
        spool.add("conversation", one["name"], strip_markers(one["agent"]), at, one["chars"], {})


def plan(client: Client, here: Project, spool: Spool) -> Plan:
    """No text leaves the machine for this."""
    made = Plan()
    for group in list(in_requests(sorted(spool.entries))) or [[]]:
        reply = _post(client, here, items=[entry.outline() for entry in group], dry_run=True)
        made.entries += [entry for entry in group if entry.name in reply["new"]]
        made.calls += reply["calls"]
        made.run, made.waiting = reply["run"], reply["waiting"]
    made.calls += made.waiting
    return made


def carry_out(client: Client, here: Project, spool: Spool, approved: Plan, reader: Reader, agent: str | None) -> dict:
    """The server's report on it, with the `problem` that ended it early, if one did. Empty if nothing was new."""
    if reader.is_elsewhere:  # The server would keep the sources for a reader, and only this machine's asks for them.
        raise CliError(
            tr("Your reader is on another machine. ", "你的阅读器在另一台机器上。") + wording.how_to_turn_on([])
        )
    runs = [approved.run]
    with Progress(tr("Sending", "正在发送"), len(approved.entries)) as progress:
        sent = 0
        for group in in_requests(approved.entries):
            runs.append(_post(client, here, items=list(map(spool.item, group)), agent=config.agent_name(agent))["run"])
            progress.show(sent := sent + len(group))
    # With no reader to wait for, the server may finish a run between two requests, and start another.
    if not (runs := list(filter(None, dict.fromkeys(runs)))):
        return {}
    total = len(approved.entries) + approved.waiting
    with Progress(tr("Reading", "正在阅读"), total) as progress:

        def waiting() -> int:
            count = _post(client, here)["waiting"]
            progress.show(max(total - count, 0))
            return count

        problem = ""
        if reader.name and not reader.is_the_servers:
            code = answering.answer_waiting(client, run=runs[-1], on_answer=waiting).problem
            problem = code and wording.problem(code)
        problem = problem or _wait_for_the_server(waiting)
    return _joined([client.get(f"/api/v1/runs/{run}", expect=("counts",)) for run in runs]) | {"problem": problem}


def _wait_for_the_server(waiting: Callable[[], int]) -> str:
    last, moved_at, pause = 0, time.monotonic(), 0.1
    while count := waiting():
        if count != last:
            last, moved_at = count, time.monotonic()
        elif time.monotonic() - moved_at > _PATIENCE:
            return tr(f"{count:,} are still unread on the server.", f"服务端还有 {count} 项没有读。")
        time.sleep(pause := min(pause * 1.5, 2))
    return ""


def _joined(reports: list[dict]) -> dict:
    counts = {name: sum(report["counts"][name] for report in reports) for name in reports[-1]["counts"]}
    lists = {name: [one for report in reports for one in report[name]] for name in ("findings", "failed")}
    return reports[-1] | lists | {"counts": counts}


def _post(client: Client, here: Project, **fields: object) -> dict:
    """On no branch: what was learned in the past is not about the one that is checked out now."""
    return client.post(_ROUTE, here.address() | fields, expect=("new", "waiting"), timeout=_REQUEST_SECONDS)
