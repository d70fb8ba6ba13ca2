"""Claims questions, puts each to the person's agent, and sends the replies back."""

import contextlib
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from flaremo_cli.errors import Refused, Unreachable
from flaremo_cli.local import files
from flaremo_cli.reader import settings
from flaremo_cli.reader.settings import Settings, Spending
from flaremo_cli.remote.client import Client
from flaremo_cli.terminal.messages import tr
from flaremo_common import backoff, limits
from flaremo_common.headless import PROGRAMS
from flaremo_common.headless.base import USAGE_LIMIT_PAUSE, Failed

# Well inside the server's lease.
DEFAULT_TIMEOUT = 300
REQUEST_SECONDS = 60
# How long to wait for the server's worker to act on an answer, which may free the next passage.
WORKER_SECONDS = 60
POLL_SECONDS = 0.5
# In mid-conversation, questions about facts wait this long after the last call, so that they make fuller batches.
BATCH_SECONDS = 600
LONGEST_PAUSE = 3600


@dataclass
class Outcome:
    answered: int = 0
    # Why it stopped with questions perhaps left: the program's problem, bad_reply, cap_reached, busy or off.
    problem: str = ""
    # Seconds until a conversation that is going on will count as over.
    more_in: float = 0


def report(client: Client) -> dict:
    """Tell the server that this machine reads, and how that goes. Returns who reads, and how much waits."""
    chosen, spent = settings.load(), Spending()
    if not chosen.program:
        return client.get("/api/v1/reader", expect=("readers",))
    described = {"program": chosen.program, "model": chosen.model, "daily_cap": chosen.daily_cap}
    return client.post("/api/v1/reader", described | {"problem": obstacle(chosen, spent)}, expect=("readers",))


def obstacle(chosen: Settings, spent: Spending) -> str:
    return "cap_reached" if spent.calls >= chosen.daily_cap else spent.problem


def answer_waiting(
    client: Client,
    *,
    run: str | None = None,
    on_answer: Callable[[], object] | None = None,
    unasked: bool = False,
    mid_conversation: bool = False,
) -> Outcome:
    """Answer until nothing waits or something goes wrong. One process at a time on a machine does.

    With `run`, only the sources of that run of `flaremo learn`, apart from the cap. `unasked` says that a hook started
    it, so it holds back after failures.
    """
    outcome, again = Outcome(), settings.path("again")
    # Whoever holds the lock sees this once it has let go, so what was sent just before isn't left waiting.
    files.write_atomically(again, b"")
    while True:
        with files.lock(settings.path("lock"), wait=2 * DEFAULT_TIMEOUT if run else 0) as held:
            if not held:
                outcome.problem = "" if outcome.answered else "busy"
                return outcome
            again.unlink(missing_ok=True)
            report(client)
            _deliver(client)
            _drain(client, outcome, run, on_answer, unasked, mid_conversation)
            report(client)
        if run or outcome.problem or not again.exists():
            return outcome


def _drain(
    client: Client,
    outcome: Outcome,
    run: str | None,
    on_answer: Callable[[], object] | None,
    unasked: bool,
    mid_conversation: bool,
) -> None:
    is_too_soon = mid_conversation and time.time() - Spending().called_at < BATCH_SECONDS
    give_up_at = time.monotonic() + WORKER_SECONDS
    while True:
        # Read afresh, so that `flaremo reader off` stops a reader that is running.
        chosen, spent = settings.load(), Spending()
        if chosen.program not in PROGRAMS:
            outcome.problem = "off"
        elif not run and spent.calls >= chosen.daily_cap:
            outcome.problem = "cap_reached"
        elif unasked and 0 <= time.time() - spent.called_at < _pause(spent):
            outcome.problem = spent.problem
        if outcome.problem:
            return
        is_sparing = is_too_soon or (unasked and spent.calls >= limits.SHARE_FOR_BATCHES * chosen.daily_cap)
        asked = {"run": run, "passages_only": is_sparing}
        response = client.send("POST", "/api/v1/questions/claim", body=asked, timeout=REQUEST_SECONDS)
        if response.status != 204:
            problem = _answer(client, _question_in(response.body), chosen, approved=bool(run))
            if run and problem == "bad_reply" and Spending().failures_in_a_row == 1:
                continue  # Among the many calls of `learn`, one slip is to be expected.
            outcome.problem = problem
            if outcome.problem:
                return
            outcome.answered += 1
            give_up_at = time.monotonic() + WORKER_SECONDS
            if on_answer:
                on_answer()
        elif (wait := response.headers.get("retry-after", "")) == "0" and time.monotonic() < give_up_at:
            time.sleep(POLL_SECONDS)
        else:
            outcome.more_in = int(wait) if wait.isdecimal() else 0
            return


