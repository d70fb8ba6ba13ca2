import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0015_fact_error_text"),
    ]

    operations = [
        migrations.AddField(
            model_name="fact",
            name="holds",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=32), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="miss",
            name="repeats_fact",
            field=models.BooleanField(db_default=False, help_text="The fact already said so, in much the same words."),
        ),
        migrations.AlterField(
            model_name="miss",
            name="fact",
            field=models.ForeignKey(
                help_text="What it seems to be about.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="ledger.fact",
            ),
        ),
        migrations.CreateModel(
            name="Doubt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("side_branch", models.CharField(blank=True, help_text="Where a held write was made.", max_length=256)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "asked_at",
                    models.DateTimeField(blank=True, help_text="Set while it is part of a question.", null=True),
                ),
                ("times_asked", models.PositiveSmallIntegerField(default=0)),
                (
                    "answer",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("same", "Same"),
                            ("conflict", "Conflict"),
                            ("compatible", "Compatible"),
                            ("order", "Order"),
                            ("pitfall", "Pitfall"),
                            ("fact", "Fact"),
                            ("none", "None"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "change",
                    models.UUIDField(
                        blank=True, db_index=True, help_text="The change that recorded the answer.", null=True
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="doubts", to="ledger.fact"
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
            options={
                "indexes": [models.Index(condition=models.Q(("answer", "")), fields=["id"], name="doubt_open")],
                "constraints": [
                    models.UniqueConstraint(fields=("fact", "other"), name="one_doubt_per_pair"),
                    models.UniqueConstraint(
                        condition=models.Q(("other", None)), fields=("fact",), name="one_doubt_per_statement"
                    ),
                ],
            },
        ),
    ]
