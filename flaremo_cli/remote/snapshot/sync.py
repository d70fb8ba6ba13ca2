"""Keeping snapshots current without making anyone wait."""

import contextlib
import time

from flaremo_cli.errors import CliError
from flaremo_cli.local import background, files
from flaremo_cli.remote.client import Client
from flaremo_cli.remote.snapshot import store
from flaremo_cli.remote.snapshot.store import Snapshot
from flaremo_cli.repo.project import Project

# A snapshot this small is fetched sooner than a background process could start.
INLINE_FACTS = 500
INLINE_SECONDS = 1.0
DOWNLOAD_SECONDS = 120.0


def snapshot_of(client: Client, project: Project) -> Snapshot:
    """Its snapshot, which from now on is fetched under all of the project's names."""
    snapshot, params = store.locate(client.config, project.key), project.address()
    names = {name: params[name] for name in ("project_path", "project_also", "project_within") if name in params}
    if project.clone and files.read_json(snapshot.names_path) != names:
        files.write_json(snapshot.names_path, names)
    return snapshot


def after_lens(client: Client, project: Project, lens: dict, seconds: float = INLINE_SECONDS) -> None:
    """Bring the snapshot up to the revision of a lens just served. Never raises."""
    with contextlib.suppress(OSError):
        snapshot = snapshot_of(client, project)
        if snapshot.header and snapshot.revision == lens.get("revision"):
            snapshot.mark_current()
            snapshot.lens_path.unlink(missing_ok=True)
            return
        size = max(len(lens["included"]) + lens["omitted"], snapshot.header.get("in_force", 0))
        if not _refresh_inline(client, project.key, size, seconds):
            served = {name: lens.get(name) for name in ("text", "included", "omitted", "revision")}
            served["branch"] = project.side_branch
            files.write_json(snapshot.lens_path, {"format": store.FORMAT, "saved_at": time.time(), **served})
            _refresh_in_background(snapshot, project.key)


def after_write(client: Client, project: Project) -> None:
    """If this project has a snapshot, let it learn what was just written. Never raises."""
    with contextlib.suppress(OSError):
        snapshot = snapshot_of(client, project)
        if snapshot.header and not _refresh_inline(client, project.key, snapshot.header["in_force"], INLINE_SECONDS):
            _refresh_in_background(snapshot, project.key)


def refresh(client: Client, project_key: str, *, timeout: float = DOWNLOAD_SECONDS, wait: float = 0) -> bool:
    """Fetch what changed. False if another command held the snapshot for more than `wait` seconds."""
    with files.lock(store.locate(client.config, project_key).lock_path, wait) as held:
        if not held:
            return False
        snapshot = store.locate(client.config, project_key)
        try:
            lost_shared = _update(client, snapshot, project_key, timeout)
        except store.Damaged:
            lost_shared = _update(client, Snapshot(snapshot.path), project_key, timeout)
    # An erased fact may also be in the snapshots of projects and old keys that will never be opened again.
    if lost_shared and len(store.of_account(client.config)) > 1:
        files.write_atomically(snapshot.path.with_name("sweep"), b"")
    return True


def refresh_others_if_due(client: Client, project_key: str) -> None:
    """Refresh the account's other snapshots if a fact that they may share has left force."""
    marker = store.locate(client.config, project_key).path.with_name("sweep")
    if not marker.exists():
        return
    for snapshot in store.of_account(client.config):
        if snapshot.header["project"] != project_key:
            refresh_or_drop(client, snapshot)
    marker.unlink(missing_ok=True)


def refresh_or_drop(client: Client, snapshot: Snapshot) -> None:
    try:
        refresh(client, snapshot.header["project"], wait=DOWNLOAD_SECONDS)
    except CliError as error:
        if error.code not in ("forbidden", "not_found"):
            raise
        snapshot.remove()


def _refresh_inline(client: Client, project_key: str, size: int, seconds: float) -> bool:
    if size > INLINE_FACTS or seconds <= 0:
        return False
    try:
        done = refresh(client, project_key, timeout=seconds)
    except CliError:
        return False
    return done and not store.locate(client.config, project_key).path.with_name("sweep").exists()


def _refresh_in_background(snapshot: Snapshot, project_key: str) -> None:
    with files.lock(snapshot.lock_path) as idle:
        pass
    if idle:  # Otherwise one is under way, and the next lens catches what it misses.
        background.start("snapshot", "refresh", "--quiet", f"--key={project_key}")


def _update(client: Client, snapshot: Snapshot, project_key: str, timeout: float) -> bool:
    """Apply the server's changes. Returns whether a fact left that other snapshots may hold too."""
    began = time.time()
    params = files.read_json(snapshot.names_path) | {"project": project_key, "since": snapshot.revision}
    reply = client.get("/api/v1/snapshot", params, expect=("revision", "full", "facts"), timeout=timeout)
    lost_shared = False
    if snapshot.header and not reply["full"] and reply["revision"] == snapshot.revision:
        snapshot.mark_current()
    else:
        held = {fact["id"]: fact for fact in snapshot.all_facts()} if snapshot.header else {}
        changed = {fact["id"]: fact for fact in reply["facts"]}
        removed = held.keys() - changed.keys() if reply["full"] else held.keys() & set(reply.get("removed", ()))
        gone = [held.pop(fact_id) for fact_id in removed]
        lost_shared = any(fact["project"] != project_key for fact in gone)
        snapshot.write(
            server=client.config.url,
            project=project_key,
            revision=reply["revision"],
            facts=(held | changed).values(),
            hidden=set(reply.get("hidden", ())),
            extras={name: reply[name] for name in ("checkpoints", "waiting", "branches", "returning") if name in reply},
        )
        files.remove_abandoned_drafts(snapshot.path.parent)
    served = files.read_json(snapshot.lens_path)
    if served.get("revision") == reply["revision"] or served.get("saved_at", 0) < began:
        snapshot.lens_path.unlink(missing_ok=True)
    return lost_shared
