from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("limbo", "0008_teams_and_retention"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(("parent_id__isnull", False)), fields=["parent_id"], name="resource_parent"
            ),
        ),
    ]
