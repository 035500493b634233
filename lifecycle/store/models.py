"""The tables. Times are Unix seconds, and JSON is kept as text so that the hot path can write it as it is."""

import time
from functools import cached_property

import msgspec
from django.db import models

from lifecycle.domain import entries, kinds, reports
from lifecycle.domain.actors import Attribution
from lifecycle.domain.diagnosis.verdicts import RootCause
from lifecycle.domain.routes import Match
from lifecycle.domain.rules.base import Evidence
from lifecycle.domain.state import State

_decode_state = msgspec.json.Decoder(State).decode
_decode_attribution = msgspec.json.Decoder(Attribution).decode
_decode_report = msgspec.json.Decoder(reports.Report).decode


def _where_set(name: str, *fields: str) -> models.Index:
    return models.Index(fields=fields, name=name, condition=models.Q((f"{fields[0]}__isnull", False)))


class Cluster(models.Model):
    name = models.TextField(unique=True)
    context = models.TextField(default="")
    kubeconfig = models.TextField(db_default="", help_text="For suggested commands, where kubectl would not find it.")
    system_uid = models.TextField(default="")
    authority = models.TextField(default="")
    first_contact_at = models.FloatField(null=True)
    archived_from = models.TextField(default="", help_text="The name it had before another cluster took it.")
    captured_until = models.FloatField(null=True, help_text="For an imported cluster: the rules' present.")
    logged_until = models.FloatField(null=True, help_text="The end of its newest imported log.")
    stated_end = models.FloatField(null=True, help_text="When the user says that the files were saved.")
    audited_from = models.FloatField(null=True, help_text="The oldest event of its audit log.")
    audited_until = models.FloatField(null=True)
    kept_from = models.FloatField(null=True, help_text="When it was last imported into, or was archived.")
    trimmed_until = models.FloatField(null=True, help_text="The end of the newest deletion that retention removed.")
    predates_limits = models.BooleanField(null=True, help_text="It was recorded by a Limbo that had no retention.")


class Lease(models.Model):
    """The right to watch one shard of a cluster, and what its holder last reported."""

    class Link(models.TextChoices):
        CONNECTING = "connecting"
        CONNECTED = "connected"
        UNREACHABLE = "unreachable"

    cluster_name = models.TextField()
    shard = models.IntegerField()
    shards = models.IntegerField()
    holder = models.TextField(default="")
    epoch = models.BigIntegerField(default=0)
    expires_at = models.FloatField(default=0, help_text="By the database's clock.")
    link = models.TextField(choices=Link, default=Link.CONNECTING)
    error = models.TextField(default="")
    heard_at = models.FloatField(null=True, help_text="The last answer from the cluster, by the cluster's clock.")
    clock_offset = models.FloatField(default=0, help_text="How far the cluster's clock is ahead of ours.")
    unavailable_apis = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster_name", "shard"], name="lease_shard")]


class Pulse(models.Model):
    """Counts a writer's visible changes. One row a writer, so that writers do not wait for each other."""

    writer = models.TextField(primary_key=True)
    count = models.BigIntegerField(default=0)


class Process(models.Model):
    """A worker or a beat of a team."""

    name = models.TextField(primary_key=True)
    role = models.TextField()
    host = models.TextField()
    watches = models.BooleanField()
    trouble = models.TextField()
    expires_at = models.FloatField(help_text="By the database's clock.")


class Counter(models.Model):
    pk = models.CompositePrimaryKey("name", "labels")
    name = models.TextField()
    labels = models.TextField()
    value = models.FloatField()


class Kind(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="kinds", db_index=False)
    group = models.TextField(db_column="api_group")
    name = models.TextField()
    version = models.TextField()
    plural = models.TextField()
    namespaced = models.BooleanField()
    short_names = models.TextField(default="")
    served = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "group", "name"], name="kind_identity")]

    @property
    def described(self) -> kinds.Kind:
        short_names = tuple(self.short_names.split())
        return kinds.Kind(self.group, self.name, self.version, self.plural, self.namespaced, short_names)


class Feed(models.Model):
    """The cursor and health of one scope."""

    kind = models.ForeignKey(Kind, models.CASCADE, related_name="feeds", db_index=False)
    namespace = models.TextField()
    lease = models.ForeignKey(Lease, models.SET_NULL, null=True, related_name="feeds")
    cursor = models.TextField(default="")
    complete_at = models.FloatField(null=True, help_text="Everything before this is recorded, or inside a gap.")
    state = models.TextField(default="syncing")
    error = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "namespace"], name="feed_scope")]


class Gap(models.Model):
    kind = models.ForeignKey(Kind, models.CASCADE, related_name="gaps")
    namespace = models.TextField()
    started_at = models.FloatField()
    ended_at = models.FloatField()
    reason = models.TextField()


