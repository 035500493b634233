from contextlib import ExitStack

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


def test_a_beat_names_what_it_lacks(refusal):
    assert "LIMBO_REDIS_URL is not set" in refusal("beat")
    assert "LIMBO_DATABASE_URL is not set" in refusal("beat", LIMBO_REDIS_URL="redis://127.0.0.1:1")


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
