import time
from typing import Any

from django.db import migrations, models


def exempt(apps: Any, _: object) -> None:
    apps.get_model("limbo", "Cluster").objects.update(predates_limits=True, kept_from=time.time())


class Migration(migrations.Migration):
    dependencies = [
        ("limbo", "0007_audit_logs"),
    ]

    operations = [
        migrations.CreateModel(
            name="Counter",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "name", "labels", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.TextField()),
                ("labels", models.TextField()),
                ("value", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Process",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("role", models.TextField()),
                ("host", models.TextField()),
                ("watches", models.BooleanField()),
                ("trouble", models.TextField()),
                ("expires_at", models.FloatField(help_text="By the database's clock.")),
            ],
        ),
        migrations.AddField(
            model_name="cluster",
            name="kept_from",
            field=models.FloatField(help_text="When it was last imported into, or was archived.", null=True),
        ),
        migrations.AddField(
            model_name="cluster",
            name="predates_limits",
            field=models.BooleanField(help_text="It was recorded by a Limbo that had no retention.", null=True),
        ),
        migrations.AddField(
            model_name="cluster",
            name="trimmed_until",
            field=models.FloatField(help_text="The end of the newest deletion that retention removed.", null=True),
        ),
        migrations.AddField(
            model_name="hold",
            name="is_counted",
            field=models.BooleanField(help_text="In the metrics.", null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="kept_from",
            field=models.FloatField(help_text="When an audit log first told of it.", null=True),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(condition=models.Q(("is_counted", None)), fields=["id"], name="hold_uncounted"),
        ),
        migrations.RunPython(exempt),
    ]
