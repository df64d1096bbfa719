"""What a batch changes in a source's stored values."""

import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd

from warn.base.arrays import Bools, Floats, Ints
from warn.base.text import some
from warn.core.batch import EVERY, PARTS, Batch
from warn.core.district_index import DistrictIndex
from warn.core.districts import District
from warn.core.doubts import Doubt
from warn.core.variables import DEATHS
from warn.errors import InputError
from warn.intake.unreadable import Unreadable
from warn.store.observations import Revision, SourceValues

MOST_CELLS = 60_000_000
"""Districts × periods × variables from one source. Brazil's municipalities, weekly for 25 years, are 7 million each."""
_FEW, _FEW_SHARE = 3, 0.05
"""Up to this many cells, or this share of a period's cells, may have been cleared on purpose."""
_MOST_NAMED = 3
"""The suggested `warn withdraw` command names the districts only if there are no more than this."""


@dataclass(frozen=True)
class Revised:
    districts: list[District]
    """The stored districts in their order, then the new ones."""
    revisions: list[Revision]
    doubts: list[Doubt]
    """These are about stored values that the batch lacks, and that are kept."""


def find_revisions(layer: SourceValues, batch: Batch, target: str, last_complete: str) -> Revised:
    """Periods after `last_complete` were still running when the batch was saved, so their values are so far."""
    table, label = batch.table, layer.source.label
    codes, locations = pd.factorize(table["location"])
    districts, places = _with_new_districts(layer.source.districts, locations.tolist(), batch.districts)
    rows = places[codes]
    columns, period_index = pd.factorize(table["time_period"])
    periods: list[str] = period_index.tolist()
    variables = [name for name in table.columns if name not in ("location", "time_period")]
    if len(districts) * len(periods) * len(variables) > MOST_CELLS:
        raise InputError(
            f"{label} has {len(districts):,} districts, {len(periods):,} periods and {len(variables)} variables, "
            f"more than {MOST_CELLS:,} cells; check which column is the location, or map fewer columns"
        )

    has_row = np.zeros((len(periods), len(districts)), dtype=bool)
    has_row[columns, rows] = True
    is_place = np.array([district.location != EVERY for district in districts], dtype=bool)
    is_place[list(layer.withdrawn_rows() - set(places.tolist()))] = False
    revisions, doubts = [], []
    for variable in variables:
        unfinished = batch.unfinished if variable in (target, DEATHS) else None
        so_far = [(period > last_complete or period == unfinished) and variable != "population" for period in periods]
        given = np.full(has_row.shape, np.nan)
        given[columns, rows] = table[variable].to_numpy(float, na_value=np.nan)
        stored = np.full(has_row.shape, np.nan)
        for column, period in enumerate(periods):
            by_period = (layer.so_far if so_far[column] else layer.values).get(variable, {})
            if (known := by_period.get(period)) is not None:
                stored[column, : len(known)] = known

        implied = np.zeros_like(has_row)  # The cells that are zero only because they have no row.
        if batch.absent_is_zero and variable in (target, DEATHS):
            implied = ~has_row & is_place & ~np.isnan(given).all(axis=1, keepdims=True)
            given[implied] = 0
        if batch.unreadable or batch.lost_rows:
            unreadable = Unreadable(batch, layer, periods, dict(zip(locations, places, strict=True)))
            revisions += unreadable.hold(variable, given, stored, implied)
        vanished = (has_row & np.isnan(given) & ~np.isnan(stored)) | (implied & (stored > 0))
        kept = vanished & ~_looks_deliberate(vanished, stored)
        lost: dict[str, Ints] = {}
        # An export that ends before the stored values do may be an old one, or cut short.
        if variable == target and periods and (later := [p for p in layer.reported(target) if p > max(periods)]):
            lost = {period: np.flatnonzero(~np.isnan(layer.values[target][period])) for period in later}
        lost |= {periods[at]: np.flatnonzero(kept[at]) for at in np.flatnonzero(kept.any(axis=1))}
        if lost and variable != PARTS:
            doubts.append(_kept_values(label, variable, lost, districts, is_target=variable == target))
        changed = (vanished | (~np.isnan(given) & (given != stored))) & ~kept
        revisions += [
            Revision(variable, periods[at], so_far[at], np.flatnonzero(changed[at]), given[at][changed[at]])
            for at in np.flatnonzero(changed.any(axis=1))
        ]
    return Revised(districts, revisions, doubts)


