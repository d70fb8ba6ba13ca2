import django.contrib.postgres.fields
import django.db.models.deletion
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
    ]
