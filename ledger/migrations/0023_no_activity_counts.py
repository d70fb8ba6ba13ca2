from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0022_seeded_documents_and_guard_trials"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="activeday",
            name="added",
        ),
        migrations.RemoveField(
            model_name="activeday",
            name="proposed",
        ),
    ]
