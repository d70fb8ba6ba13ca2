import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0028_files_without_an_ending"),
    ]

    operations = [
        migrations.AddField(
            model_name="offrecordsession",
            name="changes",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), default=list, size=None),
        ),
    ]
