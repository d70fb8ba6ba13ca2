"""Sending a write, queueing it when the server is away, and replaying the queue."""

import contextlib
import os
import time
from datetime import UTC, datetime

from flaremo_cli.errors import CliError, Refused, TimedOut, Unreachable
from flaremo_cli.local import background, config, files
from flaremo_cli.remote.client import ACCOUNT_HEADER, Client, default_timeout
from flaremo_cli.remote.outbox import store
from flaremo_cli.remote.outbox.store import Entry
from flaremo_cli.terminal.messages import tr, warn
from flaremo_common.limits import RETRY_KEY_PREFIX

CATCH_UP_SECONDS = 3.0
FLUSH_SECONDS = 300.0
MAX_KEY_CHARS = 128
# A write that crashes the server or outlasts the time-out this often is set aside.
MAX_SERVER_ERRORS = 5
# A smaller difference between the two clocks is as likely to be network delay.
CLOCK_TOLERANCE = 2.0
REPLY_FIELDS = {"fact": ("outcome", "fact"), "checkpoint": ("episode", "items"), "source": (), "firing": ()}


class Queued(Unreachable):
    """The write is safe in the outbox, but the server doesn't have it yet."""


class Report:
    """What a flush did. `stopped` is why something is left, if anything is."""

    def __init__(self) -> None:
        self.sent: list[tuple[Entry, dict]] = []
        self.set_aside: list[Entry] = []
        self.forbidden: list[Entry] = []
        self.stopped: CliError | None = None
        self.server_answered = False


def send(
    client: Client, kind: str, body: dict, *, idempotency_key: str | None = None, timeout: float | None = None
) -> dict:
    """Check and deliver a `fact`, `checkpoint` or `source`. Raises `Queued` if it went to the outbox instead."""
    refuse_credentials([body, idempotency_key])
    key, began = key_for(idempotency_key), time.time()
    try:
        return _post(client, kind, body, {"Idempotency-Key": key}, timeout)
    except Unreachable as error:
        # The same key, because the server may have committed a write whose reply was lost.
        try:
            _store(client.config, kind, body, key, began)
        except CliError as failure:
            raise CliError(f"{failure}\n{error}", failure.code) from None
        notice = tr(
            "⏳ Not saved yet: queued in the outbox. A later flaremo command will send it, so don't repeat it.",
            "⏳ 尚未写入：已排入发件箱 (outbox)，之后的 flaremo 命令会自动补发，无需重试。",
        )
        raise Queued(f"{notice}\n{error}", "queued") from None


def queue(
    settings: config.Config, kind: str, body: dict, *, idempotency_key: str | None = None, at: float | None = None
) -> Entry:
    """Check a write for credentials and store it for the next flush, without touching the network."""
    refuse_credentials([body, idempotency_key])
    return _store(settings, kind, body, key_for(idempotency_key), at or time.time())


def key_for(chosen: str | None) -> str:
    """A write's idempotency key as it is sent. One that is too long, or that a header can't carry, is digested."""
    if not chosen:
        return RETRY_KEY_PREFIX + os.urandom(16).hex()
    plain = chosen.isascii() and chosen.isprintable() and chosen == chosen.strip() and len(chosen) <= MAX_KEY_CHARS
    return chosen if plain else files.digest(chosen)


def refuse_credentials(value: object) -> None:
    from flaremo_common.credentials import find_credential_in

    if kind := find_credential_in(value):
        raise CliError(
            tr(
                f"Refused: this holds a credential ({kind}). Nothing was sent or stored. "
                "Say where the secret is kept, such as the variable's name, and leave its value out.",
                f"已拒绝：内容含有凭据（{kind}），未发送也未保存。请只写凭据存放在哪里（如变量名），不要写它的值。",
            ),
            "credential",
        )


def flush(client: Client, *, seconds: float = FLUSH_SECONDS, wait: float = 0) -> Report:
    """Replay this account's writes for up to `seconds`, waiting up to `wait` for another flush to end."""
    report = Report()
    if not store.has_pending():
        return report
    with files.lock(store.lock_path(), wait) as held:
        try:
            if not held:
                raise Unreachable(tr("Another command is sending the outbox.", "另一个命令正在补发发件箱。"), "busy")
            _replay_all(client, time.monotonic() + seconds, report)
        except CliError as error:
            report.stopped = error
    return report


