"""A new database gets no pgvector: creating the extension crashes PostgreSQL on a processor without AVX."""

import django.db.models.deletion
from django.db import migrations, models

FORWARD = """
CREATE FUNCTION search_standing(state text, level text, reason text) RETURNS smallint LANGUAGE sql IMMUTABLE AS $$
    SELECT (CASE
        WHEN state = 'pending' AND reason <> 'forget' THEN 0
        WHEN state <> 'active' THEN -1
        WHEN level = 'locked' THEN 3
        WHEN level = 'confirmed' THEN 2
        ELSE 1
    END)::smallint
$$;

CREATE FUNCTION search_stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.changed := pg_current_xact_id()::text::bigint;
    RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON search_entry FOR EACH ROW EXECUTE FUNCTION search_stamp();

CREATE FUNCTION search_follow_fact() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE search_entry SET scope_id = NEW.scope_id, standing = search_standing(NEW.state, NEW.level, NEW.reason)
    WHERE id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER search_follow AFTER UPDATE OF scope_id, state, level ON ledger_fact FOR EACH ROW
WHEN ((OLD.scope_id, OLD.state, OLD.level) IS DISTINCT FROM (NEW.scope_id, NEW.state, NEW.level))
EXECUTE FUNCTION search_follow_fact();

CREATE FUNCTION search_follow_episode() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE search_entry SET scope_id = NEW.scope_id WHERE id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER search_follow AFTER UPDATE OF scope_id ON ledger_episode FOR EACH ROW
WHEN (OLD.scope_id <> NEW.scope_id) EXECUTE FUNCTION search_follow_episode();

CREATE FUNCTION search_remove() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM search_entry WHERE id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER search_remove AFTER DELETE ON ledger_fact FOR EACH ROW EXECUTE FUNCTION search_remove();
CREATE TRIGGER search_remove AFTER DELETE ON ledger_episode FOR EACH ROW EXECUTE FUNCTION search_remove();
"""

BACKWARD = (
    "DROP FUNCTION search_remove, search_follow_episode, search_follow_fact, search_stamp, search_standing CASCADE"
)


class Migration(migrations.Migration):
    initial = True

    # A 0.1 database has these two on record, so Django counts this one as applied there.
    replaces = [("search", "0001_initial"), ("search", "0002_follow_the_ledger")]

    dependencies = [("ledger", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="EndpointModel",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("dimensions", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("standing", models.SmallIntegerField()),
                ("terms", models.BinaryField()),
                ("vector", models.BinaryField(null=True)),
                ("space", models.TextField(null=True)),
                ("unscreened", models.BooleanField(default=False)),
                ("changed", models.BigIntegerField()),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.scope"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entries",
                "indexes": [
                    models.Index(fields=["scope", "changed"], name="entry_changes"),
                    models.Index(fields=["space"], name="entry_backlog"),
                    models.Index(condition=models.Q(("unscreened", True)), fields=["id"], name="entry_unscreened"),
                ],
            },
        ),
        migrations.RunSQL([FORWARD], BACKWARD),
    ]
