from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dreaming", "0010_guard_offers"),
    ]

    operations = [
        migrations.AddField(
            model_name="source",
            name="agent",
            field=models.CharField(blank=True, db_default="", max_length=128),
        ),
    ]
