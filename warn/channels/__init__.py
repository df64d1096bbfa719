"""The channels that a job can name. Each is a `warn.channels.base.Channel`."""

from warn.channels.base import Channel
from warn.channels.email import EmailChannel
from warn.channels.webhook import WebhookChannel

CHANNELS: dict[str, type[Channel]] = {
    "email": EmailChannel,
    "webhook": WebhookChannel,
}
