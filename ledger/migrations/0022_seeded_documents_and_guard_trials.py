import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0021_organisations"),
    ]

    operations = [
        migrations.CreateModel(
            name="GuardTrial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(help_text="Of the guard and its rule's paths.", max_length=64)),
                ("project", models.CharField(help_text="Where it was tried.", max_length=512)),
                ("commits", models.PositiveIntegerField()),
                ("stopped", models.PositiveIntegerField()),
                ("examples", models.JSONField(default=list)),
                ("tried_at", models.DateTimeField()),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.scope"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("scope", "digest"), name="one_trial_per_guard")],
            },
        ),
        migrations.CreateModel(
            name="SeededDocument",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=512)),
                ("commit", models.CharField(blank=True, max_length=64)),
                ("read_at", models.DateTimeField()),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.scope"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("scope", "name"), name="one_seeded_document_per_name")],
            },
        ),
    ]