class Untraced(models.IntegerChoices):
    LINEAGE = 1  # what took it along may have changed
    WHOLLY = 2  # its own deletion has


class Resource(models.Model):
    """`snapshot` is the state. The columns after it repeat the parts of it that are searched."""

    kind = models.ForeignKey(Kind, models.CASCADE, related_name="resources", db_index=False)
    uid = models.TextField(null=True)  # noqa: DJ001 (a resource known only from a log has none, and is not unique)
    namespace = models.TextField()
    name = models.TextField()
    due_at = models.FloatField(null=True, help_text="When the rules must look again without any news.")
    snapshot = models.TextField()
    stage = models.TextField()
    deletion_requested_at = models.FloatField(null=True)
    deleted_at = models.FloatField(null=True)
    terms = models.TextField(help_text="Labels and finalizers, a line each: see `terms.py`.")
    kept_from = models.FloatField(null=True, help_text="When an audit log first told of it.")
    # Of its deletion, as `analysis/tracing.py` finds them:
    untraced = models.SmallIntegerField(null=True, choices=Untraced)
    parent_id = models.BigIntegerField(null=True, help_text="The resource whose deletion took it along.")
    root_id = models.BigIntegerField(null=True, help_text="The one at which that began.")
    actor = models.TextField(null=True)  # noqa: DJ001 (null keeps it out of the index)
    acting_as = models.TextField(null=True)  # noqa: DJ001
    actor_inferred = models.BooleanField(null=True)
    forced = models.BooleanField(null=True)
    routine = models.BooleanField(null=True, help_text="Null until it has been traced.")

    # Set by `search.all_resources`.
    stuck: bool
    current: bool
    known_until: float | None  # set by `sweep.with_known_until`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["uid", "kind"], name="resource_identity")]
        indexes = [
            models.Index(fields=["name", "namespace", "kind"], name="resource_place"),
            models.Index(fields=["namespace", "id"], name="resource_namespace"),
            models.Index(fields=["stage", "kind"], name="resource_stage"),
            models.Index(fields=["kind", "id"], name="resource_kind"),
            models.Index(fields=["due_at"], name="resource_due", condition=models.Q(due_at__isnull=False)),
            _where_set("resource_untraced", "untraced", "id"),
            _where_set("resource_deletion", "deletion_requested_at", "id"),
            models.Index(
                fields=["deletion_requested_at", "id", "root_id", "routine"],
                name="resource_unusual",
                condition=models.Q(deletion_requested_at__isnull=False) & ~models.Q(routine=True),
            ),
            _where_set("resource_root", "root_id"),
            _where_set("resource_parent", "parent_id"),
            _where_set("resource_actor", "actor", "deletion_requested_at"),
            _where_set("resource_acting_as", "acting_as"),
            models.Index(fields=["deletion_requested_at"], name="resource_forced", condition=models.Q(forced=True)),
        ]

    @cached_property
    def state(self) -> State:
        return _decode_state(self.snapshot)


# A log does not say that an object is still there.
class Stock(models.Model):
    """See `stock.py`."""

    pk = models.CompositePrimaryKey("kind", "key")
    kind = models.ForeignKey(Kind, models.CASCADE, related_name="+", db_index=False)
    key = models.BigIntegerField(help_text="A hash of the finalizers.")
    finalizers = models.TextField()
    count = models.BigIntegerField()


class Spec(models.Model):
    """Kept apart from the resource because it is large and seldom read."""

    resource = models.OneToOneField(Resource, models.CASCADE, primary_key=True, related_name="+")
    hashes = models.BinaryField()


class Link(models.Model):
    """Finds a resource from the other end: see `domain/links.py`."""

    pk = models.CompositePrimaryKey("resource", "key")
    resource = models.ForeignKey(Resource, models.CASCADE, related_name="links", db_index=False)
    key = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["key"], name="link_key")]


