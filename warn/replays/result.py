"""A replay as DataFrames, for the Python API."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from warn.replays.account import account
from warn.replays.running import Replay

_CHANGE_COLUMNS = {"origin": "origin", "kind": "kind", "location": "location", "name": "name", "before": "from"}
_CHANGE_COLUMNS |= {"after": "to", "period": "time_period", "probability": "probability", "unusual": "unusual"}


@dataclass(frozen=True)
class ReplayResult:
    bulletins: pd.DataFrame
    """The period, subject and text of each bulletin."""
    alerts: pd.DataFrame
    """Every change, with the outcome of each warning."""
    account: str
    """What `warn replay` prints at its end."""
    front_page: Path | None


def replay_result(replay: Replay, *, has_site: bool) -> ReplayResult:
    bulletins = [(each.period, each.subject, each.outcome.text) for each in replay.cycles if each.subject]
    outcomes = {(judged.warning.origin, judged.warning.location): judged.outcome for judged in replay.warnings}
    alerts = [
        [
            *(getattr(change, field) for field in _CHANGE_COLUMNS),
            outcomes.get((change.origin, change.location)) if change.kind == "forecast" else None,
        ]
        for each in replay.cycles
        for change in each.outcome.changes
    ]
    return ReplayResult(
        pd.DataFrame(bulletins, columns=["time_period", "subject", "text"]),
        pd.DataFrame(alerts, columns=[*_CHANGE_COLUMNS.values(), "outcome"]),
        "\n".join(account(replay)),
        replay.front_page if has_site else None,
    )
