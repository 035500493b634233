"""Reads clusters once, through the same recorder and rules as a watch."""

import asyncio

import uvloop

from lifecycle.analysis.attaching import attach
from lifecycle.analysis.sweep import sweep
from lifecycle.domain.rules import enabled_rules
from lifecycle.store import leases
from lifecycle.workers.open_files import raise_open_file_limit
from lifecycle.workers.plan import Plan
from lifecycle.workers.shard import Shard

PATIENCE = 60.0


def survey(plan: Plan) -> None:
    """The leases are kept, so that the store reads as current while the caller looks at it."""
    raise_open_file_limit()
    leases.prepare(plan.targets, plan.holder)
    tenures = {
        (target, index): tenure
        for target in plan.targets
        for index in range(target.shards)
        if (tenure := leases.take(target.name, index, plan.holder))
    }

    async def read_all() -> None:
        await asyncio.gather(*(Shard(plan, *shard, tenure).read_once(PATIENCE) for shard, tenure in tenures.items()))

    uvloop.run(read_all())
    rules = enabled_rules(plan.rules)
    attach(rules, at_once=True)
    sweep(rules)
    for tenure in tenures.values():
        leases.extend(tenure)