def catch_up(client: Client) -> Report:
    """A short flush ahead of a command's own request; a long queue is finished in the background."""
    report = Report()
    with contextlib.suppress(OSError):
        report = flush(client, seconds=min(CATCH_UP_SECONDS, default_timeout()), wait=1)
    if count := len(report.sent):
        warn(tr(f"Outbox: sent {count} queued earlier.", f"发件箱：已补发 {count} 条。"))
    is_slow = report.server_answered and isinstance(report.stopped, TimedOut)
    if is_slow or (count and isinstance(report.stopped, Unreachable)):
        background.start("outbox", "flush", "--quiet")
    if store.take_unreported():
        warn(
            tr(
                "⚠️ Outbox: a queued write was refused and set aside. `flaremo outbox` says why.",
                "⚠️ 发件箱：有排队的写入被拒绝并已搁置，原因见 `flaremo outbox`。",
            )
        )
    return report


def _store(settings: config.Config, kind: str, body: dict, key: str, at: float) -> Entry:
    try:
        return store.add(settings, kind, body, key, at)
    except OSError as error:
        raise CliError(
            tr(
                f"Not saved: the server is unreachable and the outbox can't be written ({error}).",
                f"未保存：服务不可达，发件箱也无法写入（{error}）。",
            ),
            "system",
        ) from None


def _post(client: Client, kind: str, body: dict, headers: dict[str, str], timeout: float | None) -> dict:
    return client.post(store.ROUTES[kind], body, expect=REPLY_FIELDS[kind], headers=headers, timeout=timeout)


def _replay_all(client: Client, deadline: float, report: Report) -> None:
    def timeout() -> float:
        return min(default_timeout(), deadline - time.monotonic())

    files.remove_abandoned_drafts(store.folder() / "pending")
    entries = store.pending()
    for entry in entries:
        if not entry.is_readable and not entry.is_from_newer_version:
            entry.put_aside("damaged", "")
            report.set_aside.append(entry)
    if client.config.known_account() and not any(entry.is_for(client.config) for entry in entries):
        return
    # This also tells us whose token we hold, before anything is sent with it.
    clock_offset = _clock_offset(client, timeout())
    report.server_answered = True
    # One that has failed before goes last. Each carries its own time, so the order decides nothing.
    for entry in sorted(entries, key=lambda entry: entry.record.get("failures", 0)):
        if entry.is_for(client.config):
            _replay(client, entry, clock_offset, timeout(), report)


def _clock_offset(client: Client, timeout: float) -> float:
    """How far the server's clock is ahead of ours. A fast clock here would make an old write look new."""
    status = client.get("/api/v1/status", expect=("account", "time"), timeout=timeout)
    offset = datetime.fromisoformat(status["time"]).timestamp() - time.time()
    return offset if abs(offset) > CLOCK_TOLERANCE else 0.0


def _replay(client: Client, entry: Entry, clock_offset: float, timeout: float, report: Report) -> None:
    record = entry.record
    observed_at = datetime.fromtimestamp(record["queued_at"] + clock_offset, UTC).isoformat()
    headers = {"Idempotency-Key": key_for(record["idempotency_key"])}
    if account := entry.account:
        headers[ACCOUNT_HEADER] = account
    try:
        reply = _post(client, record["kind"], {"observed_at": observed_at} | record["body"], headers, timeout)
    except Refused as refusal:
        _handle_refusal(client, entry, refusal, report)
    except Unreachable as error:
        outlasted = isinstance(error, TimedOut) and timeout >= default_timeout()
        if error.code != "server_error" and not outlasted:
            raise
        entry.update(failures=record.get("failures", 0) + 1)
        if record["failures"] < MAX_SERVER_ERRORS:
            report.stopped = error
            return
        entry.put_aside(error.code, str(error))
        report.set_aside.append(entry)
    else:
        _handle_reply(entry, reply, report)


def _handle_refusal(client: Client, entry: Entry, refusal: Refused, report: Report) -> None:
    captured = entry.record["body"].get("kind") == "conversation"
    if refusal.code == "forbidden" and captured and entry.record["token_digest"] == client.config.token_digest:
        entry.remove()  # Hooks capture after every reply, so under a read-only token these would pile up for ever.
        return
    if entry.record["kind"] == "firing" and refusal.code != "wrong_account":
        entry.remove()  # Its rule is gone or the token can't write, and nobody could act on either.
        return
    if refusal.code in ("forbidden", "wrong_account"):  # The token's fault; a better one can still send it.
        report.forbidden.append(entry)
        return
    if refusal.code == "credential":  # A newer server may know a kind of credential that our filter let through.
        entry.update(body={})
    entry.put_aside(refusal.code, str(refusal))
    report.set_aside.append(entry)


def _handle_reply(entry: Entry, reply: dict, report: Report) -> None:
    report.sent.append((entry, reply))
    items = reply["items"] if entry.record["kind"] == "checkpoint" else []
    refused = [f"#{n}: {item.get('message')}" for n, item in enumerate(items, 1) if item["outcome"] == "refused"]
    if refused:
        entry.put_aside("item_refused", "; ".join(refused))
        report.set_aside.append(entry)
    else:
        entry.remove()
