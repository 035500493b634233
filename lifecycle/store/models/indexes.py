from django.db import models


def where_set(name: str, *fields: str) -> models.Index:
    return models.Index(fields=fields, name=name, condition=models.Q((f"{fields[0]}__isnull", False)))
