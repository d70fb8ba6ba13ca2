from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("transfer", "0001_initial")]

    operations = [migrations.RenameField("upload", "parcel", "bundle")]
