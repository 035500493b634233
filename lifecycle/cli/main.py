import atexit
import gc
import io
import signal
import sys

import click

from lifecycle import __version__
from lifecycle.cli.alerts import alerts
from lifecycle.cli.alive import alive
from lifecycle.cli.backup import backup
from lifecycle.cli.beat import beat
from lifecycle.cli.check import check
from lifecycle.cli.demo import demo
from lifecycle.cli.doctor import doctor
from lifecycle.cli.export import export
from lifecycle.cli.import_ import import_
from lifecycle.cli.logs import logs
from lifecycle.cli.migrate import migrate
from lifecycle.cli.preflight import preflight
from lifecycle.cli.serve import serve
from lifecycle.cli.stuck import stuck
from lifecycle.cli.timeline import timeline
from lifecycle.cli.token import token
from lifecycle.cli.user import user
from lifecycle.cli.web import web
from lifecycle.cli.why import why
from lifecycle.cli.worker import worker
from lifecycle.domain.errors import LimboError
from lifecycle.domain.text import one_line


@click.group(
    commands=[
        serve,
        demo,
        stuck,
        why,
        preflight,
        timeline,
        import_,
        export,
        logs,
        check,
        alerts,
        doctor,
        backup,
        migrate,
        worker,
        beat,
        alive,
        web,
        token,
        user,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="limbo")
def limbo() -> None:
    """A flight recorder for Kubernetes object lifecycles. It only ever reads from a cluster."""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is stopped
    # By default, a sixth of a short command's time goes to searching what it has imported for garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that is not UTF-8 must still get its answer
        sys.stdout.reconfigure(errors="replace")
    try:
        sys.exit(limbo(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except (LimboError, click.ClickException) as error:
        reason = error.format_message() if isinstance(error, click.ClickException) else error
        click.echo(f"limbo: {one_line(reason)}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
