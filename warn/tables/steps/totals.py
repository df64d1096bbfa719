"""Finds the places that are not districts: totals under a place's name, and cases of unknown place."""

from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.arrays import Floats, Ints
from warn.base.text import some
from warn.core.batch import Request
from warn.core.districts import fold, spelling
from warn.errors import InputError
from warn.tables.cells.labels import coded, matching
from warn.tables.cells.numbers import BLANKS
from warn.tables.cells.vocabulary import is_unknown, may_be_place_or_total
from warn.tables.settings import TableSettings
from warn.tables.tidy import FEWEST_CASES, FEWEST_PERIODS, TidyTable, comparable, nearly_equal, places_in

_CASES_IN_ONE_PERIOD, _MANY_PARTS = 200, 5
"""With only a period or two, a sum is beyond chance if it has this many cases, from this many places."""
_LEVELS = 3
"""Totals are looked for at this many levels, such as provinces, regions and the nation."""
_MOST_PLACES_SOLVED, _LARGEST_TRIED = 200, 10
"""The slow search for sums in any order runs on at most this many places, if one of this many largest may be a sum."""


def without_named_places(tidy: TidyTable, settings: TableSettings, request: Request) -> TidyTable:
    """Leave out the places under `leave_out`, and a place with a name like Nacional if it is the sum of the rest."""
    places, listed = places_in(tidy.rows), set(map(spelling, settings.leave_out))
    words = {place: fold(name) for place in places if may_be_place_or_total(name := place.partition(" (")[0])}
    words = {place: word for place, word in words.items() if not settings.keeps(word)}
    totals = [place for place, word in words.items() if _adds_up(tidy.rows, words, word, request)]
    tidy = tidy.without_places([place for place in places if spelling(place) in listed], ", as the job asks")
    return tidy.without_places(totals, " as a total")


def _adds_up(table: pd.DataFrame, words: dict[str, str], word: str, request: Request) -> bool:
    """Whether the rows that are labelled with this word are about the sum of the other rows."""
    places, times = coded(table, "location"), table["time_period"].cat.codes.to_numpy()
    own, doubtful = matching(places, lambda place: words.get(place) == word), matching(places, words.__contains__)
    variable = next(filter(request.is_count, table.columns), None)
    if own.all() or variable is None:
        return not own.all()  # Rates and weather cannot be added, so the name alone decides.
    values = comparable(table, variable)
    whole = np.bincount(times, values * own)
    # Subtotals with a grand total are twice their parts. A total is half of the rest if those include subtotals.
    sums = [times_over * np.bincount(times, values * ~rows) for rows in (own, doubtful) for times_over in (1, 2, 0.5)]
    return any(nearly_equal(whole, parts) for parts in sums)


def without_unknown_places(tidy: TidyTable, settings: TableSettings) -> TidyTable:
    places = places_in(tidy.rows)
    # R writes NA for a blank name, but among two-letter codes NA is Naples.
    blanks = BLANKS if max(map(len, places), default=0) > 3 else ()

    def is_no_place(place: str) -> bool:
        described = tidy.districts.get(place)
        return place in blanks or is_unknown(place) or (described is not None and is_unknown(described.name))

    unknown = [place for place in places if is_no_place(place) and not settings.keeps(place)]
    if len(unknown) == len(places):
        raise InputError(f"the only district is {some(unknown)}; map another column as columns.location")
    return tidy.without_places(unknown, " as not a district")


def without_sums(tidy: TidyTable, settings: TableSettings, request: Request, former: list[str]) -> TidyTable:
    """Leave out the places that are exactly the sum of others in every period. The `former` sums need no test."""
    count = next(filter(request.is_count, tidy.rows.columns), None)
    found = _Series(tidy.rows, count).sums() if count else []
    totals = [place for place in dict.fromkeys([*found, *former]) if not settings.keeps(place)]
    return replace(tidy.without_places(totals, " as the sum of other districts"), totals=tuple(totals))


