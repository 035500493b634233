"""Finds the other objects that a spec names.

These names are the only spec values that Limbo keeps, so a field must clearly be a reference, and its value a name.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from lifecycle.domain import text
from lifecycle.domain.specs import Path, leaves_of

MAX_REFERENCES = 50
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.:-]{0,252}")
_KIND_OF_NAME_FIELD = {
    "claimName": "PersistentVolumeClaim",
    "configMapName": "ConfigMap",
    "gatewayClassName": "GatewayClass",
    "ingressClassName": "IngressClass",
    "nodeName": "Node",
    "persistentVolumeName": "PersistentVolume",
    "secretName": "Secret",
    "serviceAccountName": "ServiceAccount",
    "storageClassName": "StorageClass",
    "volumeName": "PersistentVolume",
}
_REFERENCE_FIELD = re.compile(r".*(?:Ref|Reference)s?|configMap|secret|service|imagePullSecrets")


class Reference(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    path: str
    name: str
    kind: str = ""  # empty where the spec does not say
    namespace: str = ""


def references_in(spec: Any) -> tuple[Reference, ...]:
    return tuple(reference for reference, _ in islice(_found(spec), MAX_REFERENCES))


def reference_leaves(spec: Any) -> dict[Path, Any]:
    """The values that its references are made of, by path."""
    leaves: dict[Path, Any] = {}
    for reference, path in islice(_found(spec), MAX_REFERENCES):
        leaves[path] = reference.name
        if path[-1] == "name":
            beside = {"kind": reference.kind, "namespace": reference.namespace}
            leaves |= {(*path[:-1], key): value for key, value in beside.items() if value}
    return leaves


def _found(spec: Any) -> Iterator[tuple[Reference, Path]]:
    for label, path, value in leaves_of(spec):
        if not path or not isinstance(value, str):
            continue
        if path[-1] in _KIND_OF_NAME_FIELD and _name(value):
            yield Reference(text.word(label), value, _KIND_OF_NAME_FIELD[str(path[-1])]), path
        elif path[-1] == "name" and _name(value):
            field = next((step for step in reversed(path[:-1]) if isinstance(step, str)), "")
            if _REFERENCE_FIELD.fullmatch(field):
                holder = spec
                for step in path[:-1]:
                    holder = holder[step]
                where = text.word(label.removesuffix(".name"))
                yield Reference(where, value, _name(holder.get("kind")), _name(holder.get("namespace"))), path


def _name(value: object) -> str:
    return value if isinstance(value, str) and _NAME.fullmatch(value) else ""
