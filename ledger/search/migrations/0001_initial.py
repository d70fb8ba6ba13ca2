import django.db.models.deletion
import pgvector.django
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [("ledger", "0001_initial")]

    operations = [
        pgvector.django.VectorExtension(),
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
                ("vector", pgvector.django.HalfVectorField(null=True)),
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
    ]
