from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from lifecycle.store import room
from lifecycle.store.transactions import newest_change


def alive(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


def ready(request: HttpRequest) -> HttpResponse:
    try:
        newest_change()
        if room.is_full():
            return HttpResponse(f"{room.FULL}\n", content_type="text/plain", status=503)
    except DatabaseError:
        return HttpResponse("the store is not usable\n", content_type="text/plain", status=503)
    return alive(request)
