"""Issued forecasts, and the changes that they announced."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlite_utils import Database

from warn.errors import WarnError
from warn.rule.changes import Change
from warn.store.database import insert
from warn.store.quantiles import add_quantiles

if TYPE_CHECKING:
    import pandas as pd

    from warn.evaluation.outcomes import Outcomes
    from warn.evaluation.outlooks import OutlookRecord
    from warn.forecasting import Forecast
    from warn.history import History
    from warn.history.districts import DistrictHistory
    from warn.situations import Situation

_RANGE = ["median", "lower_80", "upper_80"]
_ISSUED_AT = "strftime('%Y-%m-%dT%H:%M:%SZ', issued_at, 'unixepoch') as issued_at"


@dataclass(frozen=True)
class Issued:
    id: int
    origin: str
    issued_at: float
    basis: str
    """The fingerprint of the data and the settings that it was made from."""
    model: str
    grading: dict[str, Any]
    """The settings that defined its classes."""


def issued_forecasts(db: Database, job: str) -> Iterator[Issued]:
    """Newest first."""
    query = "select id, origin, issued_at, basis, model, grading from forecasts where job = ? order by id desc"
    for row in db.query(query, [job]):
        yield Issued(**{**row, "grading": json.loads(row["grading"])})


def latest_forecast(db: Database, job: str) -> Issued | None:
    return next(issued_forecasts(db, job), None)


def is_superseded(db: Database, job: str, forecast: int | None) -> bool:
    newest = latest_forecast(db, job)
    return forecast is not None and newest is not None and forecast < newest.id


def required_forecast(db: Database, job: str) -> Issued:
    if issued := latest_forecast(db, job):
        return issued
    raise WarnError(f"{job} has no forecast yet; run `warn forecast --now {job}`")


def last_per_origin(forecasts: Iterator[Issued]) -> list[Issued]:
    """Of forecasts given newest first, the last one from each origin, in the order of their origins."""
    latest: dict[str, Issued] = {}
    for forecast in forecasts:
        latest.setdefault(forecast.origin, forecast)
    return [latest[origin] for origin in sorted(latest)]


def forecast_table(db: Database, forecast: Issued) -> "pd.DataFrame":
    """The rows as `Forecast.table` gave them."""
    import pandas as pd

    classes = forecast.grading["classes"]
    probabilities = ", ".join(f"json_extract(probabilities, '$[{rank}]')" for rank in range(len(classes)))
    rows = db.execute(
        f"""select location, ?, time_period, horizon, class, {probabilities}, median, lower_80, upper_80
            from forecast_rows where forecast = ? order by rowid""",
        [forecast.origin, forecast.id],
    )
    columns = ["location", "origin", "time_period", "horizon", "class", *(f"p_{name}" for name in classes), *_RANGE]
    table = pd.DataFrame(rows.fetchall(), columns=columns)
    return table.drop(columns=_RANGE) if table["median"].isna().all() else table


def add_forecast(
    db: Database, job: str, forecast: "Forecast", *, basis: str, grading: Mapping[str, Any], now: float
) -> int:
    row = {"job": job, "origin": forecast.origin, "issued_at": now, "basis": basis, "model": forecast.plan.model.name}
    identifier = insert(db, "forecasts", {**row, "grading": json.dumps(grading)})
    table = forecast.table()
    probabilities = table[[f"p_{name}" for name in forecast.scale.classes]].to_numpy().tolist()
    table = table.assign(forecast=identifier, probabilities=list(map(str, probabilities)))
    columns = ["forecast", "location", "time_period", "horizon", "class", "probabilities", *_RANGE]
    db.conn.executemany(
        "insert into forecast_rows values (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        table.reindex(columns=columns).to_numpy(object).tolist(),
    )
    add_quantiles(db, identifier, forecast)
    return identifier


def set_outlooks(db: Database, forecast: int, situation: "Situation") -> None:
    """They replace any that the forecast had, because the areas can change while the forecast stays the same."""
    db.execute("delete from area_forecasts where forecast = ?", [forecast])
    db.execute("delete from near_totals where forecast = ?", [forecast])
    rows = []
    for area in situation.areas.places:
        if outlook := situation.outlooks.get(area.location):
            near, members = outlook.near, json.dumps([situation.districts.locations[row] for row in outlook.members])
            db.execute(
                "insert into near_totals values (?, ?, ?, ?, ?, ?, ?)",
                [forecast, area.location, json.dumps(near.periods), near.median, near.lower_80, near.upper_80, members],
            )
            totals = [(horizon, total, None) for horizon, total in outlook.by_horizon.items()]
            half_year = (
                [(None, outlook.half_year, outlook.peak.periods[0])] if outlook.half_year and outlook.peak else []
            )
            about = (forecast, area.location, area.name, area.parent, outlook.districts)
            rows += [
                (*about, horizon, periods[0], periods[-1], *figures, peak)
                for horizon, (periods, *figures), peak in (*totals, *half_year)
            ]
    db.conn.executemany(f"insert into area_forecasts values ({', '.join('?' * 14)})", rows)


def stored_outlooks(db: Database, forecasts: Sequence[Issued], *, half_year: bool) -> tuple[list[str], list[Any]]:
    """The column names, and the areas' totals for the half-year or else for each period."""
    when = "first_period, last_period" if half_year else "first_period as time_period, horizon"
    rows = db.execute(
        f"""select location, name, area_forecasts.parent, origin, {when}, mean, median, lower_80, upper_80, usual,
                   districts, {"peak," * half_year} {_ISSUED_AT}
            from json_each(?) as chosen join area_forecasts on forecast = chosen.value
            join forecasts on forecast = forecasts.id
            where (horizon is null) = ? order by chosen.key, area_forecasts.rowid""",
        [json.dumps([forecast.id for forecast in forecasts]), half_year],
    )
    return [column[0] for column in rows.description], rows.fetchall()


