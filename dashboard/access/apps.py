from django.apps import AppConfig


class AccessConfig(AppConfig):
    name = "dashboard.access"
    label = "limbo_access"
    default_auto_field = "django.db.models.BigAutoField"
