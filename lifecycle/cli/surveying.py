"""Reads clusters once into a store that is thrown away, for the commands that need no server."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from lifecycle.cli import objects, readers
from lifecycle.cli.readers import Item, Reader, StoreReader
from lifecycle.domain.targets import Target


class Survey(StoreReader):
    absence = "exists"

    def __init__(self, targets: Sequence[Target]) -> None:
        self.targets = {target.name: target for target in targets}

    def with_incidents(self) -> "Survey":
        from lifecycle.analysis.diagnosing import regroup
        from lifecycle.store.models import Cluster

        for cluster in Cluster.objects.all():
            regroup(cluster)
        return self


def is_recorded(server: str | None, data_dir: str | None, kubeconfig: str | None) -> bool:
    return bool(server or data_dir or (os.environ.get("LIMBO_SERVER") and not kubeconfig))


@contextmanager
def read_once(
    config_file: str | None,
    kubeconfig: str | None,
    contexts: Sequence[str],
    namespaces: Sequence[str] = (),
    stuck_after: float | None = None,
    home: str | None = None,
) -> Iterator[Survey]:
    """`home` is tried for the kinds that may not be read everywhere."""
    from lifecycle.project import planning
    from lifecycle.project.config import load_config
    from lifecycle.project.data_folder import DataFolder
    from lifecycle.project.environment import forget_shared_store
    from lifecycle.project.startup import start_django

    config = load_config(config_file)
    targets = planning.chosen_targets(config, kubeconfig, contexts, namespaces)
    targets = [replace(target, home_namespace=home or target.home_namespace) for target in targets]
    with tempfile.TemporaryDirectory(prefix="limbo-") as scratch:
        forget_shared_store()
        start_django(DataFolder(scratch))
        from lifecycle.sources.pace import Pace
        from lifecycle.store import schema
        from lifecycle.store.models import Cluster
        from lifecycle.workers.plan import Plan
        from lifecycle.workers.survey import survey

        schema.create_scratch()
        survey(Plan("one read", targets, planning.chosen_rules(config, stuck_after), Pace(lists_only=True)))
        for target in targets:
            # Another kubeconfig can have a context of the same name.
            if len(target.kubeconfig) == 1 and (kubeconfig or any(item.kubeconfig for item in config.clusters)):
                Cluster.objects.filter(name=target.name).update(kubeconfig=target.kubeconfig[0])
        yield Survey(targets)


@contextmanager
def looking_at(
    named: str,
    namespace: str | None,
    kubeconfig: str | None,
    contexts: tuple[str, ...],
    data_dir: str | None,
    config_file: str | None,
    server: str | None,
) -> Iterator[tuple[Reader, Item]]:
    """One object, in recorded history or in the cluster as it is."""
    kind, name = objects.parts_of(named)
    if is_recorded(server, data_dir, kubeconfig):
        if config_file or os.environ.get("LIMBO_CONFIG"):
            from lifecycle.project.config import load_config

            load_config(config_file)  # for its catalogue
        reader = readers.recorded_history(server, data_dir)
        yield reader, objects.find(reader, named, namespace, contexts)
        return
    home = name if kind.lower() in ("ns", "namespace", "namespaces") else namespace
    with read_once(config_file, kubeconfig, contexts, home=home) as survey:
        yield survey, objects.find(survey, named, namespace, ())