def outlook_record(db: Database, job: str, districts: "History", areas: "History", since: str = "") -> "OutlookRecord":
    """How the totals that end in or after `since` turned out. Of each origin, the last outlook counts."""
    from warn.evaluation.outlooks import IssuedTotal, judge_outlooks

    def all_of(area: str, count: int) -> list[str]:
        """Earlier releases kept only the number of districts. That names them if it is all that the area has."""
        rows = areas.members[areas.rows[area]].tolist() if area in areas.rows else []
        return [districts.locations[row] for row in rows if len(rows) == count]

    def totals(forecast: Issued) -> Iterator[IssuedTotal]:
        rows = db.execute(
            """select location, 'short term', periods, lower_80, upper_80, members, 0 from near_totals
               where forecast = :id and json_extract(periods, '$[#-1]') >= :since
               union all
               select location, 'half-year', json_array(first_period, last_period), half.lower_80, half.upper_80,
                      members, districts
               from area_forecasts as half left join near_totals using (forecast, location)
               where forecast = :id and horizon is null and last_period >= :since""",
            {"id": forecast.id, "since": since},
        )
        for area, span, when, lower, upper, members, count in rows:
            periods = calendar.span(*json.loads(when)) if span == "half-year" else json.loads(when)
            locations = json.loads(members) if members else all_of(area, count)
            yield IssuedTotal(area, span, forecast.origin, periods, lower, upper, locations)

    calendar, target = districts.panel.calendar, districts.panel.target
    issued = last_per_origin(issued_forecasts(db, job))
    comparable = (each for each in issued if calendar.labels(each.origin) and each.grading["target"] == target)
    # The job's horizons can be the half-year itself, which must then count once.
    distinct = ({(total.area, *total.periods): total for total in totals(each)} for each in comparable)
    return judge_outlooks((total for of_forecast in distinct for total in of_forecast.values()), districts)