def _pause(spent: Spending) -> float:
    if spent.problem == "usage_limit":
        return USAGE_LIMIT_PAUSE
    failures = spent.failures_in_a_row
    return backoff.delay(failures - 2, first=120, longest=LONGEST_PAUSE) if failures > 1 else 0


def _question_in(body: bytes) -> dict[str, str]:
    try:
        question = json.loads(body)
        return {name: str(question[name]) for name in ("id", "instructions", "message")}
    except (ValueError, KeyError, TypeError):
        raise Unreachable(tr("The reply isn't from FlareMo.", "响应并非来自 FlareMo。")) from None


def _answer(client: Client, question: dict[str, str], chosen: Settings, *, approved: bool) -> str:
    """Returns the problem, if there was one."""
    spent, address = Spending(), f"/api/v1/questions/{question['id']}"
    try:
        # Counted first, so that a process that is killed can't hide a call.
        spent.calls, spent.approved = spent.calls + (not approved), spent.approved + approved
        spent.called_at = time.time()
        spent.save()
        _keep(client, address, None)
        if chosen.folder not in ("", *os.get_exec_path()):
            os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), chosen.folder])
        answer = PROGRAMS[chosen.program](chosen.model, _timeout()).ask(question["instructions"], question["message"])
        if len(answer.text) > limits.ANSWER_CHARS:
            raise Failed("bad_reply")
    except Failed as failure:
        _note(spent, failure.problem)
        _release(client, address, failure.problem)
        return failure.problem
    except (KeyboardInterrupt, OSError):
        with contextlib.suppress(Unreachable):
            _release(client, address)
        raise
    spent.tokens += answer.tokens
    spent.save()
    body = {"text": answer.text.encode("utf-8", "replace").decode().replace("\0", ""), "tokens": answer.tokens}
    # It is paid for, so it is kept until the server has it.
    _keep(client, address, body)
    _note(spent, "bad_reply" if _deliver(client) == "bad_reply" else "")
    return spent.problem


def _note(spent: Spending, problem: str) -> None:
    spent.problem, spent.failures_in_a_row = problem, spent.failures_in_a_row + 1 if problem else 0
    spent.save()


def _keep(client: Client, address: str, body: dict | None) -> None:
    """Note the question in hand, and then its answer, for the next run to deal with if this one is killed."""
    files.write_json(settings.path("answer.json"), {"to": client.config.token_digest, "at": address, "body": body})


def _release(client: Client, address: str, problem: str = "") -> None:
    client.send("POST", f"{address}/release", body={"problem": problem})
    settings.path("answer.json").unlink(missing_ok=True)


def _deliver(client: Client) -> str | None:
    """Send the reply that is kept, or give back a question that has none. Returns why a reply didn't count."""
    path, problem = settings.path("answer.json"), None
    kept = files.read_json(path)
    if kept.get("to") == client.config.token_digest:
        with contextlib.suppress(Refused):  # Its project has been left or erased.
            if body := kept["body"]:
                reply = client.post(f"{kept['at']}/answer", body, expect=("counted",), timeout=REQUEST_SECONDS)
                problem = reply["problem"]
            else:
                _release(client, kept["at"])
    path.unlink(missing_ok=True)
    return problem


def _timeout() -> int:
    given = os.environ.get("FLAREMO_LLM_TIMEOUT", "")
    return int(given) if given.isdecimal() and int(given) else DEFAULT_TIMEOUT
