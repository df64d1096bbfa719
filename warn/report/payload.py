"""A bulletin as data, for webhooks and other systems."""

from typing import Any

import numpy as np

from warn.core.late_reports import FullCount
from warn.report.figures import Figures
from warn.report.overview import AreaNow, Overview
from warn.report.situation import Edition
from warn.rule.changes import Change
from warn.rule.outlook import AreaTotal, Outlook


def payload(figures: Figures, edition: Edition, overview: Overview) -> dict[str, Any]:
    situation = figures.situation

    def entry(change: Change) -> dict[str, Any]:
        observation = None if change.kind == "forecast" else figures.observation(change.location, change.period)
        latest = observation or figures.latest(change.location)
        return {
            "kind": change.kind,
            "location": change.location,
            "name": figures.name(change.location),
            "from": change.before,
            "to": change.after,
            "time_period": change.period,
            "probability": None if change.probability is None else round(float(change.probability), 6),
            "new_thresholds": change.new_thresholds,
            "so_far": change.so_far,
            "value": observation.value if observation else None,
            "full_count": _full_count(observation.full if observation else None),
            "borrowed_thresholds": bool(latest and latest.borrowed),
            "shared_out": bool(observation and observation.shared_out),
            "doubts": [doubt.cause for doubt in figures.doubts_of(change)],
        }

    table = situation.forecast.table()
    if edition.locations is not None:
        table = table[table["location"].isin(edition.locations)]
    columns, rows = table.columns.tolist(), np.where(table.isna(), np.array(None), table.to_numpy(object)).tolist()
    return {
        "job": situation.job.name,
        "origin": situation.forecast.origin,
        "week_start": situation.job.week_start,
        "reason": edition.reason,
        "overdue": situation.overdue,
        "escalations": [
            entry(change) for change in edition.changes if change.is_escalation and not change.is_about_area
        ],
        "corrections": [entry(change) for change in edition.changes if change.kind == "correction"],
        "falls": [entry(change) for change in edition.changes if change.kind == "fall"],
        "areas": [_area(now) for now in overview.areas],
        "priorities": [_priority(figures, location) for location in overview.priorities],
        "alert_levels": {
            location: figures.classes[rank]
            for location in overview.locations
            if (rank := figures.alert_rank(location)) > 0
        },
        "doubts": [
            doubt.as_data(situation.job.name)
            for doubt in situation.doubts
            if edition.locations is None or not doubt.locations or edition.locations & set(figures.locations_in(doubt))
        ],
        "classes": list(situation.scale.classes),
        "forecasts": [dict(zip(columns, row, strict=True)) for row in rows],
    }


def _area(now: AreaNow) -> dict[str, Any]:
    by_horizon = now.outlook.by_horizon if now.outlook else {}
    return {
        "location": now.area.location,
        "name": now.area.name,
        "parent": now.area.parent,
        "time_period": now.period,
        "state": now.state,
        "previous_state": now.previous_state,
        "value": now.value,
        "full_count": _full_count(now.full),
        "state_is_estimated": now.rests_on_estimate,
        "usual": _rounded(now.usual),
        "reporting": now.reporting,
        "forecasts": [
            {"time_period": total.periods[0], "horizon": horizon, **_total(total)}
            for horizon, total in by_horizon.items()
        ],
        "outlook": _half_year(now.outlook),
    }


def _half_year(outlook: Outlook | None) -> dict[str, Any] | None:
    if not (outlook and outlook.half_year and outlook.peak):
        return None
    peak, total = outlook.peak.periods[0], outlook.half_year
    return {"periods": list(total.periods), **_total(total), "peak": peak, "districts": outlook.districts}


def _total(total: AreaTotal) -> dict[str, Any]:
    return {name: value for name, value in total._asdict().items() if name != "periods"}


def _priority(figures: Figures, location: str) -> dict[str, Any]:
    row, latest = figures.rows[location], figures.latest(location)
    assert latest, "only a district with a report is a priority"
    return {
        "location": location,
        "name": figures.name(location),
        "value": latest.value,
        "full_count": _full_count(latest.full),
        "usual": _rounded(latest.usual),
        "expected": _rounded(np.nansum(figures.priorities.expected[row])),
        "excess": _rounded(figures.priorities.excess[row]),
    }


def _full_count(full: FullCount | None) -> dict[str, float] | None:
    if full is None:
        return None
    return {"mean": full.value, "lower_80": full.lower, "upper_80": full.upper, "known_share": round(full.share, 2)}


def _rounded(number: float | None) -> float | None:
    return None if number is None else round(float(number), 2)
