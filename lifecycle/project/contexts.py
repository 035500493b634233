import os
from pathlib import Path

from lifecycle.domain.errors import LimboError
from lifecycle.sources.kubeconfig import Kubeconfig


def contexts_in(kubeconfig: str | None) -> list[str]:
    """To offer to a person, so there are simply none in a kubeconfig that cannot be read."""
    named = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [Path(part).expanduser() for part in named.split(os.pathsep)]
    try:
        return Kubeconfig([str(path) for path in paths if path.is_file()]).names("contexts")
    except (LimboError, OSError):
        return []
