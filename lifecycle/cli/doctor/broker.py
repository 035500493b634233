"""The doctor's check of Redis."""

from urllib.parse import unquote, urlsplit

import redis

from lifecycle.cli.doctor.settings import Settings
from lifecycle.domain import text
from lifecycle.domain.checkups import Checkup, Outcome
from lifecycle.domain.masking import MASK

_PATIENCE = 3.0


def examine(settings: Settings) -> list[Checkup]:
    if not settings.is_team:
        return [Checkup("Redis", Outcome.OK, "not needed by `limbo serve`; team mode sets LIMBO_REDIS_URL")]
    if settings.broker is None:
        return []
    parts = urlsplit(settings.broker)
    where = parts.netloc.rpartition("@")[2]
    try:
        is_replica = _is_replica(settings.broker)
    except redis.AuthenticationError:
        return [_problem(f"{where} refuses the login", "Correct the user and password in LIMBO_REDIS_URL.")]
    except redis.RedisError as error:
        # A server that does not know a command quotes its arguments.
        said = str(error).replace(unquote(parts.password), MASK) if parts.password else str(error)
        fix = "Start Redis, or correct the scheme, host, port and database number in LIMBO_REDIS_URL."
        return [_problem(f"cannot use {where}: {text.gist(text.message(said))}", fix)]
    if is_replica:
        return [_problem(f"{where} is a replica, which takes no tasks", "Name the primary in LIMBO_REDIS_URL.")]
    return [Checkup("Redis", Outcome.OK, f"{where} answers")]


def _is_replica(url: str) -> bool:
    with redis.Redis.from_url(url, retry=None, socket_timeout=_PATIENCE, socket_connect_timeout=_PATIENCE) as client:
        client.ping()
        try:
            about = client.info("replication")
        except redis.ResponseError:  # some hosted ones withhold it
            return False
    return isinstance(about, dict) and about.get("role") == "slave"


def _problem(summary: str, fix: str) -> Checkup:
    return Checkup("Redis", Outcome.PROBLEM, summary, fix)
