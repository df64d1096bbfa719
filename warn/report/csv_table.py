"""The attached table. It has every district, even those that the bulletin has no room for."""

import io
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from warn.base.csv_output import write_csv
from warn.core.risk.scale import NO_CLASS
from warn.history import BASES, Status
from warn.history.deaths import fatality
from warn.report.moves import by_district
from warn.report.phrases import Phrases
from warn.rule.changes import Change
from warn.situations.places import PlaceNow

FULL_COUNT_COLUMNS = ("full_count", "full_lower_80", "full_upper_80")


def bulletin_table(phrases: Phrases, changes: Sequence[Change]) -> bytes:
    """A row for each district's latest report, each change and each forecast. Districts with changes come first."""
    columns = ["location", "name", "time_period", "basis", "class", "change", "from", "probability", "new_thresholds"]
    thresholds, chances = _class_columns(phrases.classes)
    columns += ["value", "lower_80", "upper_80", *thresholds, *chances]
    columns += ["usual", "borrowed_thresholds", "priority", *FULL_COUNT_COLUMNS]
    columns += ["mark", *(["deaths", "case_fatality"] if phrases.situation.deaths else [])]
    of_counts = by_district(c for c in phrases.edition.changes if c.count and not c.is_about_area)
    rows, priorities = [], {now.location: place for place, now in enumerate(phrases.followed.priorities, 1)}
    districts = by_district(changes)
    for location in dict.fromkeys([*districts, *of_counts, *(now.location for now in phrases.followed.districts)]):
        now = phrases.situation.district[location]
        district = {"location": location, "name": now.name, "priority": priorities.get(location)}
        alert, own = phrases.briefing.alert_of(now), [*districts.get(location, ()), *of_counts.get(location, ())]
        district["mark"] = alert.mark.status if alert and alert.mark else None
        rows += [row | district for row in _rows(phrases, now, own)]
    table = pd.DataFrame(rows, columns=columns)
    if phrases.is_count:
        table[thresholds] = np.ceil(table[thresholds].astype(float))  # The text rounds them up too.
    stream = io.StringIO()
    write_csv(table.round(6), stream)
    return stream.getvalue().encode("utf-8-sig")  # Without the mark, Excel misreads accented names.


@cache
def _class_columns(classes: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """For each class above the lowest, the column of its threshold and that of its probability."""
    return [f"threshold_{name}" for name in classes[1:]], [f"p_{name}_or_higher" for name in classes[1:]]


def _rows(phrases: Phrases, now: PlaceNow, changes: list[Change]) -> list[dict[str, Any]]:
    thresholds, chances = _class_columns(phrases.classes)

    def graded(rank: int, cuts: tuple[float, ...]) -> dict[str, Any]:
        return {
            "class": None if rank == NO_CLASS else phrases.classes[rank],
            **dict(zip(thresholds, cuts, strict=True)),
        }

    latest, classed = now.latest, now.classed
    periods: dict[str, dict[str, Any]] = {}
    if not latest or latest.period < phrases.forecast.origin:
        periods[phrases.forecast.origin] = {"basis": BASES[Status.MISSING]}
    announced = [change.period for change in changes if change.kind != "forecast"]
    for period in {*announced, *(report.period for report in (latest, classed) if report)}:
        observation = phrases.history.observed(now.location, period)
        periods[period] = (
            {
                "basis": observation.basis,
                **dict(zip(FULL_COUNT_COLUMNS, observation.full or (), strict=False)),
                "value": observation.value,
                "usual": observation.usual and round(observation.usual, 2),
                "borrowed_thresholds": "yes" if observation.borrowed else None,
                **graded(observation.rank, observation.cuts),
            }
            if observation
            else {"basis": BASES[Status.MISSING]}
        )
    warned = {change.period for change in changes if change.kind == "forecast"}
    for projection in now.projections:
        if projection.period in periods and projection.period not in warned:
            continue  # A period has one row, and a count so far that gives the district its class comes first.
        periods[projection.period] = {
            "basis": "estimate" if phrases.briefing.is_elapsed(projection.period) else "forecast",
            **graded(projection.rank, projection.cuts),
            **dict(zip(("lower_80", "value", "upper_80"), projection.spread or (), strict=False)),
            **dict(zip(chances, projection.reached[1:], strict=True)),
        }
    rows = []
    for period, row in sorted(periods.items()):
        if (deaths := phrases.situation.deaths) and (column := phrases.history.columns.get(period)) is not None:
            found = fatality(phrases.history, deaths.districts, now.members, slice(column, column + 1))
            row.update(zip(("deaths", "case_fatality"), found or (), strict=False))
        told = [
            {
                "change": "rise" if change.kind in ("observed", "forecast") else change.kind,
                "from": None if change.count else change.before,
                "probability": change.probability,
                "new_thresholds": "yes" if change.new_thresholds else None,
            }
            for change in changes
            if change.period == period
        ]
        rows += [{"time_period": period, **row, **change} for change in told or [{}]]
    return rows
