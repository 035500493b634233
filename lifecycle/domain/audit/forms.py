"""Finds audit events in what the API server, GKE, EKS and AKS write, and gives each in the API server's own form."""

import base64
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any

from lifecycle.domain.snapshots import listed_in, loose, under

Event = dict[str, Any]

MARKS = ("auditID", "protoPayload", "AuditId")
LISTS = ("events", "logEvents", "records")
_HOLDERS = (*LISTS, "items", "message", "@message", "properties", "log", "log_s", "awslogs", "receivedMessages")
_TABLE_COLUMNS = {
    "AuditId": "auditID", "Stage": "stage", "Verb": "verb", "RequestUri": "requestURI", "UserAgent": "userAgent",
    "RequestReceivedTime": "requestReceivedTimestamp", "StageReceivedTime": "stageTimestamp",
}  # fmt: skip
_TABLE_OBJECTS = ("User", "ImpersonatedUser", "ObjectRef", "ResponseStatus", "RequestObject", "ResponseObject")
_ENCODED = re.compile(r"(?:H4sI|ey|ewo)[\w+/=-]+")  # base64 of gzip, or of a JSON object
_MAX_UNPACKED = 32 * 2**20
_DEEPEST = 8


def parse(written: str | bytes) -> Any:
    """Raises `ValueError`. One object that is nested very deeply must not cost the events beside it."""
    try:
        return json.loads(written)
    except RecursionError:
        return loose(written if isinstance(written, bytes) else written.encode(errors="replace"))


def events_in(value: Any, depth: int = 0) -> Iterator[Event]:
    if depth > _DEEPEST:
        return
    if isinstance(value, str):
        value = _parsed(value) if any(mark in value for mark in MARKS) else None
    if isinstance(value, list):
        for item in value:
            yield from events_in(item, depth + 1)
    elif not isinstance(value, dict):
        return
    elif "auditID" in value and ("verb" in value or "objectRef" in value or "requestURI" in value):
        yield value
    elif "protoPayload" in value:
        yield _from_gke(value)
    elif "AuditId" in value:
        yield _from_aks_table(value)
    elif "metadata" not in value or str(value.get("kind")) == "EventList":
        yield from events_in(_contents(value), depth)


def _contents(wrapper: dict[str, Any]) -> list[Any]:
    found = [wrapper[key] for key in _HOLDERS if key in wrapper]
    if isinstance(data := wrapper.get("data"), str) and _ENCODED.fullmatch(data):  # Pub/Sub, or a subscription filter
        found.append(_decoded(data))
    for row in rows if isinstance(rows := wrapper.get("results"), list) else ():  # Logs Insights
        found += [cell.get("value") for cell in listed_in({"": row}, "") if cell.get("field") == "@message"]
    for table in listed_in(wrapper, "tables"):  # Log Analytics
        names = [str(column.get("name")) for column in listed_in(table, "columns")]
        rows = table.get("rows") if isinstance(table.get("rows"), list) else None
        found += [dict(zip(names, row, strict=False)) for row in rows or () if isinstance(row, list)]
    return found


def _parsed(written: Any) -> Any:
    try:
        return parse(written) if isinstance(written, str) else written
    except ValueError:  # as is "skipped-too-big-size-object"
        return None


def _decoded(data: str) -> str:
    try:
        raw = base64.urlsafe_b64decode(data + "==")
        if raw.startswith(b"\x1f\x8b"):
            raw = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(raw, _MAX_UNPACKED)
    except (ValueError, zlib.error):
        return ""
    return raw.decode(errors="replace")


def _from_aks_table(row: dict[str, Any]) -> Event:
    event = {name: row.get(column) for column, name in _TABLE_COLUMNS.items()}
    return event | {column[0].lower() + column[1:]: _parsed(row.get(column)) for column in _TABLE_OBJECTS}


def _from_gke(entry: dict[str, Any]) -> Event:
    """Cloud Logging keeps no query, so neither a field manager nor a selector."""
    said = under(entry, "protoPayload")
    method, who = str(said.get("methodName")), under(said, "authenticationInfo")
    verb = method.rpartition(".")[2]
    user, response = str(who.get("principalEmail") or who.get("principalSubject") or ""), under(said, "response")
    query = "dryRun=All" if "command.gke.io/dryRun" in under(entry, "labels") else ""
    if verb == "deletecollection" and not user.endswith(":namespace-controller"):
        query += "&fieldSelector=unknown"
    is_kubernetes = said.get("serviceName", "k8s.io") == "k8s.io"
    is_done = not under(said, "status").get("code") and response.get("status") != "Failure"  # gRPC's 0 is success
    request = said.get("request")
    return {
        "auditID": under(entry, "operation").get("id") or entry.get("insertId"),
        "stage": "ResponseComplete",
        "verb": verb if is_kubernetes else "",
        "requestURI": f"?{query}",
        "user": {"username": user},
        "impersonatedUser": {"username": who.get("authoritySelector")},
        "userAgent": under(said, "requestMetadata").get("callerSuppliedUserAgent"),
        "objectRef": _gke_reference(str(said.get("resourceName"))),
        "responseStatus": {"code": 200 if is_done else 400},
        "requestObject": {k: v for k, v in request.items() if k != "@type"} if isinstance(request, dict) else request,
        "responseObject": response,
        "requestReceivedTimestamp": entry.get("timestamp"),
    }


def _gke_reference(path: str) -> dict[str, str]:
    """From `core/v1/namespaces/shop/pods/web/eviction`."""
    group, _, *rest = [*path.split("/"), ""]
    namespace = ""
    if rest[:1] == ["namespaces"] and len(rest) > 3 and rest[2] not in ("finalize", "status"):
        namespace, rest = rest[1], rest[2:]
    found = dict(zip(("resource", "name", "subresource"), rest, strict=False))
    return found | {"apiGroup": "" if group == "core" else group, "namespace": namespace}
