"""A situation as DataFrames, for the Python API."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from warn.core.risk.scale import NO_CLASS
from warn.history import BASES, Status
from warn.situations import Situation
from warn.situations.outlook import AreaTotal
from warn.situations.places import PlaceNow

_NUMBERS = ("value", "full_count", "usual", "deaths", "case_fatality", "expected", "excess")


@dataclass(frozen=True)
class SituationTables:
    origin: str
    districts: pd.DataFrame
    areas: pd.DataFrame
    priorities: pd.DataFrame
    """The rows of `districts` that are worth a visit, worst first."""
    outlook: pd.DataFrame
    """Each area's total in each period ahead, over the job's horizons together, and over the half-year."""


def situation_tables(situation: Situation) -> SituationTables:
    areas = list(situation.area.values())
    districts = _table(_latest(situation, now) | _of_district(now) for now in situation.district.values())
    totals = [
        (now.location, now.name, span, total.periods[0], total.periods[-1], *total[1:])
        for now in areas
        for span, total in _totals(now)
    ]
    columns = ["location", "name", "span", "first_period", "last_period", *AreaTotal._fields[1:]]
    return SituationTables(
        situation.forecast.origin,
        districts,
        _table(_latest(situation, now) | {"state": now.class_name} for now in areas),
        districts.iloc[situation.priorities.rows].reset_index(drop=True),
        pd.DataFrame(totals, columns=columns).astype({"usual": float}),
    )


def _table(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    return table.astype({name: float for name in _NUMBERS if name in table})


def _latest(situation: Situation, now: PlaceNow) -> dict[str, Any]:
    latest, (deaths, share) = now.latest, situation.deaths_in(now) or (None, None)
    return {
        "location": now.location,
        "name": now.name,
        "parent": now.parent,
        "time_period": now.period,
        "value": latest and latest.value,
        "basis": latest.basis if latest else BASES[Status.MISSING],
        "full_count": latest and latest.likely,
        "usual": latest and latest.usual,
        "direction": now.direction,
        "deaths": deaths,
        "case_fatality": share,
    }


def _of_district(now: PlaceNow) -> dict[str, Any]:
    forecast = None if now.forecast_rank == NO_CLASS else now.history.classes[now.forecast_rank]
    excess = None if now.expected is None else now.excess
    return {"class": now.class_name, "forecast_class": forecast, "expected": now.expected, "excess": excess}


def _totals(now: PlaceNow) -> list[tuple[str, AreaTotal]]:
    if (outlook := now.outlook) is None:
        return []
    spans = [*(("period", total) for total in outlook.by_horizon.values()), ("short term", outlook.near)]
    return [*spans, *([("half-year", outlook.half_year)] if outlook.half_year else [])]
