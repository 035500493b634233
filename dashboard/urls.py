from django.urls import path, re_path

from dashboard.api.routes import api, no_such_route
from dashboard.views import (
    alerts,
    anomalies,
    coverage,
    deletions,
    finalizers,
    health,
    login,
    metrics,
    preflight,
    resource,
    resources,
    stuck,
)

urlpatterns = [
    path("", stuck.page, name="stuck"),
    path("resources", resources.page, name="resources"),
    path("resources/<str:id>", resource.page, name="resource"),
    path("resources/<str:id>/preflight", preflight.page, name="preflight"),
    path("anomalies", anomalies.page, name="anomalies"),
    path("anomalies/<str:id>/acknowledge", anomalies.acknowledge, name="acknowledge"),
    path("deletions", deletions.page, name="deletions"),
    path("deletions/<str:id>", deletions.one, name="deletion"),
    path("finalizers", finalizers.page, name="finalizers"),
    path("alerts", alerts.page, name="alerts"),
    path("alerts/silences/new", alerts.new_silence, name="new_silence"),
    path("alerts/silences/<str:id>/end", alerts.end_silence, name="end_silence"),
    path("alerts/receivers/<str:name>/test", alerts.test, name="test_receiver"),
    path("alerts/deliveries/<str:id>/retry", alerts.send_again, name="send_again"),
    path("coverage", coverage.page, name="coverage"),
    path("metrics", metrics.page, name="metrics"),
    path("login", login.page, name="login"),
    path("login/oidc", login.to_provider, name="to_provider"),
    path("login/oidc/callback", login.from_provider, name="from_provider"),
    path("logout", login.log_out, name="logout"),
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("api/v1/", api.urls),
    re_path("^api/", no_such_route),
]
