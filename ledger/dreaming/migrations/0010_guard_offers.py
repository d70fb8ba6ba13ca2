import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dreaming", "0009_ask_about_guessed_marks"),
        ("ledger", "0020_opinions"),
    ]

    operations = [
        migrations.AlterField(
            model_name="finding",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("added", "Added"),
                    ("proposed", "Proposed"),
                    ("known", "Known"),
                    ("skipped", "Skipped"),
                    ("archived", "Archived"),
                    ("flagged", "Flagged"),
                    ("offered", "Offered"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="GuardOffer",
            fields=[
                (
                    "fact",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="ledger.fact",
                    ),
                ),
                ("guards", models.JSONField()),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="dreaming.run"),
                ),
            ],
        ),
    ]
