from urllib.parse import urlsplit

from lifecycle.domain.errors import LimboError
from lifecycle.project.environment import secret

_FORM = "redis://:PASSWORD@HOST:PORT/0, or rediss:// for TLS"


def broker_url() -> str:
    url = secret("LIMBO_REDIS_URL")
    if not url:
        raise LimboError(f"LIMBO_REDIS_URL is not set; team mode needs it, like {_FORM}")
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
    except ValueError:  # its text could hold the password
        is_usable = False
    if not is_usable or not (parts.path.strip("/") or "0").isdigit():
        raise LimboError(f"LIMBO_REDIS_URL must look like {_FORM}")
    if parts.scheme == "rediss" and "ssl_cert_reqs" not in parts.query:  # Celery would otherwise trust any certificate
        return f"{url}{'&' if parts.query else '?'}ssl_cert_reqs=required"
    return url
