"""Finds the places that are not districts: totals under a place's name, and cases of unknown place."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from warn.base.arrays import Floats, Ints
from warn.base.text import some
from warn.core.districts import District, fold, spelling
from warn.core.variables import is_count
from warn.errors import InputError
from warn.tables.cells.grid import coded, matching, present
from warn.tables.cells.numbers import BLANKS
from warn.tables.cells.vocabulary import is_unknown, may_be_place_or_total
from warn.tables.settings import TableSettings
from warn.tables.tidy import FEWEST_CASES, FEWEST_PERIODS, comparable, nearly_equal, places_in

_CASES_IN_ONE_PERIOD, _MANY_PARTS = 200, 5
_LEVELS = 3
_MOST_PLACES_SOLVED, _LARGEST_TRIED = 200, 10


def without_named_places(table: pd.DataFrame, settings: TableSettings) -> tuple[pd.DataFrame, list[str]]:
    """Leave out the places under `leave_out`, and a place with a name like Nacional if it is the sum of the rest."""
    places = coded(table, "location")
    listed = set(map(spelling, settings.leave_out))
    asked = [place for place in present(places) if spelling(place) in listed] if listed else []
    words = {p: fold(name) for p in present(places) if may_be_place_or_total(name := p.partition(" (")[0])}
    words = {place: word for place, word in words.items() if not settings.keeps(word)}
    totals = [place for place, word in words.items() if _adds_up(table, words, word)]
    if not asked and not totals:
        return table, []
    notes = [f"Left out, as the job asks: {some(asked)}."] if asked else []
    notes += [f"Left out as a total: {some(totals)}."] if totals else []
    return table[~table["location"].isin(asked + totals)], notes


def _adds_up(table: pd.DataFrame, words: dict[str, str], word: str) -> bool:
    """Whether the rows that are labelled with this word are about the sum of the other rows."""
    places, times = coded(table, "location"), table["time_period"].cat.codes.to_numpy()
    own, doubtful = matching(places, lambda place: words.get(place) == word), matching(places, words.__contains__)
    variable = next((name for name in table.columns if is_count(name)), None)
    if own.all() or variable is None:
        return not own.all()  # Rates and weather cannot be added, so the name alone decides.
    values = comparable(table, variable)
    whole = np.bincount(times, values * own)
    # Subtotals with a grand total are twice their parts. A total is half of the rest if those include subtotals.
    sums = [times_over * np.bincount(times, values * ~rows) for rows in (own, doubtful) for times_over in (1, 2, 0.5)]
    return any(nearly_equal(whole, parts) for parts in sums)


def only_districts(
    table: pd.DataFrame, districts: dict[str, District], settings: TableSettings, former_totals: Collection[str]
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Also returns the places that are sums of others, and notes. `former_totals` are taken as sums without a test."""
    counts = [name for name in table.columns if is_count(name)]
    found = dict.fromkeys([*(named_totals(table, counts[0]) if counts else []), *former_totals])
    totals = [place for place in found if not settings.keeps(place)]
    places = places_in(table)
    # R writes NA for a blank name, but among two-letter codes NA is Naples.
    blanks = BLANKS if max(map(len, places)) > 3 else ()
    names = {place: districts[place].name if place in districts else place for place in places}
    unknown = [place for place, name in names.items() if any(map(is_unknown, {place, name})) or place in blanks]
    unknown = [place for place in unknown if not settings.keeps(place)]
    notes = [f"Left out as the sum of other districts: {some(totals)}."] if totals else []
    notes += [f"Left out as not a district: {some(unknown)}."] if unknown else []
    kept = ~table["location"].isin(totals + unknown)
    if not kept.any():
        raise InputError(f"the only district is {some(unknown)}; map another column as columns.location")
    return table if kept.all() else table[kept], totals, notes


def named_totals(table: pd.DataFrame, variable: str) -> list[str]:
    """The places that are exactly the sum of other places in every period."""
    values = comparable(table, variable).round()
    codes, places = pd.factorize(table["location"])
    times = table["time_period"].cat.codes.to_numpy()
    # Each period gets a random weight, so that one number stands for a place's whole series. If some series add up to
    # another, so do their numbers.
    weights = np.random.default_rng(0).integers(1, 2**22, times.max() + 1)
    marks, cases, active = (
        np.bincount(codes, amounts).astype(float) for amounts in (values * weights[times], values, values > 0)
    )

    def follow_each_other(parts: Ints) -> bool:
        with_cases = np.isin(codes, parts) & (values > 0)
        periods = table["time_period"][with_cases].astype(str)
        spans = periods.groupby(codes[with_cases]).agg(["min", "max"]).sort_values("min").to_numpy()
        return bool((spans[1:, 0] > spans[:-1, 1]).all())

    def is_beyond_chance(total: int, parts: Ints) -> bool:
        if active[total] < FEWEST_PERIODS:
            everyone = len(parts) == np.count_nonzero(cases) - 1
            return bool(everyone and len(parts) >= _MANY_PARTS and cases[total] >= _CASES_IN_ONE_PERIOD)
        # A district that ends and one that begins are one place under two names, and another may well equal it.
        if active[parts].sum() == active[total] and follow_each_other(parts):
            return False
        # Series that are multiples of each other, as when cases are shared out by population, can add up by accident.
        return bool(cases[total] >= FEWEST_CASES and np.ptp(marks[parts] / cases[parts]) > 1e-6)

    remaining, totals = np.flatnonzero(cases > 0), []
    for _ in range(_LEVELS):
        sums = _sums_of_neighbours(marks[remaining])
        found = [remaining[at] for at, parts in sums.items() if is_beyond_chance(remaining[at], remaining[parts])]
        totals += found
        remaining = np.setdiff1d(remaining, found).astype(int)
    if 2 < len(remaining) <= min(len(weights), _MOST_PLACES_SOLVED):
        series = np.bincount(times.astype(int) * len(places) + codes, values, len(weights) * len(places))
        sums = _sums_in_any_order(series.reshape(-1, len(places))[:, remaining].astype(float))
        totals += [remaining[at] for at, parts in sums.items() if is_beyond_chance(remaining[at], remaining[parts])]
    return [str(places[code]) for code in totals]


def _sums_of_neighbours(marks: Floats) -> dict[int, Ints]:
    """Each position whose number is the sum of a run just after it, a run just before it, or all the others."""
    running = np.concatenate([[0], np.cumsum(marks)])
    ends = {total: index for index, total in enumerate(running.tolist())}
    sums = {}
    for index, own in enumerate(marks.tolist()):
        if (end := ends.get(running[index + 1] + own, 0)) > index + 2:
            sums[index] = np.arange(index + 1, end)
        elif (start := ends.get(running[index] - own, index)) < index - 1:
            sums[index] = np.arange(start, index)
        elif 2 * own == running[-1] and len(marks) > 2:
            sums[index] = np.delete(np.arange(len(marks)), index)
    # The provinces may also be listed together, before or after all their districts.
    if not sums and (middle := ends.get(running[-1] / 2)) and 2 * middle != len(marks):
        provinces, districts = sorted(np.split(np.arange(len(marks)), [middle]), key=len)
        sums = dict.fromkeys(provinces.tolist(), districts)
    return sums


def _could_be_total(series: Floats, column: int) -> bool:
    """A quick test that most tables fail: the other columns that never pass this one must together always reach it."""
    own = series[:, column]
    below = (series <= own[:, None]).all(axis=0)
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
