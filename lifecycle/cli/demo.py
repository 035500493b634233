import tempfile
from contextlib import suppress

import click

from lifecycle.cli import options
from lifecycle.domain.text import one_line

STUCK_AFTER = 15.0


@click.command()
@options.host
@options.port
def demo(host: str, port: int) -> None:
    """Watch deletions go wrong on a local control plane.

    It is a real one, fetched once from conda-forge. Nothing that happens on it is kept.
    """
    from lifecycle.project import planning, server
    from lifecycle.project.config import Config
    from lifecycle.project.data_folder import DataFolder
    from lifecycle.sandbox import tour
    from lifecycle.sandbox.control_plane import ControlPlane

    with (
        suppress(KeyboardInterrupt),
        server.listening(host, port) as listener,
        ControlPlane("demo") as plane,
        tempfile.TemporaryDirectory(prefix="limbo-demo-") as data,
        tour.playing(plane.admin),
    ):

        def announce(url: str) -> None:
            click.echo(f"Limbo is at {url} (watching the demo cluster; something will be stuck in half a minute)")
            click.echo(one_line(f"To join in: kubectl --kubeconfig {plane.kubeconfig} get databases -A"))

        targets = planning.chosen_targets(Config(), str(plane.kubeconfig))
        server.serve(DataFolder(data), listener, targets, planning.chosen_rules(Config(), STUCK_AFTER), announce)
