import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from lifecycle.domain.errors import LimboError
from lifecycle.project.broker import broker_url
from lifecycle.project.config import load_config
from lifecycle.sandbox.postgres import create_database
from lifecycle.sandbox.redis import Redis
from tests.support.serving import run
from tests.support.team import Team
from tests.support.waiting import eventually

NOWHERE = """
current-context: prod
contexts: [{name: prod, context: {cluster: prod}}]
clusters: [{name: prod, cluster: {server: "https://127.0.0.1:1"}}]
"""


def test_two_migrations_at_once_both_succeed(postgres_url, tmp_path):
    shared = {"LIMBO_DATABASE_URL": f"{postgres_url}/{create_database(postgres_url)}", "LIMBO_DATA_DIR": tmp_path}
    with ThreadPoolExecutor() as pool:
        assert [result.returncode for result in pool.map(lambda _: run("migrate", **shared), "ab")] == [0, 0]
    result = run("alive", "beat", **shared)
    assert (result.returncode, result.stdout) == (1, "no beat of this host has reported lately\n")


def test_a_store_from_a_newer_limbo_is_refused_untouched(tmp_path):
    assert run("migrate", "--data-dir", tmp_path).returncode == 0
    with closing(sqlite3.connect(tmp_path / "limbo.sqlite3")) as store, store:
        store.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('limbo', '9999_x', '2030-01-01')")
    before = (tmp_path / "limbo.sqlite3").read_bytes()
    for command in (["migrate"], ["serve", "--offline", "--port=0"], ["export"]):
        result = run(*command, "--data-dir", tmp_path)
        assert (result.returncode, "newer Limbo" in result.stderr) == (2, True)
    assert (tmp_path / "limbo.sqlite3").read_bytes() == before


def test_a_beat_names_what_it_lacks():
    assert "LIMBO_REDIS_URL is not set" in run("beat").stderr
    assert "LIMBO_DATABASE_URL is not set" in run("beat", LIMBO_REDIS_URL="redis://127.0.0.1:1").stderr


@pytest.mark.parametrize("url", ["amqp://:hunter2@host", "redis://:hunter2@host:port", "redis://:hunter2@host/name"])
def test_a_wrong_redis_url_is_refused_without_its_password(url, monkeypatch):
    monkeypatch.setenv("LIMBO_REDIS_URL", url)
    with pytest.raises(LimboError, match="must look like") as refusal:
        broker_url()
    assert "hunter2" not in str(refusal.value)


def test_redis_over_tls_checks_the_certificate(monkeypatch):
    monkeypatch.setenv("LIMBO_REDIS_URL", "rediss://host/1")
    assert broker_url() == "rediss://host/1?ssl_cert_reqs=required"


@pytest.mark.parametrize(
    ("written", "limits"),
    [
        ("{}", (30 * 86400, 2 * 2**30)),
        ("{days: 0.5, max_size: 500MB}", (43200, 500 * 10**6)),
        ("{days: '7', max_size: 3Gi}", (7 * 86400, 3 * 2**30)),
        ("{days: unlimited, max_size: unlimited}", (float("inf"),) * 2),
        ("{days: 0}", "retention.days: 0 is not a number of days"),
        ("{days: true}", "is not a number of days"),
        ("{max_size: 2}", "is its unit missing"),
        ("{max_size: large}", "retention.max_size: 'large' is not a size"),
        ("{size: 2GiB}", "the nearest known one is 'max_size'"),
    ],
)
def test_retention_is_read_or_refused(written, limits, tmp_path):
    (file := tmp_path / "limbo.yaml").write_text(f"retention: {written}")
    if isinstance(limits, str):
        with pytest.raises(LimboError, match=limits):
            load_config(file)
    else:
        assert load_config(file).retention.retention().limits(has_defaults=True) == limits


def test_a_wrong_redis_password_ends_a_worker_and_an_outage_is_told_once(postgres_url, tmp_path):
    (kubeconfig := tmp_path / "kubeconfig").write_text(NOWHERE)
    with ExitStack() as stack:
        redis, database = stack.enter_context(Redis()), f"{postgres_url}/{create_database(postgres_url)}"
        team = Team(tmp_path, stack, database, redis.url, f"clusters: [{{name: prod, kubeconfig: {kubeconfig}}}]")
        assert team.run("migrate").returncode == 0
        for role in ("worker", "beat"):
            result = run(role, **team.variables | {"LIMBO_REDIS_URL": redis.url.replace("//:", "//:wrong")})
            assert (result.returncode, "Redis refuses the login" in result.stderr) == (2, True)
        redis.stop()
        worker = team.start("worker")
        result = team.run("alive", "worker")
        assert (result.returncode, result.stdout) == (0, "alive, but: Redis is not available\n")
        redis.start()
        eventually(lambda: team.run("alive", "worker").stdout == "ok\n")
        assert [line for line in worker.log.read_text().splitlines() if '"error"' in line][1:] == []
