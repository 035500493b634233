import click

from lifecycle.cli import options
from lifecycle.domain.errors import LimboError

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
    """Show what is stuck now, by root cause.

    Reads the cluster once, or with --server or --data-dir uses recorded history.
    """
    from lifecycle.cli import readers, surveying
    from lifecycle.cli.stuck_report import report

    if surveying.is_recorded(server, data_dir, kubeconfig):
        if stuck_after is not None:
            raise LimboError("recorded history was judged as it was recorded; give --stuck-after to `limbo serve`")
        reader = readers.recorded_history(server, data_dir)
        return report(reader, readers.cluster_names(reader, contexts), namespaces, as_json=output == "json")
    with surveying.read_once(config_file, kubeconfig, contexts, namespaces, stuck_after) as survey:
        return report(survey.with_incidents(), [], namespaces, as_json=output == "json")
