"""Django's database sessions, in Limbo's own table. This module is the `SESSION_ENGINE`."""

import json
from datetime import timedelta
from typing import Any

from django.contrib.sessions.backends import db
from django.http import HttpRequest
from django.middleware.csrf import rotate_token
from django.utils import timezone

from dashboard.access import policy
from dashboard.access.models import Session

_AWAY = 15 * 60


class SessionStore(db.SessionStore):
    """Not signed: only Limbo writes the table, and web servers must share it even if their secret keys differ."""

    @classmethod
    def get_model_class(cls) -> type[Session]:
        return Session

    def _validate_session_key(self, key: str | None) -> bool:
        """A cookie can spell a NUL, which PostgreSQL cannot compare."""
        return key is not None and len(key) >= 8 and key.isascii() and key.isalnum()

    def encode(self, session_dict: dict[str, Any]) -> str:
        return json.dumps(session_dict)

    def decode(self, session_data: bytes | str) -> dict[str, Any]:
        return dict(json.loads(session_data))

    def create_model_instance(self, data: dict[str, Any]) -> Any:
        row: Any = super().create_model_instance(data)
        row.name = data.get("name", "")
        return row


def begin(request: HttpRequest, **facts: object) -> None:
    """Under a new key, so that one planted before the login is worthless."""
    request.session.flush()
    request.session.update(facts)
    _keep_for(request, policy.current().session_seconds)
    rotate_token(request)


def hold(request: HttpRequest) -> None:
    """While someone is away at the provider."""
    if "name" not in request.session:
        _keep_for(request, _AWAY)


def end_all(name: str) -> int:
    return Session.objects.filter(name__iexact=name, expire_date__gt=timezone.now()).delete()[0]


def _keep_for(request: HttpRequest, seconds: float) -> None:
    SessionStore.clear_expired()  # every new row passes through here, so that bounds the table
    request.session.set_expiry(timezone.now() + timedelta(seconds=seconds))
