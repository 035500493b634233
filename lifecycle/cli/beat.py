import click

from lifecycle.cli import options


@click.command()
@options.config
def beat(config_file: str | None) -> None:
    """Tell a team's workers when to act. A second one does no harm.

    It needs LIMBO_DATABASE_URL and LIMBO_REDIS_URL, and nothing from the configuration file.
    """
    from lifecycle.project.broker import broker_url
    from lifecycle.project.team import join_team

    broker, name = broker_url(), join_team()
    from lifecycle.workers import team

    team.keep_time(name, broker)
