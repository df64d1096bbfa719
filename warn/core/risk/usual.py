"""Usual: the value that a district or an area has at each time of year, in an ordinary year.

It is learned from earlier calendar years alone, so new data never changes the usual of a past period.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from warn.base.arrays import Bools, Floats, zero_if_missing
from warn.core.risk.ordinary_year import OrdinaryYear, learn_ordinary_year
from warn.core.risk.unusual import count_limit
from warn.core.risk.years import Years

YEARS_USED = 8
LEAST_YEARS = 2
"""One earlier year may have been an epidemic or a quiet year, so it gives no usual that is worth showing."""
FIRST_DISPERSION, LEAST_DISPERSION = 0.25, 0.01
"""What is assumed while there is one year to learn from, and the least that counts are ever taken to have."""
HANDOVER_YEARS = 1 / 4
"""Each New Year adds a year to learn from. Its effect is brought in over this time, so that usual does not jump."""
LEAST_COVER = 0.1
"""A past total teaches nothing if the districts that reported have less than this share of the area's usual cases."""
ABOVE_PARTS = 1.5
"""An area's usual is at most this many times the sum of its districts'. It is higher than that sum, because even in an
ordinary year some district has an outbreak."""
_AS_COUNT = 1e6
"""A measurement is learned as a count of about this size, at which chance plays no part."""


@dataclass(frozen=True)
class Usual:
    """Each array has a row for each district or area, and a column for each period. NaN means no earlier year."""

    centre: Floats
    dispersion: Floats
    """For a count, see `OrdinaryYear`. For a measurement it is the variance."""
    peak: Floats
    nearby: Floats
    years: Floats
    is_count: bool = True

    @cached_property
    def values(self) -> Floats:
        """Usual as readers see it: NaN where there is too little history."""
        return np.where(self.years >= LEAST_YEARS, self.centre, np.nan)

    def scaled(self, share: Floats, added: Floats | float = 0) -> "Usual":
        """That of a share of each total, with some cases that are taken to be usual."""
        centre, peak, nearby = (each * share + added for each in (self.centre, self.peak, self.nearby))
        return replace(self, centre=centre, peak=peak, nearby=nearby)

    def limit(self, deviations: float) -> Floats:
        """The value that lies this many standard deviations above usual, or below it for a negative number."""
        if self.is_count:
            return count_limit(self.centre, self.dispersion, deviations)
        return np.asarray(self.centre + deviations * np.sqrt(self.dispersion))


def learn_usual(values: Floats, years: Years, *, counts: bool) -> Usual:
    """Usual for each row of `values`."""
    table = years.table(values)

    def learn(year: int) -> Floats:
        return np.stack((_learn_counts if counts else _learn_measurements)(*_earlier(table, years, year)))

    centre, dispersion, peak, nearby, count = _year_by_year(years, len(values), learn)
    return Usual(centre, dispersion, peak, nearby, count, counts)


def learn_area_usual(values: Floats, members: Bools, years: Years) -> tuple[Usual, Floats]:
    """Usual for the total count of each area, and each district's size. `members` is areas × districts.

    Both cover the districts that have an earlier year. The usual of some districts is their share of the sizes.
    """
    table = years.table(values)

    def learn(year: int) -> Floats:
        earlier, first_year = _earlier(table, years, year)
        parts = learn_ordinary_year(earlier, first_year)
        sizes = zero_if_missing(parts.centre)
        whole = members @ sizes
        whole[whole == 0] = np.nan
        # Each past total is scaled up for the districts that did not report then.
        cover = members @ (~np.isnan(earlier) * sizes) / whole
        totals = members @ zero_if_missing(earlier) / np.where(cover >= LEAST_COVER, cover, np.nan)
        areas = _learn_counts(totals, first_year)
        fit = (ABOVE_PARTS * np.nansum(whole, axis=1) / np.nansum(areas.centre, axis=1).clip(1e-9)).clip(max=1)[:, None]
        # The figures are handed over as multiples of the districts' sum, so that a district that joins makes no jump.
        each = fit / whole
        areas = areas._replace(centre=areas.centre * each, peak=areas.peak * each, nearby=areas.nearby * each)
        return np.concatenate([np.stack(areas), np.stack(parts)], axis=1)

    of_areas, of_districts = np.split(_year_by_year(years, len(members) + len(values), learn), [len(members)], axis=1)
    centre, dispersion, peak, nearby, count = of_areas
    return Usual(centre, dispersion, peak, nearby, count).scaled(
        members @ zero_if_missing(of_districts[0])
    ), of_districts[0]


def _earlier(table: Floats, years: Years, year: int) -> tuple[Floats, int]:
    """The years that one year learns from, and the calendar year of the first."""
    first = max(year - YEARS_USED, 0)
    return table[first:year], years.first + first


def _learn_counts(earlier: Floats, first_year: int) -> OrdinaryYear:
    year = learn_ordinary_year(earlier, first_year)
    assumed = (FIRST_DISPERSION - year.dispersion).clip(0) / year.years.clip(1) ** 2
    return year._replace(dispersion=(year.dispersion + assumed).clip(LEAST_DISPERSION))


def _learn_measurements(earlier: Floats, first_year: int) -> OrdinaryYear:
    """A row with negative values is first moved far above zero."""
    size = zero_if_missing(np.abs(earlier)).max(axis=(0, 2))[:, None].clip(1e-12)
    offset = 3 * size * np.reshape((earlier < 0).any(axis=(0, 2)), (-1, 1))
    year = learn_ordinary_year((earlier + offset) / size * _AS_COUNT, first_year)
    centre, dispersion = year.centre * size / _AS_COUNT, np.where(year.years > 1, year.dispersion, FIRST_DISPERSION)
    return year._replace(centre=centre - offset, dispersion=dispersion * centre**2)


def _year_by_year(years: Years, rows: int, learn: Callable[[int], Floats]) -> Floats:
    """The arrays of `OrdinaryYear`, stacked. At the start of each year, the old figures pass gradually into the new.

    `learn(year)` learns them from the years before that one.
    """
    learned = np.full((len(OrdinaryYear._fields), rows, len(years.years)), np.nan)
    still_old = (1 - np.arange(1, years.per_year + 1) / (HANDOVER_YEARS * years.per_year)).clip(0)
    old = None
    for year in range(1, years.years[-1] + 1):
        new = learn(year)
        blended = new.copy()
        if old is not None:
            # The last array counts the years. A figure from too few was never shown, so there is no jump to smooth.
            blended[:-1] += np.where(old[-1] >= LEAST_YEARS, still_old, 0) * zero_if_missing(old[:-1] - new[:-1])
            # Where the season has moved, the mixture must not add up to more than either year.
            most, total = np.nansum(np.abs([old[0], new[0]]), axis=2).max(axis=0), np.nansum(np.abs(blended[0]), axis=1)
            blended[0] *= (most / total.clip(1e-12)).clip(max=1)[:, None]
        learned[:, :, years.years == year], old = blended[:, :, years.seasons_of(year)], new
    return learned
