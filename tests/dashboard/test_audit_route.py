import http.client
import json

import pytest
from django.db import OperationalError
from hypothesis import given
from hypothesis import strategies as st

from dashboard.limits import MAX_BODY
from lifecycle.store.models import AuditWrite
from tests.support.audited import Audited, event, lines
from tests.support.recording import Worker
from tests.support.serving import run
from tests.support.waiting import eventually

ROUTE = "/api/v1/clusters/prod/audit"


def batch(*events):
    return json.dumps({"kind": "EventList", "apiVersion": "audit.k8s.io/v1", "items": events})


@pytest.fixture
def post(store, client):
    Worker()
    return lambda body, route=ROUTE, **more: client.post(route, body, content_type="application/json", **more)


def test_a_batch_is_stored_before_it_is_acknowledged_and_once_however_often_it_comes(post):
    body = batch(event("delete"), event("get"), event("delete", code=403))
    assert post(body).json() == {"events": 3, "writes": 1, "new": 1}
    assert post(body).json() == {"events": 3, "writes": 1, "new": 0}
    assert AuditWrite.objects.count() == 1
    assert post('{"kind":"EventList","items":null}').status_code == 200


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "empty"),
        ("{", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        ("[" * 100_000, "not an EventList"),
        ('{"kind": "PodList", "items": []}', "not an EventList"),
        ('{"kind": "EventList", "items": 3}', "no list of items"),
        (batch(event("delete"), 3), "items[1] is no audit event: it is not an object"),
        (batch(event("delete"), {}), "items[1] is no audit event: it has no verb"),
        (batch(event("delete", auditID=None)), "it has no auditID"),
        (batch(event("delete", requestReceivedTimestamp="soon", stageTimestamp=None)), "no requestReceivedTimestamp"),
    ],
    ids=range(10),
)
def test_a_malformed_batch_is_refused_whole_with_its_cause(body, cause, post):
    reply = post(body)
    assert (reply.status_code, AuditWrite.objects.count()) == (400, 0)
    assert cause in reply.json()["detail"]


def test_a_wrong_cluster_an_encoding_and_a_store_that_is_away_are_named(post, monkeypatch):
    assert post(batch(), "/api/v1/clusters/prdo/audit").json() == {"detail": "no cluster is named 'prdo'"}
    assert post(batch(), headers={"Content-Encoding": "gzip"}).status_code == 415

    def locked(*_, **__):
        raise OperationalError("database is locked")

    monkeypatch.setattr("lifecycle.store.audit.add", locked)
    assert post(batch(event("delete"))).status_code == 503


def test_one_very_deep_object_does_not_cost_the_batch(post):
    body = batch(event("patch", requestObject="DEEP"), event("delete")).replace('"DEEP"', "[" * 9000 + "]" * 9000)
    assert post(body).json()["new"] == 2


ODD = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.sampled_from(["", "\x00", "\ud800", "x" * 9000, "9999"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["metadata", "uid", "items"]), inner),
    max_leaves=3,
)


def paths_in(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from paths_in(item, (*path, key))


@given(data=st.data())
def test_a_field_of_any_wrong_shape_is_no_server_error(data, store, client, caplog):
    worker, events = Worker(), Audited(name="odd", now=1e9).held().deleted().released().log
    node = data.draw(st.sampled_from(events))
    *parents, key = data.draw(st.sampled_from(list(paths_in(node))))
    for parent in parents:
        node = node[parent]
    node[key] = data.draw(ODD)
    assert client.post(ROUTE, batch(*events), content_type="application/json").status_code in (200, 400)
    worker.audit()
    assert client.get("/api/v1/deletions").status_code == 200
    assert "cannot join" not in caplog.text
    AuditWrite.objects.all().delete()


def test_a_served_limbo_refuses_an_oversized_batch_unread_and_takes_one_for_an_import(serve, tmp_path):
    (tmp_path / "audit.log").write_text(lines(event("get")))
    assert (
        run("import", tmp_path / "audit.log", "--cluster=prod", "--data-dir", tmp_path / "limbo-0/data").returncode == 0
    )
    limbo = serve("--offline")

    def send(body, headers):
        connection = http.client.HTTPConnection("127.0.0.1", limbo.port, timeout=30)
        connection.request("POST", ROUTE, body, headers)
        reply = connection.getresponse()
        return reply.status, json.load(reply).get("detail", "")[:30]

    refusal = 413, "the body is larger than 32 MiB"
    assert send(None, {"Content-Length": str(MAX_BODY + 1)}) == refusal
    assert send([b" " * MAX_BODY, b" "], {}) == refusal
    assert send(batch(*Audited().deleted().log) + " " * 10 * 2**20, {})[0] == 200
    eventually(lambda: [item["actor"] for item in limbo.items("deletions")] == ["alice"])
