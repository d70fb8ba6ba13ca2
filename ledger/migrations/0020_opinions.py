import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0019_named_files"),
    ]

    operations = [
        migrations.AddField(
            model_name="fact",
            name="held_on_branch",
            field=models.CharField(blank=True, help_text="Where it would go live.", max_length=256),
        ),
        migrations.AlterField(
            model_name="event",
            name="kind",
            field=models.CharField(
                choices=[
                    ("created", "Created"),
                    ("proposed", "Proposed"),
                    ("seen_again", "Seen Again"),
                    ("backfilled", "Backfilled"),
                    ("superseded", "Superseded"),
                    ("locked", "Locked"),
                    ("unlocked", "Unlocked"),
                    ("confirmed", "Confirmed"),
                    ("accepted", "Accepted"),
                    ("rejected", "Rejected"),
                    ("read", "Read"),
                    ("released", "Released"),
                    ("snoozed", "Snoozed"),
                    ("archived", "Archived"),
                    ("expired", "Expired"),
                    ("suspended", "Suspended"),
                    ("returned", "Returned"),
                    ("deleted", "Deleted"),
                    ("restored", "Restored"),
                    ("erased", "Erased"),
                    ("undone", "Undone"),
                    ("moved", "Moved"),
                    ("linked", "Linked"),
                    ("withdrawn", "Withdrawn"),
                    ("rebranched", "Rebranched"),
                    ("excepted", "Excepted"),
                    ("unexcepted", "Unexcepted"),
                    ("disputed", "Disputed"),
                    ("undisputed", "Undisputed"),
                    ("paused", "Paused"),
                    ("resumed", "Resumed"),
                    ("evidence_changed", "Evidence Changed"),
                    ("evidence_intact", "Evidence Intact"),
                    ("checkpoint", "Checkpoint"),
                    ("imported", "Imported"),
                    ("renamed", "Renamed"),
                    ("adopted", "Adopted"),
                    ("merged", "Merged"),
                    ("joined", "Joined"),
                    ("role_changed", "Role Changed"),
                    ("left", "Left"),
                ],
                max_length=32,
            ),
        ),
        migrations.CreateModel(
            name="Opinion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "answer",
                    models.CharField(
                        choices=[
                            ("same", "Same"),
                            ("conflict", "Conflict"),
                            ("compatible", "Compatible"),
                            ("order", "Order"),
                            ("pitfall", "Pitfall"),
                            ("fact", "Fact"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "change",
                    models.UUIDField(db_index=True, help_text="The change that recorded it. Undoing that deletes it."),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="opinions", to="ledger.fact"
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="ledger.fact",
                    ),
                ),
            ],
        ),
    ]
