import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from lifecycle.cli import options
from lifecycle.domain.errors import LimboError

if TYPE_CHECKING:
    from lifecycle.cli.readers import Reader

EXAMPLES = """\b
Exits with 1 if something is stuck. Examples:
  limbo stuck
  limbo stuck --context prod -n shop --stuck-after 1m
  limbo stuck --server http://127.0.0.1:8000 -o json
"""


@click.command(epilog=EXAMPLES)
@options.stuck_after
@options.kubeconfig
@options.contexts
@options.namespaces
@options.data_dir
@options.config
@options.server
@options.output
def stuck(
    stuck_after: float | None,
    kubeconfig: str | None,
    contexts: tuple[str, ...],
    namespaces: tuple[str, ...],
    data_dir: str | None,
    config_file: str | None,
    server: str | None,
    output: str,
) -> int:
    """Show what is stuck now.

    Reads the cluster once, or with --server or --data-dir uses recorded history.
    """
    from lifecycle.cli import readers
    from lifecycle.cli.stuck_report import report

    if server or data_dir or (os.environ.get("LIMBO_SERVER") and not kubeconfig):
        if stuck_after is not None:
            raise LimboError("recorded history was judged as it was recorded; give --stuck-after to `limbo serve`")
        reader = readers.recorded_history(server, data_dir)
        return report(reader, readers.cluster_names(reader, contexts), namespaces, as_json=output == "json")
    with _read_once(config_file, kubeconfig, contexts, namespaces, stuck_after) as reader:
        return report(reader, [], namespaces, as_json=output == "json")


@contextmanager
def _read_once(
    config_file: str | None,
    kubeconfig: str | None,
    contexts: tuple[str, ...],
    namespaces: tuple[str, ...],
    stuck_after: float | None,
) -> Iterator["Reader"]:
    from lifecycle.cli.readers import StoreReader
    from lifecycle.project import planning
    from lifecycle.project.config import load_config
    from lifecycle.project.data_folder import DataFolder
    from lifecycle.project.environment import forget_shared_store
    from lifecycle.project.startup import start_django

    config = load_config(config_file)
    targets = planning.chosen_targets(config, kubeconfig, contexts, namespaces)
    with tempfile.TemporaryDirectory(prefix="limbo-") as scratch:
        forget_shared_store()
        start_django(DataFolder(scratch))
        from lifecycle.store import schema
        from lifecycle.workers.plan import Plan
        from lifecycle.workers.survey import survey

        schema.migrate()
        survey(Plan("limbo stuck", targets, planning.chosen_rules(config, stuck_after)))
        yield StoreReader()
