from django.db import migrations

# Moving a fact used to copy its whole checkpoint to people who can't read that. The earlier version keeps its own.
DROP = """
DELETE FROM ledger_evidence piece USING ledger_fact fact, ledger_episode episode
WHERE fact.id = piece.fact_id AND episode.id = piece.episode_id AND episode.scope_id <> fact.scope_id AND EXISTS (
    SELECT user_id FROM ledger_membership WHERE scope_id = fact.scope_id
    EXCEPT SELECT user_id FROM ledger_membership WHERE scope_id = episode.scope_id
)
"""


class Migration(migrations.Migration):
    dependencies = [("ledger", "0024_erasure_records")]

    operations = [migrations.RunSQL(DROP, migrations.RunSQL.noop)]
