"""It waits for objects that nobody is deleting."""

from functools import partial

from lifecycle.domain import text
from lifecycle.domain.causes import webhook_unavailable
from lifecycle.domain.causes.blockers import blocked_by
from lifecycle.domain.diagnosis import kubectl, relations, sayings
from lifecycle.domain.diagnosis.inquiry import Blame, Inquiry, Lead
from lifecycle.domain.diagnosis.phrasing import agree, census
from lifecycle.domain.diagnosis.verdicts import Cause, Confidence, Proof, Remedy, RootCause
from lifecycle.domain.diagnosis.world import Thing, World

_COLLECTING = 5.0  # the garbage collector has asked every dependent to go by then
_CITED = 10


def in_foreground(inquiry: Inquiry) -> list[Lead]:
    world, thing = inquiry.world, inquiry.thing
    if "orphan" in thing.state.finalizers:  # each dependent must be rewritten without its owner
        one_of_each = {other.kind: other for other in relations.owned(world, thing)}.values()
        roots = [root for other in one_of_each for root in webhook_unavailable.rejecting(world, other, "UPDATE")]
        return [Blame(root, "rejected_by") for root in roots]
    if "foregroundDeletion" not in thing.state.finalizers:
        return []
    blocking = [
        other
        for other in relations.owned(world, thing)
        if any(owner.uid == thing.uid and owner.block_owner_deletion for owner in other.state.owners)
        and (other.is_deleting or inquiry.waited > _COLLECTING)
    ]
    return _leads(inquiry, blocking, Confidence.HIGH, inquiry.background(["foregroundDeletion"]))


def in_error(inquiry: Inquiry) -> list[Lead]:
    for run, said in inquiry.said:
        if sayings.is_blocked(said) or not run.is_failure:
            evidence = [inquiry.cite(run), *inquiry.background()]
            if named := _named(inquiry.world, inquiry.thing, said):
                return _leads(inquiry, named, Confidence.HIGH, evidence)
            # It says that something is in the way, but not what.
            tied = _tied(inquiry.world, inquiry.thing)
            told = [other for other in tied if _is_spoken_of(inquiry.world, inquiry.thing, other, sayings.words(said))]
            if not run.terminal and (told or (tied and sayings.blames_dependents(said))):
                return _leads(inquiry, told or tied, Confidence.MEDIUM, evidence)
    return []


def by_reference(inquiry: Inquiry) -> list[Lead]:
    if not inquiry.finalizers:
        return []
    for proof, said in inquiry.remarks:
        if sayings.is_blocked(said) and (named := _named(inquiry.world, inquiry.thing, said)):
            is_of_now = inquiry.was_noticed or inquiry.notes
            return _leads(
                inquiry, named, Confidence.HIGH if is_of_now else Confidence.MEDIUM, [proof, *inquiry.background()]
            )
    tied = _tied(inquiry.world, inquiry.thing)
    return _leads(inquiry, tied, Confidence.MEDIUM, inquiry.background())


def users(world: World, thing: Thing) -> list[Thing]:
    """Custom objects that refer to it, unless that is only a link between a parent and its own parts."""
    return [
        other
        for other in relations.referrers(world, thing)
        if other.kind.is_custom
        and not (relations.owns(other, thing) or relations.reference_to(world, thing, other))
        and (other.is_deleting or not relations.owns(thing, other))
    ]


def of(world: World, thing: Thing, confidence: Confidence, evidence: list[Proof], staying: list[Thing]) -> RootCause:
    ties = [other.proof(f"{other} {relations.tie(world, other, thing)}") for other in staying[:_CITED]]
    them = agree(staying, "it", "them")
    waits = {Confidence.HIGH: "waits", Confidence.MEDIUM: "probably waits", Confidence.LOW: "may have to wait"}[
        confidence
    ]
    some = f" This names the first {kubectl.MOST_NAMED}." if len(staying) > kubectl.MOST_NAMED else ""
    step = f"If {census(staying)} should go too, delete {them}; otherwise point {them} elsewhere.{some}"
    return RootCause(
        Cause.DEPENDENTS,
        staying[0].ref,
        f"{thing} {waits} for {census(staying)}{_among(staying)}, which nobody is deleting.",
        confidence,
        [*evidence, *ties],
        [Remedy(step, kubectl.delete(world, staying))],
    )


def _leads(inquiry: Inquiry, things: list[Thing], confidence: Confidence, evidence: list[Proof]) -> list[Lead]:
    root_of = partial(of, inquiry.world, inquiry.thing, confidence, evidence)
    return blocked_by(inquiry.world, things, confidence, "waits_for", root_of)


def _tied(world: World, thing: Thing) -> list[Thing]:
    parts = [other for other in relations.owned(world, thing) if other.is_deleting]
    return list({other.id: other for other in (*users(world, thing), *parts)}.values())


def _named(world: World, thing: Thing, said: str) -> list[Thing]:
    """A name alone could be any word, so the object must also be tied to this one, or its kind be spoken of."""
    words = sayings.words(said)
    paths = [word.split("/")[-2:] for word in words if "/" in word]
    names = {*words, *(name for _, name in paths)}
    found = []
    for other in world.named(names, {thing.namespace, "", *(place for place, _ in paths)}) + _tied_anywhere(
        world, thing
    ):
        if not other.exists or other.id == thing.id or other.name not in names or other.kind.is_namespace:
            continue
        is_tied = relations.owns(thing, other) or relations.reference_to(world, other, thing)
        is_own_name = other.name in (thing.name, thing.namespace)  # an error names its own object too
        is_needed = (
            relations.owns(other, thing) or relations.reference_to(world, thing, other) or other.kind.name == "Node"
        )
        is_spoken_of = _is_spoken_of(world, thing, other, words) and not (is_own_name and other.kind == thing.kind)
        is_listed = relations.are_kin(thing.kind, other.kind) and not other.name.isalpha() and not is_own_name
        # A cloud's `service` or `role` is no Kubernetes object, whatever it is called.
        is_plain = other.kind.is_custom or not sayings.is_from_outside(said)
        if is_needed and not (other.is_deleting and is_spoken_of):
            continue
        if (is_tied and not is_own_name) or is_listed or (is_spoken_of and is_plain and (is_tied or not is_own_name)):
            found.append(other)
    return list({other.id: other for other in found}.values())


def _tied_anywhere(world: World, thing: Thing) -> list[Thing]:
    """A cluster-scoped object's dependents can be in any namespace."""
    return [] if thing.namespace else [*relations.referrers(world, thing), *relations.owned(world, thing)]


def _is_spoken_of(world: World, thing: Thing, other: Thing, words: list[str]) -> bool:
    parts = {part for word in words for part in word.replace("/", ".").split(".")[:2] if part.isalnum()}
    return any(other.kind in relations.kinds_meant(world, part, thing.kind) for part in parts) or any(
        part.lower().removesuffix("s") in other.kind.short_names for part in parts if len(part) > 2
    )


def _among(things: list[Thing]) -> str:
    return f" ({text.enumeration([thing.name for thing in things])})" if len(things) > 1 else ""
