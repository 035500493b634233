import socket

import click


@click.command(epilog="\b\nExample:\n  limbo alive worker")
@click.argument("role", type=click.Choice(["worker", "beat"]))
def alive(role: str) -> int:
    """Check the health of a worker or beat.

    It exits with 0 if this host's worker or beat has reported lately.
    """
    from lifecycle.project.team import join_team

    join_team()
    from lifecycle.store import members

    own = [member for member in members.present() if (member.role, member.host) == (role, socket.gethostname())]
    if not own:
        click.echo(f"no {role} of this host has reported lately")
        return 1
    # A restart would mend neither Redis nor a disk, and would stop the watches that go on.
    click.echo(next((f"alive, but: {member.trouble}" for member in own if member.trouble), "ok"))
    return 0
