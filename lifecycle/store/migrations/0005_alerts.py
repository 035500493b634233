import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("limbo", "0004_links_of_stored_resources"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("receiver", models.TextField()),
                ("key", models.TextField()),
                ("route", models.IntegerField(help_text="Its position in the configuration.")),
                (
                    "sort",
                    models.TextField(
                        choices=[("anomalies", "Anomalies"), ("blindness", "Blindness"), ("summary", "Summary")],
                        default="anomalies",
                    ),
                ),
                ("cluster", models.TextField(default="")),
                ("is_old", models.BooleanField(default=False, help_text="It was wrong before anybody could be told.")),
                ("summary", models.TextField(default="")),
                ("labels", models.JSONField(default=dict)),
                ("opened_at", models.FloatField()),
                ("due_at", models.FloatField(help_text="When it fires, or reminds.", null=True)),
                ("fired_at", models.FloatField(null=True)),
                ("quiet_since", models.FloatField(null=True)),
                ("resolved_at", models.FloatField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.TextField(unique=True)),
                ("receiver", models.TextField()),
                ("key", models.TextField()),
                (
                    "purpose",
                    models.TextField(
                        choices=[
                            ("firing", "Firing"),
                            ("reminder", "Reminder"),
                            ("resolved", "Resolved"),
                            ("test", "Test"),
                        ]
                    ),
                ),
                ("summary", models.TextField()),
                ("data", models.TextField(help_text="See `alerts/messages.py`.")),
                (
                    "state",
                    models.TextField(
                        choices=[("pending", "Pending"), ("sent", "Sent"), ("failed", "Failed")], default="pending"
                    ),
                ),
                ("error", models.TextField(default="")),
                ("tries", models.IntegerField(default=0)),
                ("failures", models.IntegerField(default=0, help_text="Since it was last queued.")),
                ("attempts", models.JSONField(default=list, help_text="The latest.")),
                ("queued_at", models.FloatField()),
                ("due_at", models.FloatField()),
                ("ended_at", models.FloatField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
        ),
        migrations.CreateModel(
            name="Outlet",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("type", models.TextField()),
                ("routes", models.JSONField()),
                ("base_url", models.TextField()),
                ("busy_until", models.FloatField(default=0, help_text="A worker is sending to it.")),
                ("refreshed_at", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Silence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("data", models.TextField()),
                ("author", models.TextField()),
                ("reason", models.TextField()),
                ("created_at", models.FloatField()),
                ("ends_at", models.FloatField(db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="anomaly",
            name="is_news",
            field=models.BooleanField(
                db_default=True, help_text="It has opened or changed incident, and is not routed yet."
            ),
        ),
        migrations.AddIndex(
            model_name="anomaly",
            index=models.Index(condition=models.Q(("is_news", True)), fields=["id"], name="anomaly_news"),
        ),
        migrations.AddField(
            model_name="alert",
            name="summed_up_in",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="folded", to="limbo.alert"
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="alert",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="deliveries", to="limbo.alert"
            ),
        ),
        migrations.AddField(
            model_name="member",
            name="alert",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="members", to="limbo.alert"
            ),
        ),
        migrations.AddField(
            model_name="member",
            name="anomaly",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="limbo.anomaly"
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["receiver", "fired_at"], name="alert_fired"),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("resolved_at", None)), fields=("receiver", "key"), name="alert_open"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["state", "receiver"], name="delivery_state"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["key"], name="delivery_key"),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("alert", "anomaly"), name="member_identity"),
        ),
    ]
