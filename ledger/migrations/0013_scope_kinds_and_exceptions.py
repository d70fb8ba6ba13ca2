import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0012_rename_slot"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="RuleException",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.DateTimeField()),
                ("end", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.AddField(
            model_name="scope",
            name="kind",
            field=models.CharField(
                choices=[("person", "Person"), ("organisation", "Organisation"), ("project", "Project")],
                default="project",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="ruleexception",
            name="fact",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.fact"),
        ),
        migrations.AddField(
            model_name="ruleexception",
            name="granted_by",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="ruleexception",
            name="rule",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.fact"),
        ),
        migrations.AddField(
            model_name="ruleexception",
            name="scope",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="exceptions",
                to="ledger.scope",
                verbose_name="project",
            ),
        ),
        migrations.AddConstraint(
            model_name="ruleexception",
            constraint=models.UniqueConstraint(
                condition=models.Q(("end", None)), fields=("fact", "rule"), name="one_open_exception"
            ),
        ),
    ]
