"""Numbers and times the entries of one observation."""

from lifecycle.domain.entries import Change, Entry, TimeSource

# Kubernetes cuts its times to whole seconds. A receipt time this close to one is the same moment, told more finely.
AGREEMENT = 2.0


class Journal:
    __slots__ = ("entries", "inferred", "late", "now", "seq")

    def __init__(self, seq: int, now: float, *, late: bool, inferred: bool) -> None:
        self.entries: list[Entry] = []
        self.seq = seq
        self.now = now
        self.late = late
        self.inferred = inferred

    def add(self, change: Change, stated: float | None = None) -> Entry:
        """`stated` is the time that the object itself gives for the change, where it can be believed."""
        self.seq += 1
        if stated is None or stated > self.now or (not self.late and self.now - stated <= AGREEMENT):
            at, source = self.now, TimeSource.RECEIPT
        else:
            at, source = stated, TimeSource.OBJECT
        entry = Entry(self.seq, change, at, source, self.now, self.inferred, self.late)
        self.entries.append(entry)
        return entry

    def add_fact(self, change: Change) -> Entry:
        """Something about the watching itself, which is never an inference."""
        self.seq += 1
        entry = Entry(self.seq, change, self.now, TimeSource.RECEIPT, self.now, False, self.late)
        self.entries.append(entry)
        return entry
