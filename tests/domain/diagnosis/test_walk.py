import pytest

from lifecycle.analysis.incidents import IncidentFilter, incidents
from tests.support.clusters import GADGET, Recorded, commands, held, owner, terminating, verdict
from tests.support.story import story

pytestmark = pytest.mark.usefixtures("store")


def ring(size):
    told = [story(name=f"n{number:03}").hold("foregroundDeletion") for number in range(size)]
    for one, other in zip(told, [*told[1:], told[0]], strict=True):
        other.meta["ownerReferences"] = [owner(one)]
    return [item.delete() for item in told]


@pytest.mark.parametrize("size", [1, 2, 5, 120])
def test_a_cycle_ends_and_is_one_cause_wherever_it_is_entered(size):
    told = ring(size)
    cluster = Recorded(*told)
    for start in (told[0], told[-1]):
        assert [verdict(root) for root in cluster.why(start).root_causes] == [("cycle", "Widget shop/n000", "high")]
    assert [item.blocked for item in incidents(IncidentFilter(state="open"), limit=9)] == [size]


def test_references_alone_make_no_cycle():
    told = [held(f"n{number}", spec={"widgetRef": {"name": f"n{(number + 1) % 3}"}}) for number in range(3)]
    assert Recorded(*told).root(told[0]).cause == "unknown"


def test_many_blocked_objects_give_one_short_answer_and_the_odd_one_is_not_missed():
    namespace = terminating()
    many = [
        held(f"disk-{number}").ready(False, "DeleteFailed", f"cannot delete disk-{number}: busy")
        for number in range(400)
    ]
    odd = held("odd", metadata={"annotations": {"paused": "true"}})
    found = Recorded(namespace, *many, odd).why(namespace)
    assert [(root.cause, root.holds) for root in found.root_causes] == [("paused", 1), ("controller_error", 400)]
    assert (len(found.chain), sum(step.others for step in found.chain)) == (4, 397)
    assert len(repr(found)) < 6000


def test_a_hidden_kind_is_named_from_the_namespaces_conditions():
    told = terminating()
    told.condition(
        "NamespaceContentRemaining",
        True,
        "",
        "Some resources are remaining: gadgets.example.test has 2 resource instances",
    )
    told.condition(
        "NamespaceFinalizersRemaining",
        True,
        "",
        "Some content in the namespace has finalizers remaining: a.test/keep in 2 resource instances",
    )
    root = Recorded(told, forbidden=[GADGET]).root(told)
    assert (root.cause, commands(root, last_resort=True)) == ("unknown", [])
    assert root.summary.startswith("Namespace shop waits for 2 gadgets.example.test, held by finalizer a.test/keep.")


def test_a_condition_that_outlives_its_cause_blames_nothing():
    said = "Discovery failed: unable to retrieve the complete list of server APIs: metrics.test/v1: stale"
    told = terminating().condition("NamespaceDeletionDiscoveryFailure", True, "DiscoveryFailed", said)
    root = Recorded(told).root(told)
    assert (root.cause, commands(root, last_resort=True)) == ("unknown", [])


def test_what_is_live_or_gone_has_no_cause():
    live, gone = story(name="live"), held("gone").release()
    cluster = Recorded(live, gone)
    assert [(cluster.why(told).summary, cluster.why(told).root_causes) for told in (live, gone)] == [
        ("Widget shop/live is not being deleted.", []),
        ("Widget shop/gone is gone.", []),
    ]
