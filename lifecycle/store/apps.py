from django.apps import AppConfig


class StoreConfig(AppConfig):
    name = "lifecycle.store"
    label = "limbo"
    default_auto_field = "django.db.models.BigAutoField"
