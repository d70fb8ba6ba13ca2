import subprocess
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction

from flaremo_site import postgres
from ledger.actions import accounts, erasure, projects, teams
from ledger.management.people import person_named
from ledger.models import Fact
from ledger.transfer import integrity
from tests.support.ledger import PROJECT, Account, blocked_backends, database_of
from tests.support.stack import FLAREMO, Stack, wait_for
from tests.web.support import teammate

FIXTURE = Path(__file__).parent / "fixtures" / "database-0.1.dump"


def flaremo(stack, *arguments, **settings):
    command = [*FLAREMO, *map(str, arguments)]
    return subprocess.run(
        command, env=stack.env | settings, cwd=stack.folder, input="", capture_output=True, text=True, timeout=300
    )


def recalled(stack, token, query):
    return [hit["content"] for hit in stack.get("/api/v1/recall", token, project=PROJECT, q=query).json["results"]]


def contents_of(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in [folder, *folder.rglob("*")]
    }


def test_a_running_server_is_backed_up_and_restored_and_its_clients_follow(breakable, tmp_path):
    account, path = Account(), tmp_path / "monday.dump"
    account.locks("The database is MySQL", "db")
    secret = account.confirms("Dana lives on Elm Street")
    token, (stolen, stolen_secret) = account.token, accounts.issue_token(account.person, "stolen")
    assert flaremo(breakable, "backup", path).stdout == f"{path}\n"
    assert path.stat().st_mode & 0o777 == 0o600
    account.locks("The database is Oracle", "db")
    erasure.erase(account.person, [secret.pk])
    accounts.revoke_token(account.person, stolen.pk)
    assert recalled(breakable, token, "database") == ["The database is Oracle"]
    held = breakable.get("/api/v1/snapshot", token, project=PROJECT).json["revision"]
    connection.close()

    done = flaremo(breakable, "restore", path)

    assert done.returncode == 0, done.stderr
    assert recalled(breakable, token, "database") == ["The database is MySQL"]
    for number in range(5):
        account.remembers(f"Queue {number} is empty")
    assert breakable.get("/api/v1/snapshot", token, project=PROJECT, since=held).json["full"]
    assert "Elm" not in account.lens()
    assert breakable.get("/api/v1/status", stolen_secret).status == 401
    assert integrity.breaches() == []
    replaced = subprocess.check_output([postgres.binary("pg_restore"), "--file=-", done.stdout.split()[-1]])
    assert b"The database is Oracle" in replaced


def test_a_backup_goes_to_the_chosen_folder_and_can_bring_back_what_was_erased(breakable, tmp_path):
    account = Account()
    fact = account.confirms("Dana lives on Elm Street")
    path = Path(flaremo(breakable, "backup", FLAREMO_BACKUP_DIR=str(tmp_path / "kept")).stdout.strip())
    assert path.parent == tmp_path / "kept"
    erasure.erase(account.person, [fact.pk])
    connection.close()

    done = flaremo(breakable, "restore", path, "--with-erased", "--yes")

    assert done.returncode == 0, done.stderr
    assert "Elm" in account.lens()


@pytest.mark.parametrize("kept", [0, 0.98], ids=["empty", "cut short"])
def test_a_damaged_backup_changes_nothing(breakable, tmp_path, kept):
    account, data = Account(), FIXTURE.read_bytes()
    account.locks("The database is MySQL")
    (tmp_path / "damaged.dump").write_bytes(data[: int(len(data) * kept)])

    done = flaremo(breakable, "restore", tmp_path / "damaged.dump")

    assert done.returncode == 1
    assert "Nothing was changed" in done.stderr
    assert recalled(breakable, account.token, "database") == ["The database is MySQL"]


def test_the_first_releases_database_opens_and_is_backed_up_before_it_is_migrated(tmp_path, django_db_blocker):
    stack = Stack(tmp_path)
    done = flaremo(stack, "restore", FIXTURE)
    assert done.returncode == 0, done.stderr
    stack.manage("migrate", "transfer", "zero")

    with stack, django_db_blocker.unblock(), database_of(stack):
        token = accounts.issue_token(person_named("owner"), "test")[1]

        assert recalled(stack, token, "database") == ["The database is PostgreSQL 18"]
        assert integrity.breaches() == []
        assert "transfer_upload" in connection.introspection.table_names()

    [backup] = (stack.data_dir / "backups").iterdir()
    tables = subprocess.check_output([postgres.binary("pg_restore"), "--list", backup], text=True)
    assert "ledger_fact" in tables
    assert "transfer_upload" not in tables


def test_a_database_from_a_newer_release_is_refused_and_so_is_its_backup(breakable, tmp_path):
    cursor = connection.cursor()
    cursor.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('ledger', '9999_future', now())")
    try:
        refusals = [flaremo(breakable, "manage", "check_ledger")]
        flaremo(breakable, "backup", tmp_path / "future.dump")
    finally:
        cursor.execute("DELETE FROM django_migrations WHERE name = '9999_future'")
    refusals.append(flaremo(breakable, "restore", tmp_path / "future.dump"))

    for done in refusals:
        assert done.returncode == 1
        assert "newer release" in done.stderr
        assert "ledger.9999_future" in done.stderr


