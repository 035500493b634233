import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("limbo", "0002_reports_logs_and_imports"),
    ]

    operations = [
        migrations.CreateModel(
            name="Incident",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                (
                    "grouping",
                    models.TextField(help_text="What its root cause has in common with others that are the same."),
                ),
                ("cause", models.TextField()),
                ("data", models.TextField()),
                ("named_cause", models.TextField(default="")),
                ("named_data", models.TextField(default="")),
            ],
        ),
        migrations.AddField(
            model_name="cluster",
            name="kubeconfig",
            field=models.TextField(db_default="", help_text="For suggested commands, where kubectl would not find it."),
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finalizer", models.TextField()),
                ("seconds", models.FloatField()),
                ("ended_at", models.FloatField()),
                ("course", models.TextField()),
                (
                    "kind",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="holds",
                        to="limbo.kind",
                    ),
                ),
                (
                    "resource",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="holds",
                        to="limbo.resource",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["kind", "finalizer", "ended_at"], name="hold_latest")],
                "constraints": [models.UniqueConstraint(fields=("resource", "finalizer"), name="hold_identity")],
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "resource", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("key", models.TextField()),
                (
                    "resource",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="limbo.resource",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["key"], name="link_key")],
            },
        ),
    ]
