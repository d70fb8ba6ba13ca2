import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dreaming", "0007_drop_leftovers"),
        ("ledger", "0016_doubts"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Reader",
            fields=[
                (
                    "token",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="ledger.token",
                    ),
                ),
                ("program", models.CharField(blank=True, max_length=32)),
                ("model", models.CharField(blank=True, max_length=128)),
                ("daily_cap", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "problem",
                    models.CharField(blank=True, help_text="Why it last stopped with questions left.", max_length=32),
                ),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="source",
            name="bad_replies",
            field=models.PositiveSmallIntegerField(db_default=0, default=0, help_text="Since it last made progress."),
        ),
        migrations.AlterField(
            model_name="run",
            name="kind",
            field=models.CharField(
                choices=[
                    ("capture", "Capture"),
                    ("note", "Note"),
                    ("seed", "Seed"),
                    ("import", "Import"),
                    ("upkeep", "Upkeep"),
                    ("learn", "Learn"),
                    ("answers", "Answers"),
                    ("clear_out", "Clear Out"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="source",
            name="kind",
            field=models.CharField(
                choices=[
                    ("conversation", "Conversation"),
                    ("episode", "Episode"),
                    ("note", "Note"),
                    ("commit", "Commit"),
                    ("document", "Document"),
                    ("memory", "Another agent's memory file"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=16)),
                ("shown", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[("leased", "Leased"), ("answered", "Answered"), ("closed", "Closed")],
                        default="leased",
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("leased_until", models.DateTimeField()),
                (
                    "answer",
                    models.JSONField(default=list, help_text="The reply's items, until the worker has acted on them."),
                ),
                ("tokens", models.PositiveIntegerField(default=0)),
                (
                    "scope",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.scope"),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="dreaming.source",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "reader",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="questions",
                        to="dreaming.reader",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Subject",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=16)),
                ("bad_replies", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("settled_at", models.DateTimeField(blank=True, null=True)),
                (
                    "fact",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.fact"),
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
                (
                    "question",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="subjects",
                        to="dreaming.question",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.scope"),
                ),
                (
                    "user",
                    models.ForeignKey(
                        help_text="Whose reader.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="question",
            index=models.Index(
                condition=models.Q(("state", "closed"), _negated=True), fields=["state"], name="question_open"
            ),
        ),
        migrations.AddIndex(
            model_name="subject",
            index=models.Index(condition=models.Q(("settled_at", None)), fields=["user"], name="subject_unsettled"),
        ),
        migrations.AddConstraint(
            model_name="subject",
            constraint=models.UniqueConstraint(
                condition=models.Q(("other", None), _negated=True),
                fields=("kind", "fact", "other"),
                name="one_per_pair",
            ),
        ),
        migrations.AddConstraint(
            model_name="subject",
            constraint=models.UniqueConstraint(
                condition=models.Q(("other", None)), fields=("kind", "fact"), name="one_per_fact"
            ),
        ),
    ]
