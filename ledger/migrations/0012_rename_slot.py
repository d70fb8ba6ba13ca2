from django.db import migrations, models
from django.db.models import Q

HELD = models.UniqueConstraint(
    fields=["scope", "normalised_key", "side_branch"],
    condition=Q(state="active") & ~Q(normalised_key=""),
    name="one_active_fact_per_key",
)
HISTORY = models.Index(fields=["normalised_key", "scope"], condition=~Q(normalised_key=""), name="fact_key_history")


class Migration(migrations.Migration):
    dependencies = [("ledger", "0011_lens_record_loaded")]

    operations = [
        migrations.RenameField("fact", "slot", "normalised_key"),
        # PostgreSQL's indexes follow a renamed column, and Django's record of them doesn't.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveConstraint("fact", HELD.name),
                migrations.AddConstraint("fact", HELD),
                migrations.RemoveIndex("fact", HISTORY.name),
                migrations.AddIndex("fact", HISTORY),
            ]
        ),
    ]
