"""What is wrong with the objects themselves, or with what they need and what needs them."""

from collections.abc import Iterator

from msgspec.structs import replace

from lifecycle.domain import phrases, text
from lifecycle.domain.causes import dependents, in_use, missing_dependency, node_unreachable, paused
from lifecycle.domain.diagnosis import kubectl, relations
from lifecycle.domain.diagnosis.reach import Reach
from lifecycle.domain.diagnosis.verdicts import Cause, Confidence, Remedy, RootCause
from lifecycle.domain.diagnosis.walk import prepare, root_causes, samples
from lifecycle.domain.facts import ACCOUNT, NODE


def stuck_already(reach: Reach) -> Iterator[RootCause]:
    for thing, count in samples(reach.world, [thing for thing in reach.things if thing.is_deleting]):
        for root in root_causes(reach.world, thing):
            if root.cause is not Cause.IN_PROGRESS:
                yield replace(root, holds=root.holds * count)


def paused_already(reach: Reach) -> Iterator[RootCause]:
    for thing in reach.cleaned:
        root = paused.of(reach.world, thing)
        if root and root.confidence is Confidence.HIGH:
            yield root


def refused_changes(reach: Reach) -> Iterator[RootCause]:
    for thing in reach.cleaned:
        for run in thing.state.runs:
            if thing.state.shows(run) and run.is_failure and phrases.tells_of_refusal(run.message):
                said = text.gist(run.message)
                yield RootCause(
                    Cause.CONTROLLER_ERROR,
                    thing.ref,
                    f"A change to {thing} has been refused, so its cleanup may aim at what was never made: {said}.",
                    Confidence.MEDIUM,
                    [thing.proof(text.gist(run.message, 500), run.seq)],
                    [
                        Remedy(
                            "Undo the change, and wait until it has reconciled.", kubectl.describe(reach.world, thing)
                        )
                    ],
                    f"{run.fingerprint} refused",
                )


def missing_inputs(reach: Reach) -> Iterator[RootCause]:
    """A Secret that was never seen is often one that the controller is to write, so that is left out."""
    for thing, count in samples(reach.world, reach.cleaned):
        for gone in relations.absent_references(reach.world, thing)[:1]:
            if missing_dependency.is_input(gone.kind) and (gone.was or gone.kind.is_custom or gone.kind.key == ACCOUNT):
                yield RootCause(
                    Cause.MISSING_DEPENDENCY,
                    gone.ref,
                    f"{thing} refers to {gone}, which does not exist. Its cleanup may need it.",
                    Confidence.LOW,
                    [thing.proof(f"{gone.path} names it")],
                    [missing_dependency.restoring(reach.world, gone)],
                    holds=count,
                )


def lost_inputs(reach: Reach) -> Iterator[RootCause]:
    """What a cleanup reads has no finalizer of its own, so it goes first."""
    world = reach.world
    inputs = [thing for thing in reach.things if missing_dependency.is_input(thing.kind) and not thing.state.finalizers]
    prepare(world, inputs)
    for needed in inputs:
        referrers = (other for other in relations.referrers(world, needed) if not relations.owns(other, needed))
        if users := [other for other in referrers if other.cleanups and other.kind.is_custom]:
            first = users[0]
            when = "before the cleanup of" if first in reach else "and may be needed for the later cleanup of"
            step = "If they are to go too, delete those that refer to it first, and wait until they are gone."
            yield RootCause(
                Cause.MISSING_DEPENDENCY,
                needed.ref,
                f"{needed} would go at once, {when} {first}, which refers to it.",
                Confidence.LOW,
                [first.proof(f"{first} {relations.tie(world, first, needed)}, and has finalizer {first.cleanups[0]}")],
                [Remedy(step, kubectl.delete(world, users))],
                holds=len(users),
            )


def used_from_outside(reach: Reach) -> Iterator[RootCause]:
    world = reach.world
    held = [thing for thing in reach.things if thing.state.finalizers and not thing.is_deleting]
    prepare(world, held)
    for thing in held:
        if users := [other for other in in_use.users(world, thing) if other not in reach and not other.is_deleting]:
            yield in_use.of(world, thing, users)
        elif thing.cleanups and (users := [other for other in dependents.users(world, thing) if other not in reach]):
            yield dependents.of(world, thing, Confidence.LOW, [], users)


def on_dead_nodes(reach: Reach) -> Iterator[RootCause]:
    world = reach.world
    for pod in reach.things:
        is_running = not pod.is_deleting and not pod.has_finished and world.existing(NODE, "", pod.node)
        if is_running and (root := node_unreachable.under(world, pod)):
            yield replace(root, remedies=[remedy for remedy in root.remedies if not remedy.last_resort])
