import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0016_doubts"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="firing",
            name="was_wrong",
            field=models.BooleanField(db_default=False, help_text="A person said that the call broke no rule."),
        ),
        migrations.AddField(
            model_name="profile",
            name="self_guard",
            field=models.BooleanField(db_default=True, help_text="Agents must ask before they change FlareMo itself."),
        ),
        migrations.AddField(
            model_name="token",
            name="guards_fetched_at",
            field=models.DateTimeField(blank=True, help_text="To the minute.", null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="has_old_cli",
            field=models.BooleanField(db_default=False, help_text="It can't read every kind of guard."),
        ),
        migrations.AddField(
            model_name="token",
            name="removed_harnesses",
            field=models.CharField(blank=True, db_default="", max_length=500),
        ),
        migrations.CreateModel(
            name="GuardPause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("until", models.DateTimeField()),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pauses", to="ledger.fact"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("user", "rule"), name="one_pause_per_user_and_rule")],
            },
        ),
        migrations.CreateModel(
            name="ShellChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("change", models.UUIDField(help_text="As in its audit events.")),
                ("at", models.DateTimeField()),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="shell_changes", to="ledger.scope"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("change", "scope"), name="one_shell_change_per_scope")],
            },
        ),
    ]
