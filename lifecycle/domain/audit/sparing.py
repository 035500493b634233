"""Which writes can be forgotten. Controllers rewrite objects all day, and storage must follow change."""

from collections.abc import Container, Sequence

from lifecycle.domain.audit.writes import EDITS, Verb, Write


def needless(writes: Sequence[Write], considered: Container[int], before: float) -> list[Write]:
    """Of one object's writes. `considered` has the `id` of each that fits an entry."""
    found, seen, finalizers = [], set(), None
    for write in writes:
        if write.shown and write.shown.requested_at:
            break  # whatever follows may have removed a finalizer
        shown = write.shown.finalizers if write.shown else finalizers
        # An actor's first write says that it has had to do with the object.
        is_news = (write.actor, write.verb) not in seen or shown != finalizers or id(write) in considered
        if write.verb in (*EDITS, Verb.STATUS) and write.at < before and not is_news:
            found.append(write)
        seen.add((write.actor, write.verb))
        finalizers = shown
    return found
