import pytest

from lifecycle.domain.errors import LimboError
from lifecycle.project.broker import broker_url


@pytest.mark.parametrize("url", ["amqp://:hunter2@host", "redis://:hunter2@host:port", "redis://:hunter2@host/name"])
def test_a_wrong_redis_url_is_refused_without_its_password(url, monkeypatch):
    monkeypatch.setenv("LIMBO_REDIS_URL", url)
    with pytest.raises(LimboError, match="must look like") as refusal:
        broker_url()
    assert "hunter2" not in str(refusal.value)


def test_redis_over_tls_checks_the_certificate(monkeypatch):
    monkeypatch.setenv("LIMBO_REDIS_URL", "rediss://host/1")
    assert broker_url() == "rediss://host/1?ssl_cert_reqs=required"
