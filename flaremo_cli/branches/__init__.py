"""Noticing that a side branch was merged, renamed or deleted, and telling the server."""

import contextlib
import time

from flaremo_cli.branches.notes import Notes
from flaremo_cli.errors import CliError
from flaremo_cli.local import background, config, files
from flaremo_cli.repo.project import Project

TYPE_CHECKING = False  # Hooks come here after every tool call, and most of them need no client.
if TYPE_CHECKING:
    from flaremo_cli.remote.client import Client

INLINE_SECONDS = 3.0
# While the server is away, hooks start a process no more often than this.
RETRY_SECONDS = 60


def catch_up(client: "Client", here: Project, *, writing: bool = False) -> None:
    """Settle ahead of a command's own request, if a ref has moved. What takes long is finished in the background."""
    with contextlib.suppress(CliError, OSError):  # The request that follows reports what is wrong.
        notes = Notes.of(client.config, here)
        if notes is None or notes.is_settled(writing=writing):
            return
        from flaremo_cli.branches.settling import settle

        if not settle(client, here, notes, writing=writing, seconds=INLINE_SECONDS):
            _finish_in_background(here, writing)


def notice(here: Project, *, writing: bool = False) -> None:
    """For hooks: note where the branches stand, and leave git and the server to a detached process."""
    with contextlib.suppress(CliError, OSError):
        settings = config.load()
        notes = Notes.of(settings, here) if settings.token else None
        if notes is None or notes.is_settled(writing=writing):
            return
        with files.lock(notes.lock_path) as held:
            if held:
                notes.refresh(writing=writing)
                signature, at = notes.tried
                if signature == notes.signature() and 0 <= time.time() - at < RETRY_SECONDS:
                    return
                notes.tried = [notes.signature(), time.time()]
                notes.save()
        if held or writing:
            _finish_in_background(here, writing)


def _finish_in_background(here: Project, writing: bool) -> None:
    named = [] if here.path else [f"--project={here.key}"]
    background.start("branches", "--quiet", *named, *(["--wrote"] if writing else []), cwd=here.root)
