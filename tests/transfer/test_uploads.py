import zlib
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from ledger.actions import erasure
from ledger.errors import Invalid, NotFound
from ledger.transfer import uploads
from ledger.transfer.models import Upload
from tests.support.ledger import Account
from tests.transfer.helpers import dump, facts_of, fake_token, here, in_force, lines, remarks

FILE = lines(here("We use Postgres", key="db", level="locked"), here(f"The token is {fake_token()}"))


def worked_on(upload):
    uploads.work()
    return Upload.objects.get(pk=upload.pk)


def test_an_upload_is_previewed_and_then_imported_once_confirmed(account):
    upload = worked_on(uploads.receive(account.person, "rules.jsonl", FILE))

    preview = uploads.report_of(upload)
    assert (upload.stage, preview.locked, remarks(preview)) == ("ready", 1, {"credential": [2]})
    assert fake_token().encode() not in zlib.decompress(upload.bundle)
    assert not facts_of(account).exists()

    upload = worked_on(uploads.confirm(account.person, upload.pk))

    assert (upload.stage, upload.percent, bytes(upload.bundle)) == ("done", 100, b"")
    assert in_force(account) == [("We use Postgres", "locked")]
    assert uploads.confirm(account.person, upload.pk).stage == "done"


def test_progress_shows_to_other_processes_before_any_fact_does(live):
    account, seen = Account(), set()

    def watch(execute, *arguments):
        with elsewhere.cursor() as cursor:
            query = (
                "SELECT percent, (SELECT count(*) FROM ledger_fact WHERE user_id = u.user_id) FROM transfer_upload u"
            )
            cursor.execute(f"{query} WHERE user_id = %s", [account.user.pk])
            seen.add(cursor.fetchone())
        return execute(*arguments)

    with transaction.atomic():
        upload = uploads.receive(account.person, "rules.jsonl", FILE)
        Upload.objects.filter(pk=upload.pk).update(stage="importing")
        # The worker's claim, taken here so that the server's own worker leaves the upload to this test.
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [upload.pk.int >> 65])
    with closing(connection.copy()) as elsewhere, connection.execute_wrapper(watch):
        uploads.work()

    assert seen == {(0, 0), (99, 0), (100, 1)}


def test_an_export_survives_being_stored_as_an_upload(account):
    account.confirms("We use MySQL", "db")
    account.locks("We use Postgres", "db")
    other = Account()
    upload = uploads.receive(other.person, "ledger.jsonl", dump(account))

    uploads.work()
    uploads.confirm(other.person, upload.pk)
    uploads.work()

    assert other.lens() == account.lens()
    assert facts_of(other).count() == 2


def test_discarding_an_upload_rolls_its_running_import_back(account):
    upload = uploads.receive(account.person, "rules.jsonl", FILE)
    uploads.work()
    uploads.confirm(account.person, upload.pk)
    waiting = [True]

    def discard_once_it_writes(execute, sql, *arguments):
        if "search_entry" in sql and waiting and waiting.pop():
            uploads.discard(account.person, upload.pk)
        return execute(sql, *arguments)

    with connection.execute_wrapper(discard_once_it_writes):
        uploads.work()

    assert not waiting
    assert not facts_of(account).exists()


def test_a_bad_file_is_refused_at_once_and_not_kept(account):
    with pytest.raises(Invalid, match="Line 3"):
        uploads.receive(account.person, "rules.jsonl", FILE + b"{")

    assert not Upload.objects.exists()


def test_an_upload_that_keeps_killing_the_worker_is_given_up(account):
    upload = uploads.receive(account.person, "rules.jsonl", FILE)
    Upload.objects.update(attempts=3)

    uploads.work()

    upload.refresh_from_db()
    assert (upload.stage, bytes(upload.bundle)) == ("failed", b"")


def test_an_upload_is_its_owners_alone(account):
    upload, stranger = uploads.receive(account.person, "rules.jsonl", FILE), Account().person
    uploads.work()

    uploads.discard(stranger, upload.pk)
    with pytest.raises(NotFound):
        uploads.confirm(stranger, upload.pk)

    assert uploads.latest(account.person).stage == "ready"


def test_erasure_and_age_drop_uploads(account):
    other = Account()
    for owner in (account, other):
        uploads.receive(owner.person, "rules.jsonl", FILE)

    erasure.erase(account.person, [account.locks("We use Postgres").pk])
    assert [upload.user for upload in Upload.objects.all()] == [other.user]

    Upload.objects.update(created_at=timezone.now() - uploads.KEPT_FOR - timedelta(seconds=1))
    uploads.work()
    assert not Upload.objects.exists()
