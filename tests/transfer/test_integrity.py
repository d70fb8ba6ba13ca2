from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

DAMAGE = {
    "has a successor": "UPDATE ledger_fact SET superseded_by_id = NULL",
    "has an end": "UPDATE ledger_fact SET superseded_by_id = id WHERE state = 'superseded'",
    "has an open tenure": "UPDATE ledger_tenure SET level = 'observed'",
    "validity spans": "UPDATE ledger_fact SET valid_from = '2001-01-01'",
    "don't overlap": """INSERT INTO ledger_tenure (fact_id, level, start, "end")
        SELECT fact_id, level, start, "end" FROM ledger_tenure WHERE "end" IS NOT NULL""",
    "One fact holds a key": """DROP INDEX one_active_fact_per_key;
        UPDATE ledger_fact SET state = 'active', valid_to = NULL, superseded_by_id = NULL""",
    "latest audit event": "UPDATE ledger_fact SET level = 'confirmed'",
    "No agent has changed": "UPDATE ledger_event SET agent = 'codex'",
    "erased fact has no": "UPDATE ledger_fact SET content = '', state = 'deleted', erased_at = now()",
    "in the search index": "DELETE FROM search_entry",
    "tallies equal": "UPDATE ledger_tally SET count = count + 1",
    "text and key match": "UPDATE ledger_fact SET content = 'We use Oracle'",
}


@pytest.fixture
def ledger(account):
    account.remembers("We use MySQL", "db")
    account.locks("We use Postgres", "db")


def test_a_sound_ledger_passes(ledger):
    call_command("check_ledger", stdout=(out := StringIO()))

    assert "every chain is whole (2 facts)" in out.getvalue()


@pytest.mark.parametrize("rule", DAMAGE)
def test_each_kind_of_damage_is_found(ledger, rule):
    with connection.cursor() as cursor:
        # As a database's superuser can: with the guarding triggers off.
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL session_replication_role = replica")
        cursor.execute(DAMAGE[rule])

    with pytest.raises(CommandError, match="damaged"):
        call_command("check_ledger", stdout=(out := StringIO()))

    assert rule in out.getvalue()
