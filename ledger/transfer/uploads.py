"""Imports through the web: receive, preview, confirm. The worker does the slow parts."""

import logging
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError, connections, transaction
from django.db.models import F, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from ledger.actions.importing import bundles
from ledger.actions.importing.records import ImportBundle
from ledger.actions.importing.report import Report, quotable
from ledger.actors import Person
from ledger.errors import LedgerError, NotFound
from ledger.runtime.background import wake
from ledger.runtime.locks import Job, exclusively
from ledger.transfer.formats import files
from ledger.transfer.models import Upload

logger = logging.getLogger(__name__)

MAX_ROWS = 500_000
KEPT_FOR = timedelta(hours=6)
_ATTEMPTS = 3
_BUNDLE, _REPORT = TypeAdapter(ImportBundle), TypeAdapter(Report)
Stage = Upload.Stage


def receive(person: Person, name: str, data: bytes) -> Upload:
    """Read a file and queue its preview. Raises `Invalid`, naming the line. The file itself is never stored."""
    bundle = files.read(data, zone=timezone.get_current_timezone(), max_rows=MAX_ROWS)
    packed = zlib.compress(_BUNDLE.dump_json(bundle, exclude_defaults=True), 1)
    with transaction.atomic():
        _of(person).exclude(stage=Stage.IMPORTING).delete()
        language = translation.get_language() or "en"
        upload = Upload.objects.create(user=person.user, name=quotable(name), bundle=packed, language=language)
        wake("ledger.transfer.tasks.take_up_uploads")
    return upload


def latest(person: Person) -> Upload | None:
    return _of(person).order_by("created_at").last()


def get(person: Person, pk: UUID) -> Upload:
    if not (upload := _of(person).filter(pk=pk).first()):
        raise NotFound(_("This upload is gone. Choose the file again."))
    return upload


def report_of(upload: Upload) -> Report | None:
    """What the import would do while the upload is ready, and what it did once it is done."""
    return _REPORT.validate_python(upload.report) if upload.report else None


def confirm(person: Person, pk: UUID) -> Upload:
    """Start the import of a previewed upload. Asking twice does no more."""
    if _of(person).filter(pk=pk, stage=Stage.READY).update(stage=Stage.IMPORTING, percent=0, attempts=0):
        wake("ledger.transfer.tasks.take_up_uploads")
    return get(person, pk)


def discard(person: Person, pk: UUID) -> None:
    """Drop an upload. An import that is under way is rolled back."""
    _of(person).filter(pk=pk).delete()


def cancel(person: Person, pk: UUID) -> bool:
    """As `discard`, but False if the import has already been stored. Its report then stays."""
    with transaction.atomic():
        upload = _of(person).filter(pk=pk).select_for_update().first()
        if upload and upload.stage == Stage.DONE:
            return False
        discard(person, pk)
    return True


def work() -> None:
    """Take up every upload that waits and that no other worker holds."""
    Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).only("pk").delete()
    waiting = Upload.objects.filter(stage__in=(Stage.PREVIEWING, Stage.IMPORTING))
    for pk in waiting.order_by("created_at").values_list("pk", flat=True):
        with exclusively(Job.UPLOAD, pk.int) as claimed:
            if claimed and (upload := waiting.filter(pk=pk).select_related("user").first()):
                with translation.override(upload.language):
                    _attempt(upload)


def _attempt(upload: Upload) -> None:
    row = Upload.objects.filter(pk=upload.pk)
    # Counted first, so that a file that kills the worker can't do so for ever.
    row.update(attempts=F("attempts") + 1)
    problem = _("The import could not be completed, and nothing was stored. The server's log says why.")
    try:
        if upload.attempts < _ATTEMPTS:
            return _run(upload)
    except (OperationalError, InterfaceError):
        raise  # The schedule tries again.
    except LedgerError as error:
        problem = error.message
    except Exception:
        logger.exception("%s failed", upload)
    row.update(stage=Stage.FAILED, bundle=b"", problem=problem)


def _run(upload: Upload) -> None:
    bundle, preview = _BUNDLE.validate_json(zlib.decompress(upload.bundle)), upload.stage == Stage.PREVIEWING
    with _meter(upload) as progress, transaction.atomic():
        report = bundles.run(Person(upload.user), bundle, preview=preview, progress=progress)
        outcome: dict[str, Any] = {"stage": Stage.READY} if preview else {"stage": Stage.DONE, "bundle": b""}
        row = Upload.objects.filter(pk=upload.pk)
        if not row.update(percent=100, report=_REPORT.dump_python(report, mode="json"), **outcome):
            transaction.set_rollback(True)  # It was discarded meanwhile.


@contextmanager
def _meter(upload: Upload) -> Iterator[files.Progress]:
    """Progress goes by a connection of its own: nothing written in the import's transaction shows until it ends."""
    shown_at = 0.0

    def progress(done: float) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 0.5:
            shown_at = time.monotonic()
            with side.cursor() as cursor:
                cursor.execute(
                    "UPDATE transfer_upload SET percent = %s WHERE id IN "
                    "(SELECT id FROM transfer_upload WHERE id = %s FOR UPDATE SKIP LOCKED)",
                    [int(done * 99), upload.pk],
                )

    with closing(connections.create_connection("default")) as side:
        yield progress


def _of(person: Person) -> QuerySet[Upload]:
    return Upload.objects.filter(user=person.user).defer("bundle")
