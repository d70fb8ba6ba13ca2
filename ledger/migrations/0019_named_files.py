from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0018_suspended_rules"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="evidence",
            name="kind",
            field=models.CharField(
                choices=[
                    ("file", "File"),
                    ("url", "Url"),
                    ("episode", "Episode"),
                    ("conversation", "Conversation"),
                    ("document", "Document"),
                    ("note", "Note"),
                    ("path", "Path"),
                ],
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("state", "active"), ("content__regex", "[\\w\\]]\\.[A-Za-z]")),
                fields=["scope", "-weight"],
                name="fact_naming",
            ),
        ),
    ]
