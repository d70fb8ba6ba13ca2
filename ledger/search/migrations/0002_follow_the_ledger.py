from django.db import migrations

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
    dependencies = [("search", "0001_initial")]

    operations = [migrations.RunSQL([FORWARD], BACKWARD)]
