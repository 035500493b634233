"""How one web server is to be entered. Plain data, which is put in `settings.ACCESS` before it serves."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from ipaddress import IPv4Network, IPv6Network

EVERYONE = "*"


class Role(StrEnum):
    VIEWER = "viewer"
    ADMIN = "admin"
    INGEST = "ingest"


@dataclass(frozen=True)
class GroupRoles:
    admin: frozenset[str] = frozenset()
    viewer: frozenset[str] = frozenset()

    def role_of(self, groups: Iterable[str]) -> Role | None:
        held = {*groups, EVERYONE}
        return Role.ADMIN if held & self.admin else Role.VIEWER if held & self.viewer else None


@dataclass(frozen=True)
class Provider:
    """An OpenID Connect provider."""

    issuer: str
    client_id: str
    client_secret: str | None = field(repr=False)
    roles: GroupRoles
    scopes: tuple[str, ...]
    groups_claim: str
    name_claim: str | None = None
    ca_file: str | None = None


@dataclass(frozen=True)
class ProxyHeaders:
    """Where a proxy that has logged someone in puts their name and groups."""

    user: str
    groups: str | None
    roles: GroupRoles


@dataclass(frozen=True)
class Policy:
    needs_login: bool = False  # without one, only this machine is answered
    origin: str = ""  # the public one, spelled as a browser would
    proxies: tuple[IPv4Network | IPv6Network, ...] = ()
    session_seconds: float = 12 * 3600
    provider: Provider | None = None
    headers: ProxyHeaders | None = None


def origin_of(scheme: str, host: str) -> str:
    return f"{scheme}://{host.lower().removesuffix(':443' if scheme == 'https' else ':80')}"


def current() -> Policy:
    from django.conf import settings

    policy: Policy = getattr(settings, "ACCESS", Policy())
    return policy
