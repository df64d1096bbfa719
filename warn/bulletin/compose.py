"""From a situation to one message for each edition."""

from collections.abc import Sequence
from html import escape

from warn.bulletin import slack
from warn.bulletin.payload import payload
from warn.bulletin.situation import Edition, Situation
from warn.errors import WarnError
from warn.message import Message


def compose(situation: Situation, editions: Sequence[Edition]) -> tuple[list[Message], list[WarnError]]:
    messages = []
    for edition in editions:
        text = "\n".join(f"{c.kind} {c.location} {c.period}: {c.before} to {c.after}" for c in edition.changes) or "-"
        messages.append(
            Message(
                "bulletin.issued",
                situation.issued_at.isoformat(timespec="seconds"),
                situation.job.heading,
                text,
                f"<body><pre>{escape(text)}</pre></body>",
                slack.read_blocks(slack.section(text)),
                payload(situation, edition),
                late_notice="This message was delayed.",
                superseded_notice="A newer forecast has been made.",
            )
        )
    return messages, []
