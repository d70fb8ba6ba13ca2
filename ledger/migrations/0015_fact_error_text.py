from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0014_fill_kinds_and_exceptions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="fact",
            name="error_text",
            field=models.CharField(blank=True, max_length=1000),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("state", "active"), models.Q(("error_text", ""), _negated=True)),
                fields=["scope"],
                name="fact_errors",
            ),
        ),
    ]