class Hold(models.Model):
    """How long a finalizer held a resource after its deletion was requested: see `domain/habits.py`."""

    resource = models.ForeignKey(Resource, models.CASCADE, related_name="holds", db_index=False)
    kind = models.ForeignKey(Kind, models.CASCADE, related_name="holds", db_index=False)
    finalizer = models.TextField()
    seconds = models.FloatField()
    ended_at = models.FloatField()
    course = models.TextField()
    is_counted = models.BooleanField(null=True, help_text="In the metrics.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["resource", "finalizer"], name="hold_identity")]
        indexes = [
            models.Index(fields=["kind", "finalizer", "ended_at"], name="hold_latest"),
            models.Index(fields=["id"], name="hold_uncounted", condition=models.Q(is_counted=None)),
        ]


class Entry(models.Model):
    resource = models.ForeignKey(Resource, models.CASCADE, related_name="entries", db_index=False)
    seq = models.IntegerField()
    type = models.TextField()
    at = models.FloatField()
    at_source = models.TextField()
    observed_at = models.FloatField()
    inferred = models.BooleanField()
    late = models.BooleanField()
    data = models.TextField()
    audit = models.TextField(null=True)  # noqa: DJ001 (null costs the hot path nothing)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["resource", "seq"], name="entry_order")]

    @cached_property
    def described(self) -> entries.Entry:
        times = self.at, self.at_source, self.observed_at
        return read_entry(self.seq, self.type, *times, self.inferred, self.late, self.data, self.audit)


def read_entry(
    seq: int,
    type: str,
    at: float,
    source: str,
    seen_at: float,
    inferred: bool,
    late: bool,
    data: str,
    audit: str | None,
) -> entries.Entry:
    change = msgspec.json.decode(data, type=entries.CHANGES[type])
    attribution = _decode_attribution(audit) if audit else None
    return entries.Entry(seq, change, at, entries.TimeSource(source), seen_at, bool(inferred), bool(late), attribution)


class AuditWrite(models.Model):
    """A request from an audit log. It is kept when it has been joined, as a later one may change what it means."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="audit_writes", db_index=False)
    key = models.BigIntegerField()
    group = models.TextField(db_column="api_group")
    plural = models.TextField()
    namespace = models.TextField()
    name = models.TextField()
    at = models.FloatField()
    data = models.TextField()
    due_at = models.FloatField(null=True, help_text="When to join it, by this machine's clock.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "key"], name="audit_write_identity")]
        indexes = [
            models.Index(fields=["name", "namespace", "plural"], name="audit_write_name"),
            models.Index(fields=["namespace", "plural"], name="audit_write_namespace"),
            _where_set("audit_write_due", "due_at"),
        ]


class Event(models.Model):
    """A Kubernetes Event, kept after the cluster forgets it. It may arrive before the object that it is about."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="events", db_index=False)
    uid = models.TextField()
    about_uid = models.TextField()
    about_kind = models.TextField()
    about_namespace = models.TextField()
    about_name = models.TextField()
    warning = models.BooleanField()
    reason = models.TextField()
    message = models.TextField()
    reporter = models.TextField()
    count = models.IntegerField()
    first_at = models.FloatField()
    last_at = models.FloatField()
    told = models.IntegerField(default=0, help_text="How many of its occurrences have been made reports.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "uid"], name="event_identity")]
        indexes = [models.Index(fields=["about_uid"], name="event_subject")]


class Report(models.Model):
    """Waits here until it is matched to a resource. One with a `key` stays, so that its file can be read again."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="reports", db_index=False)
    name = models.TextField()
    data = models.TextField()
    at = models.FloatField(null=True, help_text="Its last occurrence, unless its line left part of the time out.")
    is_error = models.BooleanField()
    key = models.BigIntegerField(null=True)
    due_at = models.FloatField(null=True, help_text="When to try to match it, by this machine's clock.")
    resource = models.ForeignKey(Resource, models.CASCADE, null=True, related_name="reports")
    miss = models.TextField(default="", help_text="Why it matched nothing.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "key"], name="report_identity")]
        indexes = [
            models.Index(fields=["name"], name="report_name"),
            models.Index(fields=["due_at"], name="report_due", condition=models.Q(due_at__isnull=False)),
        ]

    @cached_property
    def described(self) -> reports.Report:
        return _decode_report(self.data)


class Capture(models.Model):
    """One saved version of an object, without its payload. Imported timelines are built from these."""

    kind = models.ForeignKey(Kind, models.CASCADE, related_name="captures", db_index=False)
    name = models.TextField()
    key = models.BigIntegerField()
    at = models.FloatField(null=True, help_text="It was saved at this time or later.")
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "key"], name="capture_identity")]
        indexes = [models.Index(fields=["name"], name="capture_name")]


class LogStream(models.Model):
    """The log of one container of a controller, and how far it has been read."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="log_streams", db_index=False)
    namespace = models.TextField()
    pod = models.TextField()
    container = models.TextField()
    pod_uid = models.TextField()
    why = models.TextField()
    state = models.TextField()
    error = models.TextField(default="")
    position = models.TextField(default="", help_text="See `domain/logs/positions.py`.")
    lines = models.BigIntegerField(default=0)
    errors = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "pod_uid", "container"], name="log_stream_identity")]


