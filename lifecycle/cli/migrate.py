import click

from lifecycle.cli import options


@click.command()
@options.data_dir
@options.config
def migrate(data_dir: str | None, config_file: str | None) -> None:
    """Create the store, or bring it up to date.

    It is the database in LIMBO_DATABASE_URL, or else the one in the data folder.
    """
    from lifecycle.project.config import load_config
    from lifecycle.project.data_folder import DataFolder
    from lifecycle.project.startup import open_store

    load_config(config_file)  # a wrong one is better found now than by each worker
    open_store(DataFolder(data_dir))
    click.echo("The store is up to date.")
