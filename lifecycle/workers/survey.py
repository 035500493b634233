"""Reads clusters once, through the same recorder and rules as a watch."""

import asyncio

import uvloop

from lifecycle.domain.errors import LimboError
from lifecycle.domain.targets import Target
from lifecycle.sources.errors import SourceError
from lifecycle.store import leases
from lifecycle.store.leases import Tenure
from lifecycle.workers.embedded import raise_open_file_limit
from lifecycle.workers.plan import Plan
from lifecycle.workers.shard import Shard

PATIENCE = 60.0


def survey(plan: Plan) -> None:
    """The leases are kept, so that the store reads as current while the caller looks at it."""
    raise_open_file_limit()
    leases.prepare(plan.targets, plan.holder)
    shards = [(target, index) for target in plan.targets for index in range(target.shards)]
    tenures = [leases.take(target.name, index, plan.holder) for target, index in shards]

    async def read(target: Target, index: int, tenure: Tenure | None) -> None:
        assert tenure is not None  # the store is new and nobody else's
        try:
            await Shard(plan, target, index, tenure).read_once(PATIENCE)
        except SourceError as error:
            raise LimboError(f"{target.name}: {error}") from error

    async def read_all() -> None:
        await asyncio.gather(*(read(*shard, tenure) for shard, tenure in zip(shards, tenures, strict=True)))

    uvloop.run(read_all())
    for tenure in filter(None, tenures):
        leases.extend(tenure)
