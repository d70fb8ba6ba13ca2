import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0020_opinions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="scope",
            name="one_scope_per_owner_and_key",
        ),
        migrations.AddField(
            model_name="membership",
            name="own_role",
            field=models.CharField(
                blank=True,
                choices=[("owner", "Owner"), ("maintainer", "Maintainer"), ("member", "Member")],
                help_text="The role given in this very scope.",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="ruleexception",
            name="granted_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="scope",
            name="organisation",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="projects",
                to="ledger.scope",
            ),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("organisation", None), models.Q(("kind", "project"), ("merged_into", None)), _connector="OR"
                ),
                name="only_projects_are_in_organisations",
            ),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.UniqueConstraint(
                models.F("owner"),
                django.db.models.functions.text.Lower("key"),
                condition=models.Q(("merged_into", None), ("organisation", None)),
                name="one_scope_per_owner_and_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.UniqueConstraint(
                models.F("organisation"),
                django.db.models.functions.text.Lower("key"),
                name="one_project_per_organisation_and_key",
            ),
        ),
        migrations.RunSQL("UPDATE ledger_membership SET own_role = role", migrations.RunSQL.noop),
    ]
