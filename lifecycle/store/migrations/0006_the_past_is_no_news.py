from typing import Any

from django.db import migrations


def settle(apps: Any, _: object) -> None:
    apps.get_model("limbo", "Anomaly").objects.exclude(resolved_at=None).update(is_news=False)


class Migration(migrations.Migration):
    dependencies = [("limbo", "0005_alerts")]
    operations = [migrations.RunPython(settle)]
