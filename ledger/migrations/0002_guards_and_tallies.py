"""What PostgreSQL enforces beneath the code, and the counts that it keeps."""

from django.db import migrations

# `flaremo.person` is set by a person's change, `flaremo.erasing` by an erasure within one. Both end with the transaction.
GUARDS = """
CREATE FUNCTION ledger_by_person() RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(current_setting('flaremo.person', true), '') <> '';

CREATE FUNCTION ledger_erasing() RETURNS boolean LANGUAGE sql STABLE
RETURN ledger_by_person() AND coalesce(current_setting('flaremo.erasing', true), '') = 'on';

CREATE FUNCTION ledger_guard_fact() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT ledger_by_person() AND (
        ARRAY[OLD.level, NEW.level]::text[] && ARRAY['locked', 'confirmed']
        OR ARRAY[OLD.state, NEW.state]::text[] && ARRAY['rejected', 'deleted']
        OR NEW.overrides <> '{}'
    ) THEN
        RAISE check_violation USING MESSAGE = 'only a person can change what a person decided';
    END IF;
    IF TG_OP = 'UPDATE' AND (
        NEW.fingerprint <> OLD.fingerprint
        OR NEW.content <> OLD.content AND NOT (NEW.content = '' AND ledger_erasing())
    ) THEN
        RAISE check_violation USING MESSAGE = 'the text of a fact is never rewritten';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE ON ledger_fact FOR EACH ROW EXECUTE FUNCTION ledger_guard_fact();

CREATE FUNCTION ledger_guard_tenure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT ledger_by_person() AND ARRAY[OLD.level, NEW.level]::text[] && ARRAY['locked', 'confirmed'] THEN
        RAISE check_violation USING MESSAGE = 'only a person can change what a person decided';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE ON ledger_tenure FOR EACH ROW EXECUTE FUNCTION ledger_guard_tenure();

CREATE FUNCTION ledger_guard_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT ledger_erasing()
        OR to_jsonb(NEW) - '{note,before,after}'::text[] <> to_jsonb(OLD) - '{note,before,after}'::text[]
        OR NEW.before - 'key' IS DISTINCT FROM OLD.before - 'key'
        OR NEW.after - 'key' IS DISTINCT FROM OLD.after - 'key'
    THEN
        RAISE check_violation USING MESSAGE = 'the audit log is rewritten by erasure alone';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER guard BEFORE UPDATE ON ledger_event FOR EACH ROW EXECUTE FUNCTION ledger_guard_event();

CREATE FUNCTION ledger_guard_removal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT ledger_erasing() THEN
        RAISE check_violation USING MESSAGE = 'rows leave ' || TG_TABLE_NAME || ' by erasure alone';
    END IF;
    RETURN OLD;
END $$;
""" + "".join(
    f"""
    CREATE TRIGGER keep BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION ledger_guard_removal();
    CREATE TRIGGER keep_all BEFORE TRUNCATE ON {table} EXECUTE FUNCTION ledger_guard_removal();
    """
    for table in ("ledger_fact", "ledger_tenure", "ledger_event")
)

DROP_GUARDS = """
DROP FUNCTION ledger_guard_fact, ledger_guard_tenure, ledger_guard_event, ledger_guard_removal CASCADE;
DROP FUNCTION ledger_erasing, ledger_by_person;
"""

# Per statement, so that a bulk import updates each count once.
TALLY = """
CREATE FUNCTION ledger_tally_{name}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger_tally AS t (scope_id, state, level, count)
    SELECT scope_id, state, level, sum(step) FROM ({rows}) AS moved GROUP BY 1, 2, 3 HAVING sum(step) <> 0
    ON CONFLICT (scope_id, state, level) DO UPDATE SET count = t.count + excluded.count;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_{name} AFTER {name} ON ledger_fact REFERENCING {tables} EXECUTE FUNCTION ledger_tally_{name}();
"""
CAME = "SELECT scope_id, state, level, 1 AS step FROM came"
WENT = "SELECT scope_id, state, level, -1 AS step FROM went"
TALLIES = (
    TALLY.format(name="insert", rows=CAME, tables="NEW TABLE came")
    + TALLY.format(name="update", rows=f"{CAME} UNION ALL {WENT}", tables="OLD TABLE went NEW TABLE came")
    + TALLY.format(name="delete", rows=WENT, tables="OLD TABLE went")
)


class Migration(migrations.Migration):
    dependencies = [("ledger", "0001_initial")]

    operations = [
        migrations.RunSQL([GUARDS], [DROP_GUARDS]),
        migrations.RunSQL(
            [TALLIES], "DROP FUNCTION ledger_tally_insert, ledger_tally_update, ledger_tally_delete CASCADE"
        ),
        migrations.RunSQL("ALTER TABLE ledger_tokenwindow SET UNLOGGED", "ALTER TABLE ledger_tokenwindow SET LOGGED"),
    ]