def withdraw_fixed_dates(layer: SourceValues, batch: Batch, running: str) -> list[Revision]:
    """Blank stored values of future periods once their dates are fixed. They would be used when that time came."""
    periods = set(batch.table["time_period"].unique())
    return [
        Revision(variable, period, True, rows, np.full(len(rows), np.nan))
        for variable, by_period in layer.so_far.items()
        for period, values in by_period.items()
        if period > running and period not in periods and len(rows := np.flatnonzero(~np.isnan(values)))
    ]


def _kept_values(
    label: str, variable: str, lost: dict[str, Ints], districts: list[District], *, is_target: bool
) -> Doubt:
    """`lost` gives, by period, the districts whose stored values the batch lacks."""
    periods = sorted(lost)
    places = [districts[row] for row in np.unique(np.concatenate(list(lost.values())))]
    span = " to ".join(dict.fromkeys([periods[0], periods[-1]]))
    command = f"warn withdraw JOB --from {periods[0]} --to {periods[-1]} --variable {shlex.quote(variable)}"
    # The command leaves alone whatever the source still gives, so a long list of districts can be left out.
    if len(places) <= _MOST_NAMED:
        command += "".join(f" --district {shlex.quote(place.location)}" for place in places)
    message = (
        f"{label} no longer gives {sum(map(len, lost.values())):,} values of {variable} for {span}, in "
        f"{some(place.name for place in places)}. It may be cut short, so they are kept. Export it again or, if they "
        f"were wrong, run `{command}`."
    )
    cells = (tuple(place.location for place in places), tuple(periods)) if is_target else ((), ())
    return Doubt(f"{variable} gone from {periods[0]}", message, *cells, "kept")


def _looks_deliberate(vanished: Bools, stored: Floats) -> Bools:
    """A few blank cells were probably cleared on purpose. Many in one period or district suggest a broken export."""
    present = (~np.isnan(stored)).sum(axis=1, keepdims=True)
    allowed = np.minimum(np.maximum(_FEW, _FEW_SHARE * present), np.maximum(1, present / 2))
    return np.asarray((vanished.sum(axis=1, keepdims=True) <= allowed) & (vanished.sum(axis=0) <= _FEW))


def _with_new_districts(
    stored: list[District], locations: list[str], described: tuple[District, ...]
) -> tuple[list[District], Ints]:
    """The source's districts, and the place among them of each location in the batch."""
    districts, places = list(stored), {district.location: place for place, district in enumerate(stored)}
    details = {district.location: district for district in described}
    # A new spelling is an old district only if that district's own spelling has gone from the batch.
    present = set(locations)
    gone = DistrictIndex(district for district in stored if district.location not in present)
    for location in locations:
        new = details.get(location) or District(location, location)
        if location not in places:
            match = gone.by_spelling(new)
            if match is not None and (former := gone.districts[match].location) not in present:
                places[location] = places[former]
                present.add(former)
            else:
                places[location] = len(districts)
                districts.append(new)
        old = districts[places[location]]
        with_centre = new if new.latitude is not None else old
        with_parent = new if new.parent is not None else old
        name = new.name if new.name != location else old.name
        districts[places[location]] = District(
            old.location, name, with_centre.longitude, with_centre.latitude, with_parent.parent, with_parent.parent_name
        )
    return districts, np.array([places[location] for location in locations], dtype=np.int64)
