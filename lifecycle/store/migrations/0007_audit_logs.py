from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def mark_untraced(apps: Any, _: object) -> None:
    apps.get_model("limbo", "Resource").objects.exclude(deletion_requested_at=None).update(untraced=1)


class Migration(migrations.Migration):
    dependencies = [
        ("limbo", "0006_the_past_is_no_news"),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditWrite",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField()),
                ("group", models.TextField(db_column="api_group")),
                ("plural", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("at", models.FloatField()),
                ("data", models.TextField()),
                ("due_at", models.FloatField(help_text="When to join it, by this machine's clock.", null=True)),
            ],
        ),
        migrations.AddField(
            model_name="cluster",
            name="audited_from",
            field=models.FloatField(help_text="The oldest event of its audit log.", null=True),
        ),
        migrations.AddField(
            model_name="cluster",
            name="audited_until",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="audit",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="acting_as",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="actor",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="actor_inferred",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="forced",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="parent_id",
            field=models.BigIntegerField(help_text="The resource whose deletion took it along.", null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="root_id",
            field=models.BigIntegerField(help_text="The one at which that began.", null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="routine",
            field=models.BooleanField(help_text="Null until it has been traced.", null=True),
        ),
        migrations.AddField(
            model_name="resource",
            name="untraced",
            field=models.SmallIntegerField(choices=[(1, "Lineage"), (2, "Wholly")], null=True),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(("untraced__isnull", False)), fields=["untraced", "id"], name="resource_untraced"
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(("deletion_requested_at__isnull", False)),
                fields=["deletion_requested_at", "id"],
                name="resource_deletion",
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(("root_id__isnull", False)), fields=["root_id"], name="resource_root"
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(("actor__isnull", False)),
                fields=["actor", "deletion_requested_at"],
                name="resource_actor",
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(("acting_as__isnull", False)), fields=["acting_as"], name="resource_acting_as"
            ),
        ),
        migrations.AddIndex(
            model_name="resource",
            index=models.Index(
                condition=models.Q(("forced", True)), fields=["deletion_requested_at"], name="resource_forced"
            ),
        ),
        migrations.AddField(
            model_name="auditwrite",
            name="cluster",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="audit_writes",
                to="limbo.cluster",
            ),
        ),
        migrations.AddIndex(
            model_name="auditwrite",
            index=models.Index(fields=["name", "namespace", "plural"], name="audit_write_name"),
        ),
        migrations.AddIndex(
            model_name="auditwrite",
            index=models.Index(fields=["namespace", "plural"], name="audit_write_namespace"),
        ),
        migrations.AddIndex(
            model_name="auditwrite",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="audit_write_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="auditwrite",
            constraint=models.UniqueConstraint(fields=("cluster", "key"), name="audit_write_identity"),
        ),
        migrations.RunPython(mark_untraced),
    ]
