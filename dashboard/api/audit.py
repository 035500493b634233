"""The route that the API server's audit webhook posts to."""

from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse
from ninja import Router
from ninja.errors import HttpError

from dashboard.api.replies import reply
from lifecycle.domain.audit import forms
from lifecycle.domain.audit.reading import AuditBatch, MalformedEventError
from lifecycle.shapes.deletions import Taken
from lifecycle.shapes.records import Problem
from lifecycle.store import audit
from lifecycle.store.models import Cluster
from lifecycle.store.transactions import writing

router = Router()

_BODY = {"required": True, "content": {"application/json": {"schema": {"type": "object", "title": "EventList"}}}}


@router.post(
    "/clusters/{name}/audit",
    response={200: Taken, 400: Problem, 404: Problem, 413: Problem, 415: Problem, 503: Problem},
    openapi_extra={"requestBody": _BODY},
)
def take(request: HttpRequest, name: str) -> HttpResponse:
    """Takes an `audit.k8s.io/v1` EventList, whole or not at all, and answers once it is stored."""
    if encoding := request.headers.get("Content-Encoding", "identity").removeprefix("identity"):
        raise HttpError(415, f"the body is encoded as {encoding[:50]!r}; send plain JSON")
    events, batch = _events(request.read()), AuditBatch()
    for place, event in enumerate(events):
        try:
            if not isinstance(event, dict):
                raise MalformedEventError("it is not an object")
            batch.add(event)
        except MalformedEventError as error:
            raise HttpError(400, f"items[{place}] is no audit event: {error}") from error
    try:
        cluster = Cluster.objects.filter(name=name).first()
        if cluster is None:
            raise Http404(f"no cluster is named {name!r}")
        with writing():
            new = audit.add(cluster.id, batch, is_due=True)
    except (OperationalError, InterfaceError) as error:  # the API server tries again
        raise HttpError(503, "the store is not available; nothing was kept") from error
    return reply(Taken(events=len(events), writes=len(batch.heard), new=new))


def _events(body: bytes) -> list[Any]:
    try:
        found = forms.parse(body)
    except ValueError as error:
        raise HttpError(400, f"the body is not JSON: {error}" if body else "the body is empty") from error
    if not isinstance(found, dict) or found.get("kind") != "EventList":
        raise HttpError(400, "the body is not an EventList of audit.k8s.io/v1")
    if "items" not in found or not isinstance(found["items"], list | None):  # Go writes an empty list as null
        raise HttpError(400, "the EventList has no list of items")
    return found["items"] or []
