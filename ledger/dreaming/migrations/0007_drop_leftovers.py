from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("dreaming", "0006_flag_split_histories")]

    operations = [migrations.DeleteModel(name="Leftover")]
