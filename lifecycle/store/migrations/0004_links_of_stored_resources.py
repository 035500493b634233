"""Links are made from the stored states. Facts are not in those, so the kinds that seldom change are listed again."""

import json
from typing import Any

from django.db import migrations, models

_LISTED_AGAIN = [
    "APIService", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "DaemonSet", "Deployment",
    "EndpointSlice", "MutatingWebhookConfiguration", "PersistentVolume", "Role", "RoleBinding", "Service",
    "StatefulSet", "ValidatingWebhookConfiguration",
]  # fmt: skip


def link(apps: Any, _: object) -> None:
    links, waiting = apps.get_model("limbo", "Link"), []
    for id, snapshot in apps.get_model("limbo", "Resource").objects.values_list("id", "snapshot").iterator():
        state = json.loads(snapshot)
        keys = {f"o:{owner.get('uid', '')}" for owner in state.get("owners", ())}
        keys |= {f"r:{item.get('kind', '')}:{item['name']}" for item in state.get("references", ())}
        waiting += [links(resource_id=id, key=key.replace("\x00", "")) for key in keys]
        if len(waiting) > 5000:
            links.objects.bulk_create(waiting, ignore_conflicts=True)
            waiting = []
    links.objects.bulk_create(waiting, ignore_conflicts=True)


def list_again(apps: Any, _: object) -> None:
    built_in = models.Q(kind__group__in=["", "apps"]) | models.Q(kind__group__endswith=".k8s.io")
    apps.get_model("limbo", "Feed").objects.filter(built_in, kind__name__in=_LISTED_AGAIN).update(cursor="")


class Migration(migrations.Migration):
    # Apart from the tables' own migration, as PostgreSQL cannot index a table that the same transaction has written.
    dependencies = [("limbo", "0003_diagnoses")]
    operations = [migrations.RunPython(link), migrations.RunPython(list_again)]
