from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import paging
from dashboard.views.filters import read_filter, read_position
from lifecycle.domain.rules import RULES
from lifecycle.domain.rules.base import Severity
from lifecycle.store import search
from lifecycle.store.models import Cluster

ROWS = 50


def page(request: HttpRequest) -> HttpResponse:
    wanted, problems = read_filter(request, search.AnomalyFilter)
    context = {
        "wanted": wanted,
        "problems": problems,
        "is_filtered": wanted != search.AnomalyFilter(),
        "found": paging.newest_first(search.anomalies(wanted), read_position(request), ROWS),
        "cluster_names": Cluster.objects.order_by("name").values_list("name", flat=True),
        "rules": list(RULES),
        "severities": list(Severity)[::-1],
        "states": ["open", "resolved"],
    }
    return render(request, "dashboard/anomalies.html", context)
