import django.db.models.deletion
from django.db import migrations, models

COPY = """
INSERT INTO ledger_machine (token_id, key, name, harnesses, removed_harnesses, guards_fetched_at, has_old_cli)
SELECT id, '', '', harnesses, removed_harnesses, guards_fetched_at, has_old_cli FROM ledger_token
WHERE harnesses <> '' OR removed_harnesses <> '' OR guards_fetched_at IS NOT NULL
"""


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0026_gone_files_and_off_record_sessions"),
    ]

    operations = [
        migrations.CreateModel(
            name="Machine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(blank=True, help_text="Empty until `init` has made one.", max_length=128)),
                ("name", models.CharField(blank=True, max_length=128)),
                ("harnesses", models.CharField(blank=True, help_text="Set up by `init`.", max_length=500)),
                ("removed_harnesses", models.CharField(blank=True, max_length=500)),
                ("guards_fetched_at", models.DateTimeField(blank=True, help_text="To the minute.", null=True)),
                ("has_old_cli", models.BooleanField(default=False, help_text="It can't read every kind of guard.")),
                (
                    "token",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="machines",
                        to="ledger.token",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("token", "key"), name="one_machine_per_token_and_key")],
            },
        ),
        migrations.RunSQL(COPY, migrations.RunSQL.noop),
        migrations.RemoveField(model_name="token", name="guards_fetched_at"),
        migrations.RemoveField(model_name="token", name="harnesses"),
        migrations.RemoveField(model_name="token", name="has_old_cli"),
        migrations.RemoveField(model_name="token", name="removed_harnesses"),
    ]
