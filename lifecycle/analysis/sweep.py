"""Judges the resources whose time has come without any news of them."""

from collections.abc import Sequence

from django.db.models import F, Subquery

from lifecycle.analysis.judging import judge
from lifecycle.domain.rules.base import Rule
from lifecycle.store.coverage import current_feeds
from lifecycle.store.models import Resource
from lifecycle.store.recorder import Moment
from lifecycle.store.rows import Tracked
from lifecycle.store.transactions import announce, writing

BATCH = 300


def sweep(rules: Sequence[Rule]) -> None:
    """Time is when the cluster last answered, not the clock: while Limbo is blind, silence proves nothing."""
    waiting = Resource.objects.filter(due_at__isnull=False)
    if not waiting.exists():  # nearly always, and much cheaper to ask
        return
    heard_at = Subquery(current_feeds().values("lease__heard_at")[:1])
    due = waiting.annotate(heard_at=heard_at).filter(due_at__lte=F("heard_at"))
    while due.exists():
        with writing():
            locked = due.select_related("kind").select_for_update(skip_locked=True, of=["self"]).order_by("due_at")
            moments = [_moment(resource, resource.heard_at) for resource in locked[:BATCH]]
            if judge(moments, rules):
                announce("sweep")
        if len(moments) < BATCH:
            return


def _moment(resource: Resource, now: float) -> Moment:
    tracked = Tracked(resource.id, resource.uid or "", resource.namespace, resource.name, resource.state)
    now = max(now, resource.state.seen_at)
    return Moment(tracked, resource.kind.cluster_id, resource.kind.described, resource.state, now, now)
