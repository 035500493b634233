"""Opens and resolves anomalies to match what the rules find."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from lifecycle.domain.history import History, Subject
from lifecycle.domain.rules.base import Finding, Rule
from lifecycle.store import histories, rows
from lifecycle.store.models import Anomaly
from lifecycle.store.recorder import Moment

_CHANGEABLE = ["severity", "summary", "evidence", "incident", "resolved_at"]


def judge(moments: Sequence[Moment], rules: Sequence[Rule]) -> bool:
    """Every state is judged in turn, so the outcome does not depend on where a batch was cut. True if any changed."""
    entries = histories.load_entries({(item.resource.id, seq) for item in moments for seq in item.state.landmarks()})
    dockets = _open_dockets(list({moment.resource.id for moment in moments}))
    due: dict[int, float | None] = {}
    for moment in moments:
        resource, docket = moment.resource, dockets[moment.resource.id]
        subject = Subject(moment.kind, resource.namespace, resource.name)
        # A backlog must not turn the clock back on what has already been found.
        now = max([moment.complete_at, *(anomaly.opened_at for anomaly in docket.open.values())])
        history = History(subject, moment.state, entries[resource.id], now)
        docket.settle(moment, {rule: finding for rule in rules if (finding := rule.check(history))})
        due[resource.id] = min(filter(None, (rule.next_check(history) for rule in rules)), default=None)
    rows.save_due_times(due)
    changed = [anomaly for docket in dockets.values() for anomaly in docket.changed.values()]
    for anomaly in changed:
        anomaly.pk = None  # matched by identity instead, which also reopens one that had resolved
    Anomaly.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["resource", "rule", "episode"], update_fields=_CHANGEABLE
    )
    return bool(changed)


class _Docket:
    """The anomalies of one resource."""

    def __init__(self) -> None:
        self.open: dict[str, Anomaly] = {}
        self.changed: dict[tuple[str, int], Anomaly] = {}

    def settle(self, moment: Moment, findings: dict[Rule, Finding]) -> None:
        holding = {(rule.name, finding.episode) for rule, finding in findings.items()}
        for anomaly in list(self.open.values()):
            if (anomaly.rule, anomaly.episode) not in holding:
                del self.open[anomaly.rule]
                self._change(anomaly, resolved_at=max(moment.at, anomaly.opened_at))
        for rule, finding in findings.items():
            if rule.name not in self.open:
                self.open[rule.name] = Anomaly(
                    resource_id=moment.resource.id, rule=rule.name, episode=finding.episode, opened_at=moment.at
                )
            self._change(
                self.open[rule.name],
                severity=rule.severity.value,
                summary=finding.summary,
                evidence=msgspec.to_builtins(finding.evidence),
                incident=_incident_key(moment.cluster_id, finding),
            )

    def _change(self, anomaly: Anomaly, **fields: object) -> None:
        for name, value in fields.items():
            if getattr(anomaly, name) != value:
                setattr(anomaly, name, value)
                self.changed[anomaly.rule, anomaly.episode] = anomaly


def _open_dockets(resource_ids: list[int]) -> dict[int, _Docket]:
    dockets: dict[int, _Docket] = defaultdict(_Docket)
    for some in rows.chunks(resource_ids):
        for anomaly in Anomaly.objects.filter(resource_id__in=some, resolved_at=None):
            dockets[anomaly.resource_id].open[anomaly.rule] = anomaly
    return dockets


def _incident_key(cluster_id: int, finding: Finding) -> str:
    if not finding.incident:
        return ""
    return hashlib.blake2b(f"{cluster_id} {finding.incident}".encode(), digest_size=8).hexdigest()
