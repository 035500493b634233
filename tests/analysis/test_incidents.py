import shlex

import pytest

from lifecycle.analysis.incidents import IncidentFilter, incidents, inspect_command
from tests.support.recording import Worker, resource_of
from tests.support.story import story

pytestmark = pytest.mark.usefixtures("store")


def stuck(name, finalizer="a/one"):
    return story(name=name).hold(finalizer).delete().wait(400).write()


def found(**wanted):
    return incidents(IncidentFilter(**wanted), limit=10)


def test_objects_held_by_the_same_finalizers_in_one_cluster_are_one_incident():
    Worker("prod").watch(*(stuck(f"n{number}") for number in range(12)), stuck("other", "b/two"))
    Worker("dev").watch(stuck("n0"))
    assert [(item.blocked, len(item.members)) for item in found(state="open")] == [(1, 1), (1, 1), (12, 10)]
    assert found(cluster="prod")[1].summary == (
        "Widget shop/n0 and 11 other objects are stuck, held by finalizer a/one."
    )


def test_an_incident_keeps_its_id_and_resolves_with_its_last_object():
    first, second = stuck("first"), stuck("second")
    worker = Worker().watch(first, second)
    [before] = found()
    worker.watch(first.release("a/one"))
    assert [(item.id, item.blocked, item.resource.name) for item in found(state="open")] == [(before.id, 1, "second")]
    assert found(state="resolved") == []
    worker.watch(second.release("a/one"))
    assert (found(state="open"), [item.id for item in found(state="resolved")]) == ([], [before.id])


def test_a_name_cannot_break_out_of_the_suggested_command():
    told = story(name="x'; rm -rf ~ $(id)")
    Worker().watch(told)
    assert shlex.split(inspect_command(resource_of(told))) == [
        "kubectl", "--context=prod-admin", "-n", "shop", "describe", "widgets.example.test/x'; rm -rf ~ $(id)"
    ]  # fmt: skip
