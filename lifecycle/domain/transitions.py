"""Compares an observation with what was known, and says what happened in between."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from lifecycle.domain import entries, text
from lifecycle.domain.entries import Entry
from lifecycle.domain.journal import Journal
from lifecycle.domain.kinds import Kind
from lifecycle.domain.managers import Managers
from lifecycle.domain.observations import Observation, Sighting
from lifecycle.domain.references import Reference, references_in
from lifecycle.domain.snapshots import Snapshot, is_at_most, loose
from lifecycle.domain.specs import SpecHasher, SpecHashes, changed_names, leaves_of
from lifecycle.domain.state import Deletion, Finalizer, Signal, State, listed
from lifecycle.domain.status import Reading, observed_generation, read_status
from lifecycle.domain.times import format_time, parse_time

MAX_PATHS = 25
_LEASE = ("coordination.k8s.io", "Lease")  # its spec is a heartbeat
_UNSEEN = State()
_NO_SPEC = Snapshot().spec


class Step(msgspec.Struct, frozen=True, gc=False):
    state: State
    entries: list[Entry]
    spec: SpecHashes | None = None  # set when the stored hashes must be replaced


class Comparer:
    """Advances the objects of one kind. `complete_at` is until when the kind was last known in full, if ever."""

    def __init__(self, kind: Kind, hasher: SpecHasher, complete_at: float | None) -> None:
        self.kind = kind
        self.hasher = hasher
        self.complete_at = complete_at

    def spec_digest(self, snapshot: Snapshot) -> bytes:
        return b"" if self.kind.key == _LEASE or snapshot.spec == _NO_SPEC else self.hasher.digest(snapshot.spec)

    def advance(self, old: State | None, seen: Observation, old_spec: Callable[[], SpecHashes | None]) -> Step | None:
        """None when the observation is no news."""
        if old is not None and _is_known(old, seen):
            return None
        return _Transition(self, old, seen).step(old_spec)

    def vanish(self, old: State, now: float, *, gap: bool) -> Step:
        """The object is missing from a complete list, so it must have been deleted."""
        journal = Journal(old.seq, now, late=True, inferred=True)
        if gap:
            journal.add_fact(self.gap_after(old.seen_at))
        return Step(_end(old, journal), journal.entries)

    def gap_after(self, seen_at: float) -> entries.Gap:
        return entries.Gap(format_time(max(seen_at, self.complete_at or 0.0)))


def _is_known(old: State, seen: Observation) -> bool:
    version = seen.snapshot.metadata.resource_version
    if seen.sighting in (Sighting.LISTED, Sighting.POLLED):
        # A list is the truth even when it is older, as after a restore of etcd.
        return version == old.version != "" and old.deleted_at is None
    if seen.sighting is Sighting.DELETED:
        return old.deleted_at is not None
    return is_at_most(version, old.version)


def _end(state: State, journal: Journal) -> State:
    deletion = state.deletion
    if deletion is None:
        request = journal.add(entries.DeletionRequested())
        deletion = Deletion(request.at, request.at, request.seq)
    # The write that removes the last finalizer is never stored: DELETED arrives still listing it.
    for name, finalizer in state.finalizers.items():
        journal.add(entries.FinalizerRemoved(name, finalizer.manager))
    end = journal.add(entries.Deleted())
    return replace(state, seq=end.seq, seen_at=journal.now, deletion=deletion, deleted_at=end.at, finalizers={})


class _Transition:
    __slots__ = ("_managers", "comparer", "is_new", "journal", "meta", "old", "seen")

    def __init__(self, comparer: Comparer, old: State | None, seen: Observation) -> None:
        self.comparer = comparer
        self.seen = seen
        self.meta = seen.snapshot.metadata
        self._managers: Managers | None = None
        # An object can return from the dead: etcd was restored, or its CRD was forced away and installed again.
        self.is_new = old is None or old.deleted_at is not None
        self.old = _UNSEEN if old is None or self.is_new else old
        unwatched = seen.sighting in (Sighting.LISTED, Sighting.POLLED)
        missed_creation = old is None and comparer.complete_at is not None
        # In another API version, what looks like a change may be only another way of writing the same.
        converted = self.old.api_version not in ("", comparer.kind.version)
        self.journal = Journal(
            old.seq if old else 0,
            seen.at,
            late=seen.late or unwatched,
            inferred=converted or (unwatched and (missed_creation or not self.is_new)),
        )

    @property
    def managers(self) -> Managers:
        if self._managers is None:
            self._managers = Managers(self.seen.snapshot)
        return self._managers

    def step(self, old_spec: Callable[[], SpecHashes | None]) -> Step:
        old, meta, journal, snapshot = self.old, self.meta, self.journal, self.seen.snapshot
        first_seq = journal.seq
        created_at = old.created_at or parse_time(meta.creation_timestamp)
        read_conditions, read_phases = read_status(snapshot.status)
        if self.is_new:
            conditions, phases = self._appear(created_at, read_conditions, read_phases)
        else:
            conditions, phases = old.conditions, old.phases
            if self.seen.sighting is Sighting.LISTED:
                journal.add_fact(self.comparer.gap_after(old.seen_at))

        digest = self.comparer.spec_digest(snapshot)
        spec, references = self._spec(old_spec) if digest != old.spec_digest else (None, old.references)
        finalizers = self._add_finalizers(self._finalizer_names())

        if old.deletion is None and meta.deletion_timestamp and not self.is_new:
            conditions = self._conditions_before_deletion(read_conditions)
        deletion = self._deletion()
        if not self.is_new:
            conditions = self._conditions(conditions, read_conditions)
            phases = self._phases(read_phases)
        for name, finalizer in old.finalizers.items():
            if name not in finalizers:
                journal.add(entries.FinalizerRemoved(name, finalizer.manager))

        observed = observed_generation(snapshot.status)
        lags = observed is not None and observed < meta.generation
        state = State(
            seq=journal.seq,
            version=meta.resource_version,
            api_version=self.comparer.kind.version,
            seen_at=journal.now,
            created_at=created_at,
            deletion=deletion,
            conditions=conditions,
            phases=phases,
            finalizers=finalizers,
            labels=meta.labels or {},
            owners=meta.owner_references,
            references=references,
            spec_digest=digest,
            generation=meta.generation,
            observed_generation=observed,
            lagging_since=(old.lagging_since or journal.now) if lags else None,
            quiet_writes=old.quiet_writes + (journal.seq == first_seq and self.seen.sighting is Sighting.MODIFIED),
        )
        if self.seen.sighting is Sighting.DELETED:
            state = _end(state, journal)
        return Step(state, journal.entries, spec)

    def _appear(
        self, created_at: float | None, read_conditions: dict[str, Reading], read_phases: dict[str, Reading]
    ) -> tuple[dict[str, Signal], dict[str, Signal]]:
        """What is true at first sight is one entry, not a transition each."""
        journal = self.journal
        conditions = {name: _signal(reading, journal.seq + 1) for name, reading in read_conditions.items()}
        phases = {path: _signal(reading, journal.seq + 1) for path, reading in read_phases.items()}
        found = listed(conditions), {path: signal.value for path, signal in phases.items()}
        if self.seen.sighting is Sighting.ADDED or journal.inferred:
            journal.add(entries.Created(*found), created_at)
        else:
            journal.add(entries.FirstSeen(*found))
        if journal.inferred and self.seen.sighting is Sighting.LISTED:
            journal.add_fact(self.comparer.gap_after(created_at or 0.0))
        return conditions, phases

    def _spec(self, old_spec: Callable[[], SpecHashes | None]) -> tuple[SpecHashes, tuple[Reference, ...]]:
        kind = self.comparer.kind
        spec = loose(self.seen.snapshot.spec)
        if kind.is_namespace and isinstance(spec, dict):
            spec = {key: value for key, value in spec.items() if key != "finalizers"}
        hashes = self.comparer.hasher.hashes(spec, kind.version)
        # With the same generation nobody wrote the spec: the server has started to fill in a default.
        if not self.is_new and not 0 < self.meta.generation == self.old.generation:
            self._spec_change(spec, old_spec() or replace(hashes, leaves={}), hashes)
        return hashes, references_in(spec)

    def _spec_change(self, spec: Any, old: SpecHashes, new: SpecHashes) -> None:
        if old.basis != new.basis:  # only the generation can tell, and a deletion request raises it too
            requested = bool(self.meta.deletion_timestamp) and self.old.deletion is None
            if self.meta.generation > self.old.generation + requested:
                self.journal.add(entries.SpecChanged(["spec"], None))
        elif names := changed_names(old, new):
            shown = names[:MAX_PATHS]
            manager = self.managers.of_spec(spec, (path for name, path, _ in leaves_of(spec) if name in shown))
            self.journal.add(entries.SpecChanged(list(map(text.word, shown)), manager, len(names) - len(shown)))

    def _finalizer_names(self) -> tuple[str, ...]:
        if not self.comparer.kind.is_namespace:
            return self.meta.finalizers
        spec: Any = loose(self.seen.snapshot.spec)
        in_spec = spec.get("finalizers") if isinstance(spec, dict) else None
        return (*self.meta.finalizers, *(filter(None, map(text.word, in_spec)) if isinstance(in_spec, list) else ()))

    def _add_finalizers(self, names: tuple[str, ...]) -> dict[str, Finalizer]:
        finalizers: dict[str, Finalizer] = {}
        for name in map(text.word, names):
            finalizer = finalizers.get(name) or self.old.finalizers.get(name)
            if finalizer is None:
                manager = self.managers.of_finalizer(name)
                finalizer = Finalizer(manager, self.journal.add(entries.FinalizerAdded(name, manager)).seq)
            finalizers[name] = finalizer
        return finalizers

    def _requested_at(self) -> float:
        deadline = parse_time(self.meta.deletion_timestamp) or self.journal.now
        return max(deadline - min(max(self.meta.deletion_grace_period_seconds or 0, 0), deadline), 1.0)

    def _deletion(self) -> Deletion | None:
        if not self.meta.deletion_timestamp:
            return None
        deadline = parse_time(self.meta.deletion_timestamp) or self.journal.now
        if self.old.deletion is not None:  # a second request can shorten the grace period
            return replace(self.old.deletion, deadline=deadline)
        requested_at = self._requested_at()
        request = self.journal.add(entries.DeletionRequested(round(deadline - requested_at)), requested_at)
        return Deletion(request.at, deadline, request.seq)

    def _conditions_before_deletion(self, readings: dict[str, Reading]) -> dict[str, Signal]:
        """When one observation shows both, a change counts as following the request only if it says so itself."""
        requested_at = self._requested_at()
        old = self.old.conditions
        earlier = {name: Reading(signal.value, signal.reason, signal.message) for name, signal in old.items()}
        earlier |= {name: read for name, read in readings.items() if (parse_time(read.since) or 0.0) < requested_at}
        return self._conditions(old, earlier)

    def _conditions(self, old: dict[str, Signal], readings: dict[str, Reading]) -> dict[str, Signal]:
        conditions = {}
        for name, reading in readings.items():
            was = old.get(name)
            if was and (was.value, was.reason, was.message) == (
                reading.value,
                reading.reason or "",
                reading.message or "",
            ):
                conditions[name] = was
                continue
            turned = was is None or was.value != reading.value
            now = _signal(reading, self.journal.seq + 1 if was is None or turned else was.seq)
            if was is None or turned or was.reason != now.reason:
                change = entries.ConditionChanged(name, was.value if was else None, now.value, now.reason, now.message)
                self.journal.add(change, self._stated(reading) if turned else None)
            conditions[name] = now
        for name, was in old.items():
            if name not in readings:
                self.journal.add(entries.ConditionChanged(name, was.value, None, "", ""))
        return conditions

    def _stated(self, reading: Reading) -> float | None:
        """Controllers forget to move lastTransitionTime, so it is used only when there is nothing better."""
        if not self.journal.late:
            return None
        stated = parse_time(reading.since)
        earliest = max(self.old.created_at or 0.0, (self.comparer.complete_at or self.old.seen_at) - 1)
        return stated if stated is not None and stated >= earliest else None

    def _phases(self, readings: dict[str, Reading]) -> dict[str, Signal]:
        phases = {}
        for path, reading in readings.items():
            was = self.old.phases.get(path)
            if was is not None and was.value == reading.value:
                phases[path] = was if was.message == (reading.message or "") else _signal(reading, was.seq)
            else:
                now = phases[path] = _signal(reading, self.journal.seq + 1)
                self.journal.add(entries.StatusChanged(path, was.value if was else None, now.value, now.message))
        for path, was in self.old.phases.items():
            if path not in readings:
                self.journal.add(entries.StatusChanged(path, was.value, None, ""))
        return phases


def _signal(reading: Reading, seq: int) -> Signal:
    # Some controllers put whole sentences, credentials and all, in `reason`.
    return Signal(reading.value, text.word(text.message(reading.reason)), text.message(reading.message), seq)
