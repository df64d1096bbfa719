"""What a batch changes in a source's stored values."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from warn.districts import District
from warn.errors import InputError
from warn.panel import Bools, Floats
from warn.sources.base import EVERY, Batch
from warn.store.observations import Layer, Revision

MOST_CELLS = 60_000_000
"""Districts × periods × variables from one source. Brazil's municipalities, weekly for 25 years, are 7 million each."""
_FEW = 3
_FEW_SHARE = 0.05


@dataclass(frozen=True)
class Revised:
    districts: list[District]
    """The stored districts in their order, then the new ones."""
    revisions: list[Revision]
    last_period: str | None
    doubts: list[str]
    """Signs that the batch is cut short."""


def revise(layer: Layer, batch: Batch, target: str) -> Revised:
    table, label = batch.table, layer.source.label
    codes, locations = pd.factorize(table["location"])
    districts = _merged(layer.source.districts, locations.tolist(), batch.districts)
    rows = pd.Index([district.location for district in districts]).get_indexer(locations)[codes]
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
    revisions, doubts = [], []
    for variable in variables:
        given = np.full(has_row.shape, np.nan)
        given[columns, rows] = table[variable].to_numpy(float, na_value=np.nan)
        stored = np.full(has_row.shape, np.nan)
        for column, period in enumerate(periods):
            if (known := layer.values.get(variable, {}).get(period)) is not None:
                stored[column, : len(known)] = known

        implied = np.zeros_like(has_row)
        if batch.absent_is_zero and variable == target:
            implied = ~has_row & is_place & ~np.isnan(given).all(axis=1, keepdims=True)
            given[implied] = 0
        vanished = (has_row & np.isnan(given) & ~np.isnan(stored)) | (implied & (stored > 0))
        kept = vanished & ~_looks_deliberate(vanished, stored)
        if variable == target and (doubt := _ends_early(given, periods, layer.values.get(target, {}), label)):
            doubts.append(doubt)
            # The cut may fall inside the last period, where it would lower counts.
            last = periods.index(max(periods))
            kept[last] |= vanished[last] | (batch.absent_is_zero & (given[last] < stored[last]))
        if kept.any():
            doubts.append(
                f"{label} lacks {kept.sum():,} values of {variable} that it gave before, so they are kept; "
                "if the file is whole, write their new values, or 0"
            )
        changed = (vanished | (~np.isnan(given) & (given != stored))) & ~kept
        revisions += [
            Revision(variable, periods[column], np.flatnonzero(changed[column]), given[column, changed[column]])
            for column in np.flatnonzero(changed.any(axis=1))
        ]
    dated = [revision.period for revision in revisions if not np.isnan(revision.values).all()]
    return Revised(districts, revisions, max([*dated, layer.source.last_period or ""]) or None, doubts)


def _looks_deliberate(vanished: Bools, stored: Floats) -> Bools:
    """A person clears a few cells. A broken export loses much of a period or of a district."""
    present = (~np.isnan(stored)).sum(axis=1, keepdims=True)
    in_period = vanished.sum(axis=1, keepdims=True)
    few_in_period = (in_period <= np.maximum(_FEW, _FEW_SHARE * present)) & (2 * in_period <= present)
    return np.asarray(few_in_period & (vanished.sum(axis=0) <= _FEW))


def _ends_early(given: Floats, periods: list[str], stored: dict[str, Floats], label: str) -> str | None:
    ends = max(
        (period for period, values in zip(periods, given, strict=True) if not np.isnan(values).all()), default=""
    )
    ended = max((period for period, values in stored.items() if not np.isnan(values).all()), default="")
    return f"{label} now ends at {ends}; its earlier values up to {ended} are kept" if "" < ends < ended else None


def _merged(stored: list[District], locations: list[str], described: tuple[District, ...]) -> list[District]:
    districts = {district.location: district for district in stored}
    for location in locations:
        districts.setdefault(location, District(location, location))
    for new in described:
        if old := districts.get(new.location):
            placed = new if new.latitude is not None else old
            districts[new.location] = replace(placed, name=new.name if new.name != new.location else old.name)
    return list(districts.values())
