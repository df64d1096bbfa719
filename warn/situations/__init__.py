"""The situation: the history and the forecast together, with one `PlaceNow` for each district and area.

The rule, the bulletin, the webhook and the site all read their figures here, so they cannot disagree.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from warn.core.areas import EVERYWHERE
from warn.core.periods import year_of
from warn.forecasting import Forecast
from warn.history import Observation
from warn.history.areas import AreaHistory
from warn.history.deaths import Deaths, Fatality, fatality, most_unusual
from warn.history.districts import DistrictHistory
from warn.situations.outlook import Outlook
from warn.situations.places import PlaceNow
from warn.situations.priorities import PRIORITIES_SHOWN, Priorities, rank_priorities
from warn.situations.projections import Projections


class Followed(NamedTuple):
    """The places that some readers follow, in order of importance."""

    districts: list[PlaceNow]
    priorities: list[PlaceNow]
    areas: list[PlaceNow]
    """The readers' own areas come first. Readers of single districts get the smallest area that holds them all."""

    @property
    def first_priorities(self) -> list[PlaceNow]:
        return self.priorities[:PRIORITIES_SHOWN]


@dataclass(frozen=True)
class Situation:
    """Its figures are worked out only when they are first read, so that a failure in one cannot stop the rule."""

    forecast: Forecast
    areas: AreaHistory
    outlooks: Mapping[str, Outlook] = field(default_factory=dict)
    """By the location of the area."""
    alert_levels: Mapping[str, int] = field(default_factory=dict)
    """What readers hold of each district, once the rule has run. Without it, the data's own levels are used."""
    deaths: Deaths | None = None
    dismissed: frozenset[str] = frozenset()
    """The districts whose present alert the office has dismissed."""

    @property
    def districts(self) -> DistrictHistory:
        return self.forecast.history

    @cached_property
    def projections(self) -> Projections:
        return Projections(self.forecast)

    @cached_property
    def priorities(self) -> Priorities:
        ranked = rank_priorities(self.forecast, self.districts.usual, self.outlooks.get(EVERYWHERE))
        is_dismissed = np.isin(self.districts.locations, list(self.dismissed))
        return ranked._replace(rows=ranked.rows[~is_dismissed[ranked.rows]])

    @cached_property
    def district(self) -> dict[str, PlaceNow]:
        """By location, in the order of the history's rows."""
        history, levels = self.districts, self.alert_levels
        return {
            location: PlaceNow(history, row, levels.get(location), self.projections, self.priorities)
            for row, location in enumerate(history.locations)
        }

    @cached_property
    def area(self) -> dict[str, PlaceNow]:
        """By location, with the whole job first."""
        return {
            location: PlaceNow(self.areas, row, outlook=self.outlooks.get(location))
            for row, location in enumerate(self.areas.locations)
        }

    def districts_in(self, area: PlaceNow) -> list[PlaceNow]:
        return [self.district[self.districts.locations[row]] for row in area.members]

    def deaths_in(self, now: PlaceNow, *, this_year: bool = False) -> Fatality | None:
        """In the period of a place's latest report, or in that year up to it."""
        if self.deaths is None:
            return None
        last = self.districts.columns[now.period]
        first = self.districts.column_from(str(year_of(now.period))) if this_year else last
        return fatality(self.districts, self.deaths.districts, now.members, slice(first, last + 1))

    def unusual_deaths(self, now: PlaceNow) -> Observation | None:
        """A place's largest recent count of deaths that is unusual."""
        if self.deaths is None:
            return None
        return most_unusual(self.deaths.areas if now.history is self.areas else self.deaths.districts, now.row)

    def followed(self, locations: Collection[str] | None, areas: Collection[str]) -> Followed:
        """`locations` are districts, or None for all of them and for all areas. `areas` are the readers' own."""
        every_district, every_area = list(self.district.values()), list(self.area.values())
        districts = [now for now in every_district if locations is None or now.location in locations]
        ranked = (every_district[row] for row in self.priorities.rows)
        priorities = [now for now in ranked if locations is None or now.location in locations]
        own = [now for now in every_area if now.location in areas]
        if not own:
            rows = {now.row for now in districts}
            own = [min((now for now in every_area if rows <= set(now.members)), key=lambda now: len(now.members))]
        others = every_area[1:] if locations is None else []
        return Followed(districts, priorities, [*_worst_first(own), *_worst_first(others)])


def _worst_first(areas: list[PlaceNow]) -> list[PlaceNow]:
    return sorted(areas, key=lambda now: (-now.rank, -now.above_usual))
