"""CPU for each event, from socket to committed and judged, beside kopf with an empty handler.

Both watch the real API server through a proxy. The proxy holds their streams while a backlog is written, then lets it
through to one reader at a time, so that both get the same bytes.
"""

import json
import os
import platform
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import click
import psutil

from benchmarks import workload
from lifecycle.sandbox.control_plane import ControlPlane
from lifecycle.sandbox.processes import Process
from lifecycle.sandbox.proxy import FaultProxy, Request

TARGET = 0.25
OBJECTS = 1000
PROGRAMS = Path(sys.executable).parent


@click.command()
@click.option("--events", default=10_000, show_default=True, type=click.IntRange(OBJECTS, 20_000))
@click.option("--runs", default=3, show_default=True, type=click.IntRange(1, 20))
@click.option("--json", "as_json", is_flag=True)
def main(events: int, runs: int, as_json: bool) -> None:
    results = [_run(events // OBJECTS) for _ in range(runs)]
    ratio = statistics.median(result["ratio"] for result in results)
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    if as_json:
        click.echo(json.dumps({"machine": machine, "target": TARGET, "median_ratio": ratio, "runs": results}, indent=2))
        return
    click.echo(f"{results[0]['events']:,} events of {results[0]['bytes']:,} bytes; {machine}\n")
    click.echo("run  Limbo µs  kopf µs  ratio")
    for number, result in enumerate(results, 1):
        click.echo(f"{number:3}  {result['limbo_us']:8.0f}  {result['kopf_us']:7.0f}  {result['ratio']:5.3f}")
    click.echo(f"\nmedian ratio {ratio:.3f}: the target of {TARGET} is {'met' if ratio <= TARGET else 'MISSED'}")


def _run(turns: int) -> dict[str, float]:
    events = turns * OBJECTS
    with ExitStack() as stack:
        plane = stack.enter_context(ControlPlane(controllers=False))
        proxy = stack.enter_context(FaultProxy(plane))
        kind = plane.admin.define("Database")
        objects = workload.create_objects(kind, OBJECTS)

        def stream_of(agent: str) -> Callable[[Request], bool]:
            return lambda request: (
                request.is_watch and request.path.endswith(kind.plural) and agent in request.headers["User-Agent"]
            )

        def start(name: str, *arguments: object, **variables: str) -> Process:
            clean = {key: value for key, value in os.environ.items() if not key.startswith("LIMBO_")}
            environment = clean | variables | {"KUBECONFIG": str(proxy.kubeconfig)}
            process = Process([PROGRAMS / name, *arguments], plane.folder / f"{name}.log", env=environment)
            stack.callback(process.stop)
            process.wait_until(lambda: any(map(stream_of(name), proxy.requests)))
            return process

        limbo = start("limbo", "serve", "--port=0", f"--data-dir={plane.folder / 'data'}")
        peer = Path(__file__).with_name("kopf_peer.py")
        counting = {"EXPECTED_EVENTS": str(events), "WATCHED_RESOURCE": f"{kind.plural}.{kind.group}"}
        kopf = start("kopf", "run", "--standalone", "--all-namespaces", "--quiet", peer, **counting)
        time.sleep(3)  # for both to finish with their first lists
        store = stack.enter_context(closing(sqlite3.connect(plane.folder / "data" / "limbo.sqlite3")))

        def stored() -> int:
            return store.execute("SELECT COUNT(*) FROM limbo_entry WHERE type = 'condition_changed'").fetchone()[0]

        before = stored()
        proxy.hold(stream_of(""))
        workload.flip(objects, range(1, turns + 1))
        time.sleep(1)
        if stored() != before:
            raise click.ClickException("the backlog took so long to write that Limbo reconnected; use fewer --events")
        limbo_cpu = _cpu(limbo, lambda: proxy.release(stream_of("limbo")), lambda: stored() - before >= events)
        kopf_cpu = _cpu(
            kopf, lambda: proxy.release(stream_of("kopf")), lambda: "saw everything" in kopf.log.read_text()
        )
        if stored() - before != events:
            raise click.ClickException(f"{events} transitions were written, but {stored() - before} were stored")
        size = len(json.dumps(plane.admin.send("GET", objects[0].path), separators=(",", ":")))
    limbo_us, kopf_us = (seconds / events * 1e6 for seconds in (limbo_cpu, kopf_cpu))
    return {"events": events, "bytes": size, "limbo_us": limbo_us, "kopf_us": kopf_us, "ratio": limbo_us / kopf_us}


def _cpu(process: Process, begin: Callable[[], None], is_done: Callable[[], bool]) -> float:
    """User and system time of the process and all of its children."""
    parent = psutil.Process(process.popen.pid)
    family = [parent, *parent.children(recursive=True)]

    def used() -> float:
        return sum(sum(member.cpu_times()[:2]) for member in family)

    before = used()
    begin()
    process.wait_until(is_done, patience=120)
    return used() - before


if __name__ == "__main__":
    main()
