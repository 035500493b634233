"""Who may ask. There is no login, so only this machine may, and only from Limbo's own pages."""

from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.http.request import split_domain_port
from django.utils.decorators import async_only_middleware

from lifecycle.domain.addresses import is_loopback

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

View = Callable[[HttpRequest], Awaitable[HttpResponseBase]]


def refusal(peer: str, host: str, origin: str | None) -> str | None:
    """The reason to refuse a request or a WebSocket, if there is one."""
    if not is_loopback(peer):
        return "Limbo has no login, so it answers only its own machine."
    if not is_loopback(split_domain_port(host)[0]):  # a foreign site whose name was pointed at 127.0.0.1
        return "This Host is not a loopback address. Open Limbo as 127.0.0.1 or localhost."
    if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
        return "Requests from another Origin are refused."
    return None


@async_only_middleware
def guard(get_response: View) -> View:
    async def middleware(request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        host = meta.get("HTTP_HOST") or meta["SERVER_NAME"]
        response: HttpResponseBase
        if reason := refusal(meta.get("REMOTE_ADDR", ""), host, meta.get("HTTP_ORIGIN")):
            response = _refuse(request, 403, reason)
        elif "\x00" in request.path + unquote(meta.get("QUERY_STRING", "")):  # PostgreSQL cannot even compare it
            response = _refuse(request, 400, "The address holds a NUL character.")
        else:
            response = await get_response(request)
        response["Content-Security-Policy"] = _POLICY
        response["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def _refuse(request: HttpRequest, status: int, reason: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=status)
    return HttpResponse(reason, status=status, content_type="text/plain")
