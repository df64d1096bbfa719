"""Slack blocks. A Slack template gives one block on each line, as JSON."""

import html
import json
from typing import Any

from warn.base.text import clipped

MOST_BLOCKS = 47
"""Slack takes 50; the channel may add the map and two notices."""
LONGEST_HEADER, LONGEST_TEXT, LONGEST_FIELD, MOST_PARTS = 150, 3000, 2000, 10
LONGEST_MESSAGE = 12_000
"""Slack states no limit for a whole message, but a longer one is too long to read in a chat."""


def _plain(text: str, limit: int) -> dict[str, Any]:
    # Slack's markup cannot be escaped in full, so nothing that may hold a name is sent as markup.
    return {"type": "plain_text", "text": clipped(str(text).strip(), limit), "emoji": False}


def header(text: str) -> str:
    return json.dumps({"type": "header", "text": _plain(text, LONGEST_HEADER)})


def section(text: str) -> str:
    return json.dumps({"type": "section", "text": _plain(text, LONGEST_TEXT)})


def context(text: str) -> str:
    return json.dumps({"type": "context", "elements": [_plain(text, LONGEST_TEXT)]})


def link(url: str, text: str) -> str:
    markup = f"<{html.escape(url, quote=False).replace('|', '%7C')}|{html.escape(text, quote=False)}>"
    return json.dumps({"type": "context", "elements": [{"type": "mrkdwn", "text": markup, "verbatim": True}]})


def divider() -> str:
    return json.dumps({"type": "divider"})


HELPERS = {helper.__name__: helper for helper in (header, section, context, link, divider)}


def fits_slack(blocks: list[dict[str, Any]]) -> bool:
    """Whether the message is small enough as a whole, with no section cut short."""
    sizes = [len(json.dumps(block, ensure_ascii=False)) for block in blocks]
    return max(sizes) < LONGEST_TEXT and sum(sizes) <= LONGEST_MESSAGE


def read_blocks(text: str) -> list[dict[str, Any]]:
    """Raises ValueError for blocks that Slack would refuse, because the whole alert would be lost with them."""
    blocks = [json.loads(line) for line in text.splitlines() if line.strip()]
    if len(blocks) > MOST_BLOCKS:
        raise ValueError(f"it gave {len(blocks)} blocks, and there is room for {MOST_BLOCKS}")
    for number, block in enumerate(blocks, 1):
        if not isinstance(block, dict) or "type" not in block:
            raise ValueError(f"block {number} is not an object with a type")
        fields, elements = block.get("fields", []), block.get("elements", []) if block["type"] == "context" else []
        if max(len(fields), len(elements)) > MOST_PARTS:
            raise ValueError(f"block {number} has more than {MOST_PARTS} parts")
        limits = [(block.get("text", {}), LONGEST_HEADER if block["type"] == "header" else LONGEST_TEXT)]
        limits += [(field, LONGEST_FIELD) for field in fields] + [(element, LONGEST_TEXT) for element in elements]
        for part, limit in limits:
            if isinstance(part, dict) and "text" in part and not 0 < len(part["text"]) <= limit:
                raise ValueError(f"a text in block {number} must have 1 to {limit} characters")
    return blocks