class Anomaly(models.Model):
    resource = models.ForeignKey(Resource, models.CASCADE, related_name="anomalies", db_index=False)
    rule = models.TextField()
    episode = models.IntegerField()
    severity = models.TextField()
    summary = models.TextField()
    evidence = models.JSONField()
    incident = models.TextField(default="", help_text="Anomalies with the same key are one incident.")
    opened_at = models.FloatField()
    resolved_at = models.FloatField(null=True)
    acknowledged_at = models.FloatField(null=True)
    is_news = models.BooleanField(
        db_default=True, help_text="It has opened or changed incident, and is not routed yet."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["resource", "rule", "episode"], name="anomaly_identity")]
        indexes = [
            models.Index(fields=["incident"], name="anomaly_incident"),
            models.Index(fields=["rule", "id"], name="anomaly_rule"),
            _where_set("anomaly_resolved", "resolved_at"),
            models.Index(fields=["id"], name="anomaly_news", condition=models.Q(is_news=True)),
            models.Index(fields=["rule", "resource"], name="anomaly_open", condition=models.Q(resolved_at=None)),
        ]

    @property
    def cited(self) -> list[Evidence]:
        return msgspec.convert(self.evidence, list[Evidence])


class Incident(models.Model):
    """The latest diagnosis of the anomalies that have its key. It is open for as long as one of them is."""

    key = models.TextField(primary_key=True)
    grouping = models.TextField(help_text="What its root cause has in common with others that are the same.")
    cause = models.TextField()
    data = models.TextField()
    # Once a cause is mended, its objects wait a moment for nothing. What is remembered of them is the cause.
    named_cause = models.TextField(default="")
    named_data = models.TextField(default="")

    def described(self, *, is_open: bool) -> RootCause:
        return msgspec.json.decode(self.data if is_open else self.named_data or self.data, type=RootCause)


class Outlet(models.Model):
    """A receiver of the running configuration, without its address or keys."""

    name = models.TextField(primary_key=True)
    type = models.TextField()
    routes = models.JSONField()
    base_url = models.TextField()
    busy_until = models.FloatField(default=0, help_text="A worker is sending to it.")
    refreshed_at = models.FloatField(default=0)


class Alert(models.Model):
    """What one receiver is told of once, and once more when it is over."""

    class Sort(models.TextChoices):
        ANOMALIES = "anomalies"
        BLINDNESS = "blindness"
        SUMMARY = "summary"

    receiver = models.TextField()
    key = models.TextField()
    route = models.IntegerField(help_text="Its position in the configuration.")
    sort = models.TextField(choices=Sort, default=Sort.ANOMALIES)
    cluster = models.TextField(default="")
    is_old = models.BooleanField(default=False, help_text="It was wrong before anybody could be told.")
    summed_up_in = models.ForeignKey("self", models.CASCADE, null=True, related_name="folded")
    summary = models.TextField(default="")
    labels = models.JSONField(default=dict)
    opened_at = models.FloatField()
    due_at = models.FloatField(null=True, help_text="When it fires, or reminds.")
    fired_at = models.FloatField(null=True)
    quiet_since = models.FloatField(null=True)
    resolved_at = models.FloatField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["receiver", "key"], name="alert_open", condition=models.Q(resolved_at=None))
        ]
        indexes = [models.Index(fields=["receiver", "fired_at"], name="alert_fired")]


class Member(models.Model):
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="members", db_index=False)
    anomaly = models.ForeignKey(Anomaly, models.CASCADE, related_name="memberships")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["alert", "anomaly"], name="member_identity")]


class Delivery(models.Model):
    """One message for one receiver. Its times are by this machine's clock."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"

    class Purpose(models.TextChoices):
        FIRING = "firing"
        REMINDER = "reminder"
        RESOLVED = "resolved"
        TEST = "test"

    public_id = models.TextField(unique=True)
    receiver = models.TextField()
    alert = models.ForeignKey(Alert, models.SET_NULL, null=True, related_name="deliveries")
    key = models.TextField()
    purpose = models.TextField(choices=Purpose)
    summary = models.TextField()
    data = models.TextField(help_text="See `alerts/messages.py`.")
    state = models.TextField(choices=State, default=State.PENDING)
    error = models.TextField(default="")
    tries = models.IntegerField(default=0)
    failures = models.IntegerField(default=0, help_text="Since it was last queued.")
    attempts = models.JSONField(default=list, help_text="The latest.")
    queued_at = models.FloatField()
    due_at = models.FloatField()
    ended_at = models.FloatField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "receiver"], name="delivery_state"),
            models.Index(fields=["key"], name="delivery_key"),
        ]


class Silence(models.Model):
    data = models.TextField()
    author = models.TextField()
    reason = models.TextField()
    created_at = models.FloatField()
    ends_at = models.FloatField(db_index=True)

    @property
    def match(self) -> Match:
        return msgspec.json.decode(self.data, type=Match)

    @property
    def is_active(self) -> bool:
        return self.ends_at > time.time()
