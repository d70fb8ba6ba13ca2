from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0023_no_activity_counts"),
    ]

    operations = [
        migrations.CreateModel(
            name="ErasureRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("content", models.JSONField()),
            ],
        ),
    ]
