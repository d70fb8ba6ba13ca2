from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0027_machines"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="fact",
            name="fact_naming",
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(
                    ("state", "active"),
                    ("content__regex", "\\.[A-Za-z]|/[a-z]|(Docker|Container|Make|Gem|Rake|Jenkins|Proc|[Jj]ust)file"),
                ),
                fields=["scope", "-weight"],
                name="fact_naming",
            ),
        ),
    ]
