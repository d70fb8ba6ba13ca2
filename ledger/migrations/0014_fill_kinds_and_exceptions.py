"""A fact's `overrides` become rows. Each version gets its own, for the time in which it stood."""

from django.db import migrations, models

# A person could only ever be excepted from their own global rule, so its scope's owner granted it. The fact's
# `decided_by` is whoever edited it last, and serves only where the rule has since left that scope.
FILL = """
SET CONSTRAINTS ALL IMMEDIATE;
UPDATE ledger_scope SET kind = 'person' WHERE key = '';
INSERT INTO ledger_ruleexception (scope_id, fact_id, rule_id, granted_by_id, start, "end")
SELECT f.scope_id, f.id, rule.id, CASE WHEN s.key = '' THEN s.owner_id ELSE coalesce(f.decided_by_id, f.user_id) END,
    f.valid_from, CASE WHEN f.superseded_by_id IS NOT NULL THEN f.valid_to END
FROM ledger_fact f JOIN ledger_fact rule ON rule.id = ANY(f.overrides) JOIN ledger_scope s ON s.id = rule.scope_id
WHERE f.overrides <> '{}' AND f.valid_from IS NOT NULL;
"""
TRIGGERS = """
CREATE OR REPLACE FUNCTION ledger_guard_fact() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT ledger_by_person() AND (
        ARRAY[OLD.level, NEW.level]::text[] && ARRAY['locked', 'confirmed']
        OR ARRAY[OLD.state, NEW.state]::text[] && ARRAY['rejected', 'deleted']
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

CREATE FUNCTION ledger_guard_exception() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT ledger_by_person() THEN
        RAISE check_violation USING MESSAGE = 'only a person can change what a person decided';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE ON ledger_ruleexception
FOR EACH ROW EXECUTE FUNCTION ledger_guard_exception();
CREATE TRIGGER keep BEFORE DELETE ON ledger_ruleexception FOR EACH ROW EXECUTE FUNCTION ledger_guard_removal();
"""


class Migration(migrations.Migration):
    dependencies = [("ledger", "0013_scope_kinds_and_exceptions")]

    operations = [
        migrations.RunSQL([FILL, TRIGGERS]),
        migrations.RemoveIndex("fact", "fact_overrides"),
        migrations.RemoveField("fact", "overrides"),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("key", ""), ("kind", "person")),
                    models.Q(models.Q(("kind", "person"), _negated=True), models.Q(("key", ""), _negated=True)),
                    _connector="OR",
                ),
                name="only_a_persons_scope_has_no_key",
            ),
        ),
    ]
