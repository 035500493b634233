import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("limbo", "0008_teams_and_retention"),
    ]

    operations = [
        migrations.CreateModel(
            name="Stock",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "kind", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="limbo.kind"
                    ),
                ),
                ("key", models.BigIntegerField(help_text="A hash of the finalizers.")),
                ("finalizers", models.TextField()),
                ("count", models.BigIntegerField()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="resource",
            name="resource_name",
        ),
        migrations.AddIndex(
            model_name="anomaly",
            index=models.Index(fields=["rule", "id"], name="anomaly_rule"),
        ),
        migrations.AddIndex(
            model_name="anomaly",
            index=models.Index(
                condition=models.Q(("resolved_at__isnull", False)), fields=["resolved_at"], name="anomaly_resolved"
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(fields=["name", "namespace", "kind"], name="resource_place"),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(
                    ("deletion_requested_at__isnull", False), models.Q(("routine", True), _negated=True)
                ),
                fields=["deletion_requested_at", "id", "root_id", "routine"],
                name="resource_unusual",
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(("parent_id__isnull", False)), fields=["parent_id"], name="resource_parent"
            ),
        ),
    ]
