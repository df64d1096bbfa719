"""The channels that a job can name. Each is a `warn.channels.base.Channel`."""

from warn.channels.apprise import AppriseChannel
from warn.channels.base import Channel
from warn.channels.dhis2 import Dhis2Channel
from warn.channels.email import EmailChannel
from warn.channels.slack import SlackChannel
from warn.channels.webhook import WebhookChannel

CHANNELS: dict[str, type[Channel]] = {
    "email": EmailChannel,
    "webhook": WebhookChannel,
    "slack": SlackChannel,
    "apprise": AppriseChannel,
    "dhis2": Dhis2Channel,
}
