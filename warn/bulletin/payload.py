"""A bulletin as data, for webhooks and other systems."""

from typing import Any

from warn.bulletin.figures import Figures
from warn.bulletin.situation import Edition
from warn.rule.changes import Change


def payload(figures: Figures, edition: Edition) -> dict[str, Any]:
    situation = figures.situation

    def entry(change: Change) -> dict[str, Any]:
        return {
            "kind": change.kind,
            "location": change.location,
            "name": figures.name(change.location),
            "from": change.before,
            "to": change.after,
            "time_period": change.period,
            "probability": None if change.probability is None else round(float(change.probability), 6),
            "new_thresholds": change.new_thresholds,
        }

    table = situation.forecast.table()
    if edition.locations is not None:
        table = table[table["location"].isin(edition.locations)]
    return {
        "job": situation.job.name,
        "origin": situation.forecast.origin,
        "week_start": situation.job.week_start,
        "reason": edition.reason,
        "overdue": situation.overdue,
        "escalations": [entry(change) for change in edition.changes if change.is_escalation],
        "corrections": [entry(change) for change in edition.changes if change.kind == "correction"],
        "falls": [entry(change) for change in edition.changes if change.kind == "fall"],
        "classes": list(situation.scale.classes),
        "forecasts": table.astype(object).where(table.notna(), None).to_dict("records"),
    }
