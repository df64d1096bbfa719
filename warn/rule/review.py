"""The alert rule: what has changed since readers were last told.

Its promise: after every review, what readers hold of a district is at least as bad as its latest report. It compares
what is true now with the ledger, and never with the clock, so it gives the same answer after any downtime.

A district's alert level rises with any report in a higher class. It steps down to the highest class of the last `calm`
final reports. A count so far can raise it, but not lower it. Each review announces:

1. `correction`: an announced move that revised data has made wrong, up to CORRECTABLE_PERIODS before the origin.
2. `observed`: each rise of the alert level. One that is already over is still news if it is within RECENT_PERIODS.
3. `fall`: each step down, unless the late reports that are expected would undo it.
4. `worsening`: in the highest class, a count that is twice that of the last escalation, and clearly more than chance.
5. `forecast`: a forecast class above the alert level, unless a warning as high and as soon still stands. A warning
   stands until its class is reported, or until the origin passes its period.
6. `area` and `area_fall`: any move of an area's state. `history/areas.py` says what the states are.

A first review starts from the latest reports, so only the moves from the origin on are news.

Reports and states are read as they were given, so no check can hide bad news. Good news that rests on a held count
then waits, and readers keep their level. Warnings are found last, against that level.

`reported.py` does 1 to 4, `warnings.py` does 5, and `holding.py` makes good news wait.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from warn.core.areas import STATES
from warn.core.periods import Frequency
from warn.history import Status
from warn.rule.changes import Change
from warn.rule.holding import hold_good_news
from warn.rule.ledger import Ledger, Told
from warn.rule.reported import Window, review_reports
from warn.rule.warnings import review_forecast
from warn.situation import Situation

RECENT_PERIODS: dict[Frequency, int] = {"weekly": 8, "monthly": 3, "yearly": 3}
"""A rise that is already over is still news if it is at most this many periods before the last review's origin."""
CORRECTABLE_PERIODS = 24


@dataclass(frozen=True)
class Review:
    changes: tuple[Change, ...]
    """What is new."""
    standing: tuple[Change, ...]
    """Forecast rises that are not announced again, because an earlier warning still stands."""
    present: tuple[Change, ...]
    """The moves at the origin or after it, every forecast rise and every raised area, announced before or not."""
    ledger: Ledger

    @property
    def for_newcomers(self) -> tuple[Change, ...]:
        """What a new recipient is told: the news, and the present situation too."""
        return tuple(dict.fromkeys((*self.changes, *self.present)))


def review(situation: Situation, ledger: Ledger | None, *, new_thresholds: bool = False) -> Review:
    """The ledger is None on a first run. `new_thresholds` says that the job's classes have just been redefined."""
    forecast = situation.forecast
    history, origin, calendar = forecast.history.as_given, forecast.origin, forecast.panel.calendar
    old = ledger or Ledger(origin, origin, origin)
    window = Window(
        news_from=old.recent_from,
        recent_from=calendar.shift(origin, -RECENT_PERIODS[calendar.frequency]),
        correctable_from=calendar.shift(origin, -CORRECTABLE_PERIODS),
    )

    moves: list[Change] = []
    districts = dict(old.districts)
    for row, location in enumerate(history.locations):
        told = old.districts.get(location, Told()) if ledger else None
        found, districts[location] = review_reports(history, row, told, window, new_thresholds=new_thresholds)
        moves += found
    states = situation.areas.as_given.states_at(forecast.origin_column)
    moves, held = hold_good_news([*moves, *_area_moves(origin, old.states, states)], old, situation)
    new = Ledger(origin, history.panel.periods[-1], window.recent_from, districts, (), old.states | states, held)
    warned, standing, warnings = review_forecast(forecast, new.levels_for_readers(history.classes), old.warnings)

    changes = sorted([*moves, *warned], key=lambda change: change.is_about_area)
    moved = {change.location for change in changes if change.is_about_area}
    present = [
        *(move for place in history.locations for move in districts[place].moves if move.period >= origin),
        *warned,
        *standing,
        *(rise for rise in _area_moves(origin, {}, states) if rise.location not in moved),
    ]

    def described(some: Iterable[Change]) -> tuple[Change, ...]:
        regraded = set(changes) if new_thresholds else ()
        return tuple(_described(change, situation, change in regraded) for change in some)

    waiting = set(held)
    present = [change for change in present if change not in waiting]
    return Review(described(changes), described(standing), described(present), replace(new, warnings=warnings))


def _area_moves(origin: str, before: Mapping[str, str], now: Mapping[str, str]) -> Iterator[Change]:
    for location, state in now.items():
        if step := STATES.index(state) - STATES.index(before.get(location, STATES[0])):
            yield Change("area" if step > 0 else "area_fall", location, origin, before.get(location), state)


def _described(change: Change, situation: Situation, new_thresholds: bool) -> Change:
    """The change with all that a reader needs, so that it can be told even if nothing else can."""
    history = situation.areas if change.is_about_area else situation.districts
    row, column = history.rows[change.location], history.columns.get(change.period)
    is_move = not change.is_about_area and change.kind != "forecast"
    return replace(
        change,
        name=history.places[row].name,
        origin=situation.forecast.origin,
        so_far=is_move and column is not None and history.status.item(row, column) == Status.SO_FAR,
        new_thresholds=new_thresholds and not change.is_about_area,
    )
