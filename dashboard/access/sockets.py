"""The same rules for a WebSocket, which Django's middleware never sees."""

from typing import Any

from django.conf import settings
from django.http import parse_cookie

from dashboard.access import policy as policies
from dashboard.access import rules
from dashboard.access.arrival import arrival_of, refusal
from dashboard.access.callers import BadTokenError, identify
from dashboard.access.sessions import SessionStore


def may_listen(scope: dict[str, Any]) -> bool:
    policy = policies.current()
    headers: dict[str, str] = {}
    for raw_name, raw in scope["headers"]:
        name, value = raw_name.decode("latin-1"), raw.decode("latin-1")
        headers[name] = f"{headers[name]}{'; ' if name == 'cookie' else ','}{value}" if name in headers else value
    peer = (scope.get("client") or [""])[0]
    arrival = arrival_of(policy, peer, "https" if scope.get("scheme") == "wss" else "http", headers)
    if refusal(policy, arrival, headers.get("origin")):
        return False
    if not policy.needs_login:
        return True
    session = SessionStore(parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME))
    try:
        caller = identify(policy, arrival, headers, session)
    except BadTokenError:
        return False
    roles = rules.RULES.get(scope["path"].removeprefix("/"), rules.UNLISTED).read
    return roles is None or (caller is not None and caller.role in roles)
