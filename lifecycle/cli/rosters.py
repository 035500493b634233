"""What `limbo token` and `limbo user` share."""

import click

from lifecycle.cli.printing import print_list, safe
from lifecycle.cli.readers import Item
from lifecycle.domain.times import format_second


def open_roster(data_dir: str | None) -> None:
    from lifecycle.project.data_folder import DataFolder
    from lifecycle.project.startup import open_store

    open_store(DataFolder(data_dir))


def moment(instant: float | None) -> str | None:
    return None if instant is None else format_second(instant)


def print_roster(items: list[Item], output: str, when_empty: str) -> None:
    if output == "json":
        print_list(items)
    elif not items:
        click.echo(when_empty, err=True)
    else:
        rows = [[key.removesuffix("_at").replace("_", " ").upper() for key in items[0]]]
        rows += [[safe(value or "never") for value in item.values()] for item in items]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