def add_changes(db: Database, forecast: int, changes: Sequence[Change]) -> None:
    db.conn.executemany(
        """insert into changes values
           (:forecast, :kind, :location, :name, :period, :before, :after, :probability, :new_thresholds, :so_far,
            :unusual, :value, :earlier_value)""",
        ({**vars(change), "forecast": forecast} for change in changes),
    )


def stored_changes(db: Database, job: str) -> tuple[list[str], list[Any]]:
    """The column names, and a row for every change that the job has recorded."""
    rows = db.execute(
        f"""select kind, location, name, before as "from", after as "to", period as time_period, probability,
                  new_thresholds, origin, {_ISSUED_AT}, so_far, unusual
           from changes join forecasts on forecast = forecasts.id where job = ? order by changes.rowid""",
        [job],
    )
    return [column[0] for column in rows.description], rows.fetchall()


def recorded_changes(db: Database, job: str, kinds: Sequence[str], since: str = "") -> list[Change]:
    """The changes of some kinds from one origin on, oldest first."""
    rows = db.query(
        """select kind, location, name, period, before, after, probability, value, earlier_value, origin, forecast
           from changes join forecasts on forecast = forecasts.id
           where job = ? and origin >= ? and kind in (select value from json_each(?)) order by changes.rowid""",
        [job, since, json.dumps(kinds)],
    )
    return [Change(**row) for row in rows]


def corrected_by(db: Database, job: str) -> dict[int, int]:
    """For each forecast that announced something wrong, the last forecast that took some of it back."""
    rows = db.execute(
        """select wrong.forecast, max(fix.forecast) from changes as fix
           join forecasts as own on own.id = fix.forecast and own.job = :job
           join changes as wrong on wrong.location = fix.location and wrong.period = fix.period
           join forecasts as earlier on earlier.id = wrong.forecast and earlier.job = :job and earlier.id < own.id
           where fix.kind like '%correction' and wrong.kind not in ('forecast', 'area', 'area_fall')
           group by wrong.forecast""",
        {"job": job},
    )
    return dict(rows.fetchall())


def warning_outcomes(db: Database, job: str, history: "DistrictHistory", new: Sequence[Change] = ()) -> "Outcomes":
    """How the job's warnings turned out, and the rises since it began. `new` has changes that are not yet stored."""
    from warn.core.risk.scale import grading_of
    from warn.evaluation.outcomes import judge_issued

    issued, present = list(issued_forecasts(db, job)), grading_of(history.risk, history.scale)
    gradings: dict[int | None, dict[str, Any]] = {None: present} | {each.id: each.grading for each in issued}
    warnings = [*recorded_changes(db, job, ["forecast"]), *(change for change in new if change.kind == "forecast")]
    # A forecast from the present origin cannot have foreseen a count that is already in.
    origin = history.periods[history.origin]
    by_origin = {each.origin: each.grading for each in last_per_origin(iter(issued)) if each.origin < origin}
    found = judge_issued([(warning, gradings[warning.forecast]) for warning in warnings], by_origin, history)
    rises = [*recorded_changes(db, job, ["observed"]), *(change for change in new if change.kind == "observed")]
    return found.as_announced([rise for rise in rises if history.panel.calendar.labels(rise.period)], history)


def is_no_better_than_baseline(db: Database, job: str, history: "DistrictHistory", horizon: int) -> bool:
    """It is judged on the last forecasts that had today's classes."""
    from warn.core.risk.scale import grading_of
    from warn.evaluation.baseline import MOST_DISTRICTS, ORIGINS, is_no_better

    def probabilities(forecast: Issued) -> dict[str, list[float]]:
        query = "select location, probabilities from forecast_rows where forecast = ? and horizon = ? limit ?"
        return {place: json.loads(each) for place, each in db.execute(query, [forecast.id, horizon, MOST_DISTRICTS])}

    present = grading_of(history.risk, history.scale)
    issued = [each for each in last_per_origin(issued_forecasts(db, job)) if each.grading == present]
    return is_no_better({each.origin: probabilities(each) for each in issued[-ORIGINS:]}, horizon, history)
