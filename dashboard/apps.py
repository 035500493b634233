from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "dashboard"
    label = "limbo_dashboard"
