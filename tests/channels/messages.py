from dataclasses import replace

import pytest

from warn.channels.message import MAP, TABLE, Message
from warn.channels.settings import CHANNELS
from warn.errors import DeliveryError

BULLETIN = Message(
    type="bulletin.issued",
    timestamp="2024-04-02T06:00:00+00:00",
    subject="Dengue: Đà Nẵng moved up to high",
    text="Đà Nẵng moved up to high.\n.\nFrom medium.",
    html='<html><body><p>Đà Nẵng</p><img src="cid:map.png"><img src="cid:chart-1.png"></body></html>',
    blocks=[{"type": "section", "text": {"type": "plain_text", "text": "Đà Nẵng moved up to high"}}],
    data={
        "job": "dengue",
        "origin": "2024-03",
        "week_start": "monday",
        "escalations": [
            {
                "kind": "observed",
                "location": "DN",
                "name": "Đà Nẵng",
                "from": "medium",
                "to": "high",
                "time_period": "2024-03",
            }
        ],
        "classes": ["low", "medium", "high"],
        "forecasts": [{"location": "DN", "time_period": "2024-04", "horizon": 1, "class": "high"}],
    },
    files={MAP: b"\x89PNG\r\nmap", "chart-1.png": b"\x89PNG\r\nchart", TABLE: "name\r\nĐà Nẵng\r\n".encode()},
    map_alt="Risk by district",
)


def channel(kind, **keys):
    return CHANNELS[kind].model_validate({"type": kind, **keys})


def send(channel, **changes):
    channel.send(replace(BULLETIN, **changes), channel.recipients()[0], "msg_1")


def failure(channel, **changes):
    with pytest.raises(DeliveryError) as caught:
        send(channel, **changes)
    return caught.value
