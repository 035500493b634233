"""The registry of receivers."""

from lifecycle.alerts.receivers.alertmanager import Alertmanager
from lifecycle.alerts.receivers.base import Receiver
from lifecycle.alerts.receivers.pagerduty import PagerDuty
from lifecycle.alerts.receivers.slack import Slack
from lifecycle.alerts.receivers.teams import Teams
from lifecycle.alerts.receivers.webhook import Webhook

_ALL: list[type[Receiver]] = [Webhook, Slack, Teams, PagerDuty, Alertmanager]
RECEIVERS = {receiver.type: receiver for receiver in _ALL}
