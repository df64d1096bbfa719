"""A proposal, written out as a commented job file."""

import json
from typing import Any

from warn.base.text import some
from warn.onboarding.propose import Proposal
from warn.tables.settings import SHEET_NAME

_COMMENTS = {
    "layout": "long, wide (periods as columns), districts (districts as columns) or line-list (a row per case)",
    "variable": "what the values are",
    "missing": "CONFIRM: cells that mean no value",
    "zero": "CONFIRM: cells that mean no cases",
    "absent": "CONFIRM: a district with no row had no cases",
    "combine": "CONFIRM: rows for one district and period are parts, and add up",
    "where": "CONFIRM: only these rows are read",
    "coverage": "the share of a period's days that a weather value needs",
}
_CHANNEL = """
# Until there is a channel, bulletins are only kept in the state folder.
# [[channel]]
# type = "email"
# host = "smtp.example.org"
# from = "warn@example.org"
# to = ["epi@example.org"]
"""


def job_text(proposal: Proposal, title: str, path: str, boundaries: dict[str, str]) -> str:
    calendar, keys = proposal.calendar, dict(proposal.source)
    columns = keys.pop("columns", {})
    lines = [
        "# Proposed by `warn init`. Confirm what was understood with `warn check`.",
        _line("title", title, "heads each bulletin"),
        _line("frequency", calendar.frequency, "monthly, weekly or yearly"),
        *([_line("week_start", calendar.week_start, "monday (ISO) or sunday")] * (calendar.frequency == "weekly")),
        _line("horizons", [1] if calendar.frequency == "yearly" else [1, 2, 3], "periods ahead to forecast"),
        _line("schedule", "0 6 * * *", "when to look for new data, as in cron"),
        _line("timezone", "UTC", "such as Asia/Jakarta"),
        _line("language", "en", "en, id, es, pt or fr"),
        "",
        "[[source]]",
        _line("type", "file"),
        _line("path", path, "from this file; a folder or a glob also works"),
        *(_line(key, value, _COMMENTS[key]) for key, value in keys.items()),
    ]
    if columns:
        lines += [
            "",
            "[source.columns]  # only these are read",
        ]
        lines += [_line(key, name, _doubt(key, name, proposal)) for key, name in columns.items()]
    if boundaries:
        lines += ["", "[boundaries]", *(_line(key, value) for key, value in boundaries.items())]
    else:
        lines += ["", "# For a map:", "# [boundaries]", '# path = "districts.geojson"']
    if proposal.target == "incidence":
        lines += ["", "[risk]", _line("target", "incidence"), _line("scheme", "value")]
        lines.append(_line("thresholds", [55, 100], "CONFIRM: where medium and high begin, in the file's units"))
    else:
        lines += [
            "",
            "# With a population, classes follow incidence; without one, each district's earlier years.",
            "# [risk]",
            '# scheme = "incidence"',
            "# thresholds = [55, 100]  # cases per 100,000 a year: where medium and high begin",
        ]
    return "\n".join(lines) + "\n" + _CHANNEL


def _doubt(key: str, chosen: str | list[str], proposal: Proposal) -> str:
    if chosen == SHEET_NAME:
        return "CONFIRM: each sheet is a district"
    if key != "disease_cases" or len(proposal.counts) < 2:
        return ""
    return f"CONFIRM: one of {some(map(_value, proposal.counts))}, or a list to add up"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_value(key)} = {_value(item)}" for key, item in value.items()) + " }"
    # JSON's strings and arrays are TOML's too, but for the delete character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _line(key: str, value: Any, comment: str = "") -> str:
    text = f"{key} = {_value(value)}"
    return f"{text:<28}  # {comment}" if comment else text
