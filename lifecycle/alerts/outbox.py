"""Messages wait here until their receiver has taken them. One worker at a time serves a receiver, oldest first."""

import logging
import random
import time
from collections.abc import Collection

import msgspec
from django.db.models import Exists, OuterRef, QuerySet

from lifecycle.alerts import transport
from lifecycle.alerts.messages import Message, new_id, trial
from lifecycle.alerts.receivers import RECEIVERS
from lifecycle.alerts.receivers.base import Receiver
from lifecycle.alerts.settings import Alerting, Endpoint
from lifecycle.alerts.transport import DeliveryError
from lifecycle.store import counters
from lifecycle.store.models import Alert, Delivery, Outlet
from lifecycle.store.transactions import announce, writing

logger = logging.getLogger(__name__)

GIVE_UP_AFTER = 3 * 86400.0
LONGEST_WAIT = 300.0
_CLAIM = transport.PATIENCE + 3  # a worker that was killed holds its receiver no longer than this
_POISONED = 8  # a message that is refused this often may itself be at fault, and lets other alerts pass
_KEPT_ATTEMPTS = 20
_RECENTLY = 300.0
_LOOK_AHEAD = 50

PENDING, SENT, FAILED = Delivery.State.PENDING, Delivery.State.SENT, Delivery.State.FAILED


def prepare(alerting: Alerting) -> None:
    """At start. Pages read the receivers from here, so that they never hold their secrets."""
    with writing():
        Outlet.objects.exclude(name__in=[endpoint.name for endpoint in alerting.endpoints]).delete()
        for endpoint in alerting.endpoints:
            routes = [str(route.match) for route in alerting.routes if route.receiver == endpoint.name]
            shown = {"type": endpoint.type, "routes": routes, "base_url": alerting.base_url}
            Outlet.objects.update_or_create(name=endpoint.name, defaults=shown)


def put(receiver: str, message: Message, purpose: str, alert: Alert | None = None) -> None:
    """In the caller's transaction."""
    now, data = time.time(), msgspec.json.encode(message).decode()
    said = {"key": message.key, "purpose": purpose, "summary": message.summary, "data": data}
    Delivery.objects.create(public_id=new_id(), receiver=receiver, alert=alert, queued_at=now, due_at=now, **said)
    announce("alerts")


def put_trial(receiver: str) -> bool:
    """False if there is no such receiver."""
    with writing():
        outlet = Outlet.objects.filter(name=receiver).first()
        for message in trial(outlet.base_url, with_end=RECEIVERS[outlet.type].keeps_state) if outlet else ():
            put(receiver, message, Delivery.Purpose.TEST)
    return outlet is not None


def send_again(public_id: str) -> bool:
    """False if there is no such delivery. What followed it goes again too, or a resolved alert would be left firing."""
    with writing():
        delivery = Delivery.objects.select_for_update().filter(public_id=public_id).first()
        if delivery and delivery.state == FAILED:
            onward = Delivery.objects.filter(receiver=delivery.receiver, key=delivery.key, id__gte=delivery.id)
            last = onward.latest("id")
            onward.filter(state=FAILED).update(state=PENDING, queued_at=time.time(), due_at=time.time(), failures=0)
            if last.state == SENT:
                put(last.receiver, _message(last), last.purpose, last.alert)
            announce("alerts")
    return delivery is not None


def with_work(alerting: Alerting) -> list[str]:
    now = time.time()
    waiting = set(Delivery.objects.filter(state=PENDING, due_at__lte=now).values_list("receiver", flat=True).distinct())
    return [
        outlet.name
        for outlet in Outlet.objects.filter(busy_until__lte=now, name__in=[item.name for item in alerting.endpoints])
        if (outlet.name in waiting and _next(outlet.name)) or _needs_refreshing(outlet, now)
    ]


def abandon_unserved(served: Collection[str]) -> None:
    """Messages for a receiver that left the configuration wait as long as any, in case it comes back."""
    stale = Delivery.objects.filter(state=PENDING, queued_at__lt=time.time() - GIVE_UP_AFTER).exclude(
        receiver__in=served
    )
    if stale.exists():
        with writing():
            stale.update(state=FAILED, error="its receiver is no longer configured")