class _Series:
    """The counts of each place. Places are numbered in the order of their first rows."""

    def __init__(self, rows: pd.DataFrame, variable: str) -> None:
        self.rows, self.values = rows, comparable(rows, variable).round()
        self.codes, self.places = pd.factorize(rows["location"])
        self.times = rows["time_period"].cat.codes.to_numpy(np.int64)
        self.periods = int(self.times.max()) + 1
        self.cases = np.bincount(self.codes, self.values)
        self.periods_with_cases = np.bincount(self.codes, self.values > 0)
        # Each period gets a random weight, so that one number stands for a place's whole series. If some series add up
        # to another, so do their numbers.
        weights = np.random.default_rng(0).integers(1, 2**22, self.periods)
        self.fingerprints = np.bincount(self.codes, self.values * weights[self.times]).astype(float)

    def sums(self) -> list[str]:
        """The places that are sums. Those of one level, such as provinces, are set aside to find the next."""
        remaining, totals = np.flatnonzero(self.cases > 0), []
        for _ in range(_LEVELS):
            totals += self._beyond_chance(remaining, _sums_of_neighbours(self.fingerprints[remaining]))
            remaining = np.setdiff1d(remaining, totals).astype(int)
        if 2 < len(remaining) <= min(self.periods, _MOST_PLACES_SOLVED):
            places = len(self.places)
            grid = np.bincount(self.times * places + self.codes, self.values, self.periods * places).astype(float)
            totals += self._beyond_chance(remaining, _sums_in_any_order(grid.reshape(-1, places)[:, remaining]))
        return [str(self.places[code]) for code in totals]

    def _beyond_chance(self, places: Ints, sums: dict[int, Ints]) -> list[int]:
        """`sums` gives totals with their parts, each by its position in `places`."""
        return [places[total] for total, parts in sums.items() if self._is_real_sum(places[total], places[parts])]

    def _is_real_sum(self, total: int, parts: Ints) -> bool:
        cases, active = self.cases, self.periods_with_cases
        if active[total] < FEWEST_PERIODS:
            everyone = len(parts) == np.count_nonzero(cases) - 1
            return bool(everyone and len(parts) >= _MANY_PARTS and cases[total] >= _CASES_IN_ONE_PERIOD)
        # Parts that never have cases at the same time may be one renamed district, and another district may equal it.
        if active[parts].sum() == active[total] and self._follow_each_other(parts):
            return False
        # Series that are multiples of each other, as when cases are shared out by population, can add up by accident.
        return bool(cases[total] >= FEWEST_CASES and np.ptp(self.fingerprints[parts] / cases[parts]) > 1e-6)

    def _follow_each_other(self, parts: Ints) -> bool:
        with_cases = np.isin(self.codes, parts) & (self.values > 0)
        periods = self.rows["time_period"][with_cases].astype(str)
        spans = periods.groupby(self.codes[with_cases]).agg(["min", "max"]).sort_values("min").to_numpy()
        return bool((spans[1:, 0] > spans[:-1, 1]).all())


def _sums_of_neighbours(numbers: Floats) -> dict[int, Ints]:
    """Each position whose number is the sum of a run just after it, a run just before it, or all the others."""
    running = np.concatenate([[0], np.cumsum(numbers)])
    ends = {total: index for index, total in enumerate(running.tolist())}
    sums = {}
    for index, own in enumerate(numbers.tolist()):
        if (end := ends.get(running[index + 1] + own, 0)) > index + 2:
            sums[index] = np.arange(index + 1, end)
        elif (start := ends.get(running[index] - own, index)) < index - 1:
            sums[index] = np.arange(start, index)
        elif 2 * own == running[-1] and len(numbers) > 2:
            sums[index] = np.delete(np.arange(len(numbers)), index)
    # The provinces may also be listed together, before or after all their districts.
    if not sums and (middle := ends.get(running[-1] / 2)) and 2 * middle != len(numbers):
        provinces, districts = sorted(np.split(np.arange(len(numbers)), [middle]), key=len)
        sums = dict.fromkeys(provinces.tolist(), districts)
    return sums


def _could_be_total(series: Floats, column: int) -> bool:
    """A quick test that most tables fail: the other columns that never exceed this one must together reach it."""
    own = series[:, column]
    below = (series <= own[:, None]).all(axis=0)
    # `below` includes the column itself, hence the 2.
    return bool((series[:, below].sum(axis=1) >= 2 * own).all())


def _sums_in_any_order(series: Floats) -> dict[int, Ints]:
    """Each column that is the sum of two or more smaller columns. It needs as many periods (rows) as places."""
    order = np.argsort(series.sum(axis=0), kind="stable")
    if not any(_could_be_total(series, at) for at in order[-_LARGEST_TRIED:]):
        return {}
    # QR gives a zero on its diagonal for a column that can be made from the columns before it.
    made = np.abs(np.diagonal(np.linalg.qr(series[:, order], mode="r"))) < 1e-6
    if not made.any():
        return {}
    totals, parts = order[made], order[~made]
    used = np.linalg.lstsq(series[:, parts], series[:, totals])[0] > 0.5
    exact = (series[:, parts] @ used == series[:, totals]).all(axis=0) & (used.sum(axis=0) > 1)
    return {int(totals[at]): parts[used[:, at]] for at in np.flatnonzero(exact)}
