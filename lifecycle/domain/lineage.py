"""Which deletion took another along. Nothing in Kubernetes records that, so it is always an inference."""

from collections.abc import Sequence

import msgspec

from lifecycle.domain.actors import Actor
from lifecycle.domain.entries import Entry, TimeSource
from lifecycle.domain.journal import AGREEMENT
from lifecycle.domain.kinds import Kind
from lifecycle.domain.state import State

_ONE_RELIST = 120.0  # kinds are listed again in any order
_CHURNING = {
    ("", "Pod"), ("apps", "ReplicaSet"), ("apps", "ControllerRevision"), ("batch", "Job"),
    ("discovery.k8s.io", "EndpointSlice"),
}  # fmt: skip
_TIDIED = {("coordination.k8s.io", "Lease"), ("certificates.k8s.io", "CertificateSigningRequest")}


class Relative(msgspec.Struct, frozen=True):
    id: int
    state: State
    request: Entry | None  # None while nobody is deleting it


def parent_of(
    child: Relative, owners: Sequence[Relative], definitions: Sequence[Relative], homes: Sequence[Relative]
) -> Relative | None:
    """`definitions` and `homes` are the CRDs and Namespaces that have had the names of its own."""
    assert child.request is not None
    # The garbage collector waits until no owner is left.
    owner = max(owners, key=_requested_at) if owners and all(_is_before(item, child) for item in owners) else None
    definition, home = (next((item for item in them if _held(item, child)), None) for them in (definitions, homes))
    requester = child.request.actor
    if home and requester and requester.controller == "namespace-controller":
        return home
    return owner or definition or home  # a Namespace waits five seconds, and a CRD does not


def is_routine(kind: Kind, state: State, requester: Actor | None) -> bool:
    """What a rollout or a finished Job removes. It is asked only of a deletion that nothing took along."""
    if requester is not None:
        return requester.is_machinery and kind.key in _CHURNING | _TIDIED and bool(requester.controller or state.owners)
    return kind.key in _CHURNING and any(owner.controller for owner in state.owners)


def _requested_at(item: Relative) -> float:
    return item.request.at if item.request else 0.0


def _is_before(parent: Relative, child: Relative) -> bool:
    if parent.request is None or child.request is None:
        return False
    slack = AGREEMENT / 2
    if parent.request.at_source is child.request.at_source is TimeSource.AUDIT:
        slack = 0.0
    elif parent.request.time_is_bound and child.request.time_is_bound:
        slack = _ONE_RELIST
    return parent.request.at <= child.request.at + slack


def _held(container: Relative, child: Relative) -> bool:
    if child.request is None or not _is_before(container, child):
        return False
    alive_at = (child.state.created_at or 0.0) if child.request.time_is_bound else child.request.at - AGREEMENT
    born, gone = container.state.created_at or 0.0, container.state.deleted_at
    is_its_own = born <= (child.state.created_at or child.request.at) + 1
    return is_its_own and (gone is None or gone >= max(alive_at, child.state.created_at or 0.0))