def deliver(endpoint: Endpoint) -> None:
    """Until nothing is due."""
    receiver = RECEIVERS[endpoint.type](endpoint)
    outlet = Outlet.objects.filter(name=endpoint.name)
    while True:
        with writing():
            until = time.time() + _CLAIM
            if not outlet.filter(busy_until__lte=time.time()).update(busy_until=until):
                return
        try:
            if delivery := _next(endpoint.name):
                _attempt(receiver, delivery)
                time.sleep(receiver.pause)
            else:
                _refresh(receiver, outlet)
                return
        finally:
            with writing():
                outlet.filter(busy_until=until).update(busy_until=0)


def _next(receiver: str) -> Delivery | None:
    passed = set()
    for delivery in (
        Delivery.objects.filter(receiver=receiver, state=PENDING).defer("data").order_by("id")[:_LOOK_AHEAD]
    ):
        if delivery.key in passed:
            continue
        if delivery.due_at <= time.time():
            return delivery
        last = delivery.attempts[-1] if delivery.attempts else {}
        if delivery.failures < _POISONED or (last.get("status") or 0) < 500 or last.get("retry_after"):
            return None
        passed.add(delivery.key)
    return None


def _attempt(receiver: Receiver, delivery: Delivery) -> None:
    """It is marked only afterwards: a crash in between sends it twice, under one id, rather than never."""
    try:
        status = transport.send(receiver.endpoint, receiver.post(_message(delivery), delivery.public_id))
    except DeliveryError as error:
        _note_failure(delivery, error)
    except Exception as error:  # its words could hold a key, so only its type is told
        _note_failure(delivery, DeliveryError(f"Limbo failed to send it ({type(error).__name__})", is_permanent=True))
    else:
        delivery.state, delivery.error = SENT, ""
        delivery.attempts.append({"at": time.time(), "status": status, "error": None})
    delivery.attempts = delivery.attempts[-_KEPT_ATTEMPTS:]
    delivery.ended_at = None if delivery.state == PENDING else time.time()
    delivery.tries += 1
    with writing():
        delivery.save(update_fields=["state", "error", "attempts", "failures", "tries", "due_at", "ended_at"])
        counters.add(
            counters.DELIVERIES, {(delivery.receiver, "retried" if delivery.state == PENDING else delivery.state): 1}
        )
        announce("alerts")


def _note_failure(delivery: Delivery, error: DeliveryError) -> None:
    now, deadline = time.time(), delivery.queued_at + GIVE_UP_AFTER
    delivery.failures, delivery.error = delivery.failures + 1, str(error)
    delivery.attempts.append({"at": now, "status": error.status, "error": str(error), "retry_after": error.retry_after})
    backoff = min(2.0 ** min(delivery.failures - 1, 20), LONGEST_WAIT) * random.uniform(0.5, 1)
    delivery.due_at = now + max(backoff, error.retry_after)
    if error.is_permanent or delivery.due_at > deadline:
        delivery.state = FAILED
        logger.error("an alert for %s is given up: %s", delivery.receiver, error)
    elif delivery.failures == 1:
        logger.warning("an alert for %s was not delivered: %s; Limbo keeps trying", delivery.receiver, error)


def _needs_refreshing(outlet: Outlet, now: float) -> bool:
    every = RECEIVERS[outlet.type].forgets_after
    return every is not None and now >= outlet.refreshed_at + every


def _refresh(receiver: Receiver, outlet: QuerySet[Outlet]) -> None:
    """The last word on each alert again: all that fire, and those that have just resolved."""
    now = time.time()
    if not _needs_refreshing(outlet.get(), now):
        return
    with writing():
        outlet.update(refreshed_at=now)
    own = Delivery.objects.filter(receiver=receiver.endpoint.name)
    last = own.filter(~Exists(own.filter(key=OuterRef("key"), id__gt=OuterRef("id"))), state=SENT, alert__isnull=False)
    current = last.filter(alert__resolved_at=None) | last.filter(ended_at__gt=now - _RECENTLY)
    try:
        if messages := list(map(_message, current)):
            transport.send(receiver.endpoint, receiver.refresher(messages))
    except DeliveryError as error:
        logger.warning("%s could not be reminded of what is firing: %s", receiver.endpoint.name, error)


def _message(delivery: Delivery) -> Message:
    return msgspec.json.decode(delivery.data, type=Message)
