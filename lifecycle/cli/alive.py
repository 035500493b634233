import socket

import click


@click.command()
@click.argument("role", type=click.Choice(["worker", "beat"]))
def alive(role: str) -> int:
    """A health check: exit with 0 if this host's worker or beat has reported lately."""
    from lifecycle.project.team import join_team

    join_team()
    from lifecycle.store import members

    is_alive = any((member.role, member.host) == (role, socket.gethostname()) for member in members.present())
    click.echo("ok" if is_alive else f"no {role} of this host has reported lately")
    return int(not is_alive)
