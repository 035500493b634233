"""The causes that can be seen before a deletion. Each takes its reach, and returns what would block it."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from lifecycle.domain import links, phrases, text
from lifecycle.domain.causes import (
    api_unavailable,
    controller_absent,
    dependents,
    in_use,
    missing_dependency,
    node_unreachable,
    paused,
    webhook_unavailable,
)
from lifecycle.domain.diagnosis import admission, kubectl, relations
from lifecycle.domain.diagnosis.backends import outage_of, serving
from lifecycle.domain.diagnosis.phrasing import so_many
from lifecycle.domain.diagnosis.reach import Held, Reach, held_among
from lifecycle.domain.diagnosis.verdicts import Cause, Confidence, Proof, Remedy, RootCause
from lifecycle.domain.diagnosis.walk import prepare, root_causes, samples
from lifecycle.domain.diagnosis.world import Thing
from lifecycle.domain.facts import API_SERVICE, CRD, POD, SERVICE, WORKLOAD_KINDS, Address


def already_stuck(reach: Reach) -> Iterator[RootCause]:
    for thing, count in samples(reach.world, [thing for thing in reach.things if thing.is_deleting]):
        for root in root_causes(reach.world, thing):
            if root.cause is not Cause.IN_PROGRESS:
                yield replace(root, holds=root.holds * count)


def dead_apis(reach: Reach) -> Iterator[RootCause]:
    world = reach.world
    if reach.namespaces:
        yield from api_unavailable.down_now(world)
        # A kind that cannot be converted holds only the namespaces that have objects of it.
        present = {thing.kind for thing in reach.things}
        present |= {kind for kind in world.kinds for name in reach.namespaces if world.fails_in(kind, name)}
        yield from webhook_unavailable.unreadable(world, present)
    elif reach.start.kind.key == CRD:
        yield from webhook_unavailable.unreadable(world, filter(None, [relations.defined_by(world, reach.start)]))


def dead_webhooks(reach: Reach) -> Iterator[RootCause]:
    for thing in reach.things:
        for operation in _operations(thing):
            yield from webhook_unavailable.rejecting(reach.world, thing, operation)


def lost_backends(reach: Reach) -> Iterator[RootCause]:
    """The server behind a webhook or an API goes, and what calls it stays."""
    world = reach.world
    for address, backend in _backends(reach).items():
        for caller in world.linked([links.served_by(address)]):
            if caller in reach or outage_of(world, address):
                continue
            if caller.kind.key == API_SERVICE:
                cause, effect = Cause.API_UNAVAILABLE, "no namespace could finish deleting"
            elif (
                caller.kind.key == CRD and (kind := relations.defined_by(world, caller)) and world.of_kinds([kind.key])
            ):
                cause, effect = (
                    Cause.WEBHOOK_UNAVAILABLE,
                    "its objects could not be read in any version but the stored one",
                )
            elif hooks := [hook for hook in caller.facts.hooks if hook.service == address and not hook.is_optional]:
                held = [
                    thing
                    for thing in reach.things
                    if any(
                        gate == (caller, hook)
                        for operation in _operations(thing)
                        for gate in admission.gates(world, thing, operation)
                        for hook in hooks
                    )
                ]
                effect = (
                    f"the deletion of {held[0]} would be rejected"
                    if held
                    else "every write that it checks would be rejected"
                )
                cause = Cause.WEBHOOK_UNAVAILABLE
            else:
                continue
            first = (
                "Delete the objects that it serves, and then"
                if caller.kind.key == CRD
                else "Uninstall its product properly, or first delete"
            )
            yield RootCause(
                cause,
                caller.ref,
                f"{backend} would go, but {caller} would stay and still call it, so {effect}.",
                Confidence.MEDIUM if caller.kind.key == CRD else Confidence.HIGH,
                [caller.proof(f"{caller} calls Service {address.namespace}/{address.name}")],
                [Remedy(f"{first} {caller}.", None if caller.kind.key == CRD else kubectl.on(world, caller, "delete"))],
            )


def absent_controllers(reach: Reach) -> Iterator[RootCause]:
    for held in reach.finalizers:
        if held.operator and not held.operator.runs:
            evidence = [held.thing.proof(f"it holds {so_many(held.number, held.thing.kind)} that would be deleted")]
            root = controller_absent.of_workload(reach.world, held.operator, held.finalizer, evidence, [])
            yield replace(root, holds=held.number)
        elif held.operator and held.operator.checkup.workload in reach:
            yield _lost_controller(reach, held, "go with it", "would be deleted at the same time as")


def abandoned(reach: Reach) -> Iterator[RootCause]:
    """An operator goes, and objects that need it stay."""
    if any(thing.kind.key in WORKLOAD_KINDS or thing.facts.is_standalone for thing in reach.things):
        staying = [(thing, count) for thing, count in reach.world.holders() if thing not in reach]
        for held in held_among(reach.world, staying):
            if (
                held.operator
                and held.operator.runs
                and not held.operator.has_rival
                and held.operator.checkup.workload in reach
            ):
                yield _lost_controller(reach, held, "stay", "would go before")


def lost_inputs(reach: Reach) -> Iterator[RootCause]:
    """What a cleanup reads has no finalizer of its own, so it goes first."""
    world = reach.world
    inputs = [thing for thing in reach.things if missing_dependency.is_input(thing.kind) and not thing.state.finalizers]
    prepare(world, inputs)
    for needed in inputs:
        users = [
            other
            for other in relations.referrers(world, needed)
            if other.cleanups and other.kind.is_custom and not relations.owns(other, needed)
        ]
        if users:
            reference = relations.reference_to(world, users[0], needed)
            field = reference.path if reference else "its spec"
            when = "before the cleanup of" if users[0] in reach else "and may be needed for the later cleanup of"
            yield RootCause(
                Cause.MISSING_DEPENDENCY,
                needed.ref,
                f"{needed} would go at once, {when} {users[0]}, which refers to it.",
                Confidence.LOW,
                [users[0].proof(f"{users[0]} names it in {field}, and has finalizer {users[0].cleanups[0]}")],
                [
                    Remedy(
                        "If they are to go too, delete those that refer to it first, and wait until they are gone.",
                        kubectl.delete(world, users),
                    )
                ],
                holds=len(users),
            )


def troubled(reach: Reach) -> Iterator[RootCause]:
    """What is wrong with an object already, and would meet its cleanup too."""
    world = reach.world
    for thing, count in samples(world, reach.cleaned):
        pause = paused.of(world, thing)
        if pause and pause.confidence is Confidence.HIGH:
            yield replace(pause, holds=count)
        for gone in relations.absent_references(world, thing)[:1]:
            if missing_dependency.is_input(gone.kind) and (
                gone.was or gone.kind.is_custom or gone.kind.name == "ServiceAccount"
            ):
                summary = f"{thing} refers to {gone}, which does not exist. Its cleanup may need it."
                evidence, step = [thing.proof(f"{gone.path} names it")], missing_dependency.restoring(world, gone)
                yield RootCause(
                    Cause.MISSING_DEPENDENCY, gone.ref, summary, Confidence.LOW, evidence, [step], holds=count
                )
        shown = {fault.fingerprint for fault in thing.state.faults.values()}
        for run in thing.state.runs:
            if run.fingerprint in shown and run.is_failure and phrases.tells_of_refusal(run.message):
                yield RootCause(
                    Cause.CONTROLLER_ERROR,
                    thing.ref,
                    f"A change to {thing} has been refused, so its cleanup may aim at what was never made:"
                    f" {text.gist(run.message)}.",
                    Confidence.MEDIUM,
                    [thing.proof(text.gist(run.message, 500), run.seq)],
                    [Remedy("Undo the change, and wait until it has reconciled.", kubectl.describe(world, thing))],
                    f"{run.fingerprint} refused",
                    count,
                )


def used_from_outside(reach: Reach) -> Iterator[RootCause]:
    world = reach.world
    held = [thing for thing in reach.things if thing.state.finalizers and not thing.is_deleting]
    prepare(world, held)
    for thing in held:
        if users := [other for other in in_use.users(world, thing) if other not in reach and not other.is_deleting]:
            yield in_use.of(world, thing, users)
        elif thing.cleanups and (users := [other for other in dependents.users(world, thing) if other not in reach]):
            root = dependents.of(world, thing, Confidence.LOW, [], users)
            yield replace(root, summary=root.summary.replace("probably waits", "may have to wait", 1))


def dead_nodes(reach: Reach) -> Iterator[RootCause]:
    for pod in reach.things:
        phase = pod.state.phases.get("status.phase") if pod.kind.key == POD and not pod.is_deleting else None
        root = (
            node_unreachable.under(reach.world, pod) if phase and phase.value not in ("Succeeded", "Failed") else None
        )
        if root and reach.world.existing(("", "Node"), "", pod.node):
            yield replace(root, remedies=[remedy for remedy in root.remedies if not remedy.last_resort])


def _operations(thing: Thing) -> list[str]:
    return (
        ["DELETE", "UPDATE"] if (thing.cleanups if thing.kind.is_namespace else thing.state.finalizers) else ["DELETE"]
    )


def _backends(reach: Reach) -> dict[Address, Thing]:
    """Each Service that would be left with nothing behind it, and what would go."""
    world, found = reach.world, {}
    places = {thing.namespace for thing in reach.things if thing.kind.key in (SERVICE, *WORKLOAD_KINDS)}
    for service in world.of_kinds([SERVICE]) if places else ():
        workloads = [item for item in serving(world, service) if item.exists] if service.namespace in places else []
        if service in reach or (workloads and all(item in reach for item in workloads)):
            found[Address(service.name, service.namespace)] = service if service in reach else workloads[0]
    return found


def _lost_controller(reach: Reach, held: Held, fate: str, order: str) -> RootCause:
    assert held.operator is not None
    world, workload, kind = reach.world, held.operator.checkup.workload, held.thing.kind
    them = so_many(held.number, kind)
    if fate == "stay":
        step = Remedy(
            f"If they are to go too, delete the {kind.qualified} first.",
            kubectl.command(world, "", "get", kind.qualified, "-A"),
        )
    elif held.thing.namespace in reach.namespaces:
        command = kubectl.command(world, held.thing.namespace, "delete", kind.qualified, "--all")
        step = Remedy(f"Delete the {kind.qualified} first. The command returns when they are gone.", command)
    else:
        step = Remedy(
            f"Delete the {kind.qualified} first, and wait until they are gone.",
            kubectl.delete(world, [thing for thing in reach.cleaned if thing.kind == kind]),
        )
    return RootCause(
        Cause.CONTROLLER_ABSENT,
        workload.ref,
        f"{workload} {order} {them} whose finalizer {held.finalizer} only it removes.",
        Confidence.HIGH if held.operator.is_sure and fate != "stay" else Confidence.MEDIUM,
        [held.operator.proof, Proof(f"{them} would {fate}, such as {held.thing}", held.thing.id)],
        [step],
        f"{workload.ref.place} {kind.qualified}",
        held.number,
    )


OMENS: list[Callable[[Reach], Iterator[RootCause]]] = [
    already_stuck,
    dead_apis,
    dead_webhooks,
    lost_backends,
    absent_controllers,
    abandoned,
    lost_inputs,
    troubled,
    used_from_outside,
    dead_nodes,
]
