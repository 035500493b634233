"""Lets browsers that refresh the same page after the same wake-up share one rendering of it."""

import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, wraps

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token

from dashboard.access.callers import Caller, caller_of
from lifecycle.store.transactions import newest_change

HEADER = "Limbo-Pulse"
_FRESH = 1.0  # a page also changes with time alone
_TOKEN = re.compile(rb'(?<=name="csrfmiddlewaretoken" value=")\w+')  # in a cluster's text, quotes are escaped
_PULSE = re.compile("[0-9]{1,18}")

View = Callable[..., HttpResponse]


@dataclass
class _Rendering:
    lock: threading.Lock = field(default_factory=threading.Lock)
    pulse: int = -1
    made_at: float = 0.0
    status: int = 200
    between_tokens: list[bytes] = field(default_factory=list)


def shared(view: View) -> View:
    """For a page that depends on nothing but its address and the caller's role."""

    @wraps(view)
    def answer(request: HttpRequest, **arguments: str) -> HttpResponse:
        pulse, caller = request.headers.get(HEADER, ""), caller_of(request)
        if request.method != "GET" or caller is None or not _PULSE.fullmatch(pulse):
            return view(request, **arguments)
        vars(request)["caller"] = nameless = replace(caller, name="")
        latest = _latest(request.build_absolute_uri(), nameless)
        with latest.lock:
            if latest.pulse < int(pulse) or time.monotonic() - latest.made_at > _FRESH:
                before = newest_change()
                response = view(request, **arguments)
                if not response["Content-Type"].startswith("text/html") or response.has_header("Location"):
                    return response
                latest.pulse, latest.made_at, latest.status = before, time.monotonic(), response.status_code
                latest.between_tokens = _TOKEN.split(response.content)
            parts, status = latest.between_tokens, latest.status
        return HttpResponse((get_token(request).encode() if len(parts) > 1 else b"").join(parts), status=status)

    return answer


@lru_cache(maxsize=64)
def _latest(address: str, caller: Caller) -> _Rendering:
    return _Rendering()
