import sys
from collections.abc import Iterable

import click

from lifecycle.cli import options
from lifecycle.domain.errors import LimboError

EXAMPLES = """\b
The period that the record spans, and its gaps, are told on standard error. Examples:
  limbo export --since 7d > deletions.csv
  limbo export --forced --format jsonl | jq .resource.name
  limbo export ns/payments --format html > payments.html
"""
_LISTS, _REPORTS = ("csv", "jsonl"), ("markdown", "html")


@click.command(epilog=EXAMPLES)
@click.argument("named", metavar="[KIND[.GROUP]/NAME]", required=False)
@click.option("--format", "form", type=click.Choice([*_LISTS, *_REPORTS]), help="Default: csv, or markdown for one.")
@click.option("--since", metavar="WHEN", help="Like 7d, 2026-03-04 or 2026-03-04T10:00:00Z. Default: all.")
@click.option("--until", metavar="WHEN")
@click.option("--actor", metavar="USER")
@click.option("--kind", metavar="KIND")
@click.option("--min-duration", metavar="DURATION")
@click.option("--forced", is_flag=True, help="Only those that lost a finalizer by force.")
@click.option("--no-routine", is_flag=True, help="Leave out the Pods of rollouts and Jobs.")
@options.namespace
@click.option("--context", "--cluster", "context", metavar="NAME", help="A context, or a cluster's name.")
@options.data_dir
@options.server
def export(
    named: str | None,
    form: str | None,
    forced: bool,
    no_routine: bool,
    namespace: str | None,
    context: str | None,
    data_dir: str | None,
    server: str | None,
    **filters: str | None,
) -> None:
    """Write out recorded deletions, or the report of one with all that it took along."""
    from lifecycle.cli import objects, readers
    from lifecycle.cli.printing import safe

    if form in _REPORTS and not named:
        raise LimboError(f"--format {form} is for one deletion; name it, as in `limbo export ns/shop`")
    reader, contexts = readers.recorded_history(server, data_dir), (context,) if context else ()
    flags = {"forced": "true" if forced else None, "routine": "false" if no_routine else None}
    query = {name: value for name, value in (filters | flags).items() if value is not None}
    if named:
        id = objects.find_deleted(reader, named, namespace, contexts, query)["id"]
        if form not in _LISTS:
            _write(reader.stream(f"deletions/{id}/report", format=form or _REPORTS[0]))
            return
        query = {"root": id}
    else:
        query |= {"within": namespace} if namespace else {}
        query |= {"cluster": readers.cluster_names(reader, contexts)[0]} if contexts else {}
    for period in reader.items("deletions/periods", **query):
        for said in (period["note"], *period["gaps"]):
            click.echo(safe(said), err=True)
    _write(reader.stream("deletions/export", format=form or _LISTS[0], **query))


def _write(chunks: Iterable[bytes]) -> None:
    output = sys.stdout.buffer
    try:
        output.writelines(chunks)
        output.flush()
    except BrokenPipeError:  # `| head` has had enough; click ends quietly
        raise
    except OSError as error:
        raise LimboError(f"cannot write the export: {error.strerror}") from error
