"""A bulletin as data, for webhooks and other systems."""

from datetime import datetime
from typing import Any

import numpy as np

from warn.core.late_reports import FullCount
from warn.core.marks import Alert
from warn.history import BASES, Status
from warn.history.areas import AreaHistory
from warn.job.settings import Job
from warn.report.briefing import Briefing
from warn.report.edition import Edition
from warn.report.last_resort import news
from warn.report.moves import observation_of
from warn.rule.changes import Change
from warn.situations import Followed, Situation
from warn.situations.outlook import AreaTotal, Outlook
from warn.situations.places import PlaceNow


def payload(briefing: Briefing, edition: Edition, followed: Followed) -> dict[str, Any]:
    job, situation = briefing.job, briefing.situation

    def details(change: Change) -> dict[str, Any]:
        if not change.is_about_class:
            return {}
        observation = observation_of(situation, change)
        latest = observation or situation.district[change.location].latest
        return {
            "value": observation and observation.value,
            "basis": observation and observation.basis,
            "full_count": _full_count(observation and observation.full),
            "borrowed_thresholds": bool(latest and latest.borrowed),
            "shared_out": bool(observation and observation.status == Status.SHARED_OUT),
            "doubts": [doubt.cause for doubt in briefing.doubts_of(change)],
        }

    table = situation.forecast.table()
    if edition.locations is not None:
        table = table[table["location"].isin(edition.locations)]
    columns, rows = table.columns.tolist(), np.where(table.isna(), np.array(None), table.to_numpy(object)).tolist()
    return news(job, edition, situation.forecast.origin, details) | {
        "overdue": briefing.overdue,
        "areas": [_area(now, situation.areas, edition) | _deaths(situation, now) for now in followed.areas],
        "priorities": [_priority(now) | _deaths(situation, now) for now in followed.priorities],
        "marks": [_mark(alert, job) for alert in briefing.open_alerts(followed) if alert.mark],
        "alert_levels": {now.location: now.history.classes[now.level] for now in followed.districts if now.level > 0},
        "doubts": [
            doubt.as_data(job.name)
            for doubt in briefing.doubts
            if edition.locations is None or not doubt.locations or edition.locations & set(briefing.locations_in(doubt))
        ],
        "forecasts": [dict(zip(columns, row, strict=True)) for row in rows],
    }


def _latest(now: PlaceNow) -> dict[str, Any]:
    latest = now.latest
    return {
        "location": now.location,
        "name": now.name,
        "time_period": now.period,
        "value": latest and latest.value,
        "basis": latest.basis if latest else BASES[Status.MISSING],
        "full_count": _full_count(latest and latest.full),
        "usual": _rounded(latest and latest.usual),
    }


def _deaths(situation: Situation, now: PlaceNow) -> dict[str, Any]:
    deaths, share = situation.deaths_in(now) or (None, None)
    return {"deaths": deaths, "case_fatality": share and round(share, 6)}


def _mark(alert: Alert, job: Job) -> dict[str, Any]:
    assert alert.mark
    marked_at = datetime.fromtimestamp(alert.mark.marked_at, job.zone).isoformat(timespec="seconds")
    said = {"status": alert.mark.status, "note": alert.mark.note, "by": alert.mark.author, "marked_at": marked_at}
    return {"kind": alert.kind, "location": alert.location, "name": alert.name, **said}


def _priority(now: PlaceNow) -> dict[str, Any]:
    return _latest(now) | {"expected": _rounded(now.expected), "excess": _rounded(now.excess)}


def _area(now: PlaceNow, areas: AreaHistory, edition: Edition) -> dict[str, Any]:
    by_horizon = now.outlook.by_horizon if now.outlook else {}
    return _latest(now) | {
        "parent": now.parent,
        "state": now.class_name,
        "previous_state": edition.state_before(now.location, now.class_name),
        "state_is_estimated": bool(now.latest and areas.rests_on_estimate(now.latest)),
        "reporting": int(areas.reporting[now.row, areas.columns[now.period]]),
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


def _full_count(full: FullCount | None) -> dict[str, float] | None:
    if full is None:
        return None
    return {"mean": full.value, "lower_80": full.lower, "upper_80": full.upper, "known_share": round(full.share, 2)}


def _rounded(number: float | None) -> float | None:
    return None if number is None else round(float(number), 2)