@pytest.mark.parametrize(
    ("marker", "value", "cause"),
    [("release", "99.0.0", "FlareMo 99.0.0"), ("postgres/PG_VERSION", "16", "PostgreSQL 16")],
)
def test_a_folder_that_this_release_cannot_read_is_refused_untouched(tmp_path, marker, value, cause):
    stack = Stack(tmp_path)
    (stack.data_dir / "postgres").mkdir(parents=True)
    (stack.data_dir / marker).write_text(value)
    before = contents_of(stack.data_dir)

    for arguments in (["serve", "--port", stack.port], ["manage", "migrate"], ["restore", FIXTURE]):
        done = flaremo(stack, *arguments)

        assert done.returncode == 1
        assert cause in done.stderr
        assert "flaremo restore" in done.stderr
        assert "Traceback" not in done.stderr
        assert contents_of(stack.data_dir) == before


def test_erased_projects_and_lost_access_stay_so_through_one_restore_after_another(breakable, tmp_path):
    account, other = Account(), "example.com/acme/other"
    account.locks("The merger is with Quincy", project=other)
    assert flaremo(breakable, "backup", tmp_path / "monday.dump").returncode == 0
    removed, demoted, retired = (teammate(account, "maintainer") for _ in range(3))
    secret = teams.invite(account.person, account.scope(), "member")
    talk = {"project": PROJECT, "kind": "conversation", "session": "talk"}
    said = [{"role": "user", "text": "Remember that Quincy is buying us in May."}]
    removed.post("/api/v1/sources", talk | {"turns": said, "ended": True})
    wait_for(account.scope().facts.filter(content__contains="Quincy").exists, "Dreaming")
    report = {"project": PROJECT, "summary": "Met Quincy", "items": [{"content": "Quincy hosts its code in Ohio"}]}
    assert removed.post("/api/v1/checkpoints", report, **{"Idempotency-Key": "report"}).json()["episode"]
    assert flaremo(breakable, "backup", tmp_path / "tuesday.dump").returncode == 0
    removed.post("/api/v1/sources", talk | {"off_the_record": True, "lasted": 600, "writes": ["report"]})
    projects.remove(account.person, account.scope(other))
    teams.remove(account.person, account.scope(), removed.user)
    teams.set_role(account.person, account.scope(), demoted.user, "member")
    teams.withdraw(account.person, account.scope(), teams.invitation_for(secret).pk)
    User.objects.filter(pk=retired.user.pk).update(is_active=False)

    for days in (["tuesday"], ["monday", "tuesday"]):
        connection.close()
        for day in days:
            done = flaremo(breakable, "restore", tmp_path / f"{day}.dump")
            assert done.returncode == 0, done.stderr

        roles = dict(account.scope().memberships.values_list("user", "role"))
        assert removed.user.pk not in roles
        assert roles[demoted.user.pk] == "member"
        assert not Fact.objects.filter(content__contains="Quincy").exclude(scope=removed.scope(""))
        assert not account.scope().episodes.exists()
        assert not account.scope().invitations.exists()
        if len(days) == 1:
            assert not User.objects.get(pk=retired.user.pk).is_active


def databases():
    with connection.cursor() as cursor:
        cursor.execute("SELECT datname FROM pg_database WHERE datname LIKE 'flaremo%'")
        return [name for (name,) in cursor.fetchall()]


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_a_backup_or_restore_that_is_told_to_stop_leaves_nothing_behind(breakable, tmp_path, command):
    account, path = Account(), tmp_path / "monday.dump"
    account.locks("The database is MySQL")
    if command == "restore":
        flaremo(breakable, "backup", path)

    with transaction.atomic():
        # Both commands read this table, so they are still at work when the signal comes.
        connection.cursor().execute("LOCK TABLE ledger_invitation")
        # The server's upkeep may wait for the table too, so the command's connections go by a name.
        env = breakable.env | {"PGAPPNAME": command}
        process = subprocess.Popen([*FLAREMO, command, str(path)], env=env, stdin=subprocess.DEVNULL)
        wait_for(lambda: blocked_backends(command), "the command to be under way")
        process.terminate()
        assert process.wait(60) == 143

    assert list(tmp_path.iterdir()) == ([path] if command == "restore" else [])
    assert databases() == ["flaremo"]
    assert recalled(breakable, account.token, "database") == ["The database is MySQL"]


def test_the_server_starts_after_a_killed_restore_and_outlasts_a_cleaned_temp_folder(tmp_path, django_db_blocker):
    stack = Stack(tmp_path / ("deep" * 25))
    with stack, django_db_blocker.unblock(), database_of(stack):
        for name in ("flaremo_restoring", "flaremo_replaced_1"):
            connection.cursor().execute(f"CREATE DATABASE {name}")
        connection.close()
        connection.settings_dict["NAME"] = "postgres"
        connection.cursor().execute("ALTER DATABASE flaremo ALLOW_CONNECTIONS false")
        (stack.data_dir / "restore.lock").touch()

    with stack, django_db_blocker.unblock(), database_of(stack), connection.cursor() as cursor:
        assert stack.get("/healthz").status == 200
        assert databases() == ["flaremo"]
        cursor.execute("SELECT extname FROM pg_extension")
        assert cursor.fetchall() == [("plpgsql",)]  # pgvector would crash a processor without AVX.
        link = postgres.socket_dir(stack.data_dir / "postgres")
        link.unlink()
        cursor.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid()")

        wait_for(lambda: link.exists() and stack.get("/healthz").status == 200, "the server to find its database")
