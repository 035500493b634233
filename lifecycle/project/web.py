"""The web server, which `serve` runs beside its worker and `web` runs alone."""

import ipaddress
import logging
import socket
from collections.abc import Callable

import uvicorn
from django.conf import settings

from dashboard.access.policy import Policy
from lifecycle.domain.errors import LimboError
from lifecycle.project.data_folder import DataFolder
from lifecycle.project.environment import secret
from lifecycle.project.startup import start_django

log = logging.getLogger(__name__)


def url_of(listener: socket.socket) -> str:
    """One that a browser on this machine can open, which 0.0.0.0 is not."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def web_server(access: Policy) -> uvicorn.Server:
    """The store must be up to date."""
    from dashboard.access.models import Account
    from lifecycle.project.asgi import application

    settings.ACCESS = access
    if access.needs_login and not (access.provider or access.headers or Account.objects.exists()):
        log.warning("nobody can log in yet; make an account with `limbo user create NAME --role admin`")
    config = uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,  # `dashboard.access` reads them, and needs the proxy's own address to do so
        server_header=False,
        ws_max_size=1024,  # browsers only listen
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


def serve_alone(listener: socket.socket, access: Policy, on_start: Callable[[str], None]) -> None:
    """Until Ctrl-C or SIGTERM."""
    folder = DataFolder()
    if not secret("LIMBO_DATABASE_URL") and not folder.store.exists():
        raise LimboError(
            "set LIMBO_DATABASE_URL to the store that the workers write; on one machine, use `limbo serve`"
        )
    start_django(folder)
    from django.db import connection

    from lifecycle.store import schema

    schema.require_current()
    server = web_server(access)
    connection.close()
    on_start(url_of(listener))
    server.run([listener])
