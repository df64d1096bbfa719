"""Reads the district of each row, with its name, parent and coordinates."""

import math
import re
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from warn.base.arrays import Bools
from warn.core.districts import District, fold
from warn.tables import causes
from warn.tables.cells.labels import (
    blanked,
    coded,
    filled_down,
    is_blank,
    is_spoiled,
    labels,
    matching,
    pair,
    present,
    relabel,
    tidy_text,
)
from warn.tables.cells.values import COORDINATES
from warn.tables.cells.vocabulary import PARENT, is_unknown, words_in
from warn.tables.faults import refuse_if_many
from warn.tables.layouts.sheet import Sheet
from warn.tables.messages import AmbiguousError, TableError, quote
from warn.tables.tidy import cell_ids, lacks_key, places_in

_CODE_AND_NAME = re.compile(r"^\d{4,}[ -]+([^\W\d].*)")
_INDENT = re.compile(r"^(?:[\s.\-–—_>·•*…]+\s|\.{3,})")
# An outline is clear if it has this many indented places, in this share of the rows, at no more depths than this.
_MANY_PARTS, _SHARE_OF_PARTS, _MOST_DEPTHS = 10, 0.6, 3


def read_places(sheet: Sheet, position: int, counts: list[int], fill: bool) -> tuple[pd.Categorical, Bools]:
    """Return each row's district, and which rows are subtotals above an indented group.

    `counts` are the columns whose sums can prove that a row is a subtotal. `fill` copies merged cells down.
    """
    raw = labels(sheet.cells[position], tidy=False)
    places = relabel(raw, lambda cell: _bare_code(tidy_text(cell)))
    places = filled_down(places) if fill else places
    subtotals = _heads_of_outline(sheet, raw, counts)
    return relabel(places, lambda place: _INDENT.sub("", place)) if subtotals.any() else places, subtotals


def _bare_code(cell: str) -> str:
    """Remove what programs add to a code: the ' or ="" that keeps its zeros, or the .0 of a float."""
    code = re.fullmatch(r"""'(\d+)|="(\d+)"|(\d{2,})\.0""", cell)
    return next(filter(None, code.groups())) if code else cell


def _heads_of_outline(sheet: Sheet, raw: pd.Categorical, counts: list[int]) -> Bools:
    """The rows whose place has indented places under it, as a province has its districts."""
    indents = [len(match[0]) if (match := _INDENT.match(cell)) and cell.strip() else 0 for cell in raw.categories]
    if not any(indents):
        return sheet.no_rows()
    depth = np.array(indents)[raw.codes]
    heads = np.isin(raw.codes, raw.codes[:-1][depth[1:] > depth[:-1]])
    parts = (depth > 0) & ~heads
    if not heads.any() or parts.sum() < 2:
        return sheet.no_rows()
    # In a clear outline the sums need not agree, so that one corrected cell cannot turn subtotals into districts.
    has_many_parts = len(np.unique(raw.codes[parts])) >= _MANY_PARTS and parts.mean() > _SHARE_OF_PARTS
    is_clear = has_many_parts and len(set(indents)) <= _MOST_DEPTHS
    levels = len(np.unique(depth[heads]))
    adds_up = 0 < levels * _rough_sum(sheet, parts, counts) == _rough_sum(sheet, heads, counts)
    return heads & (is_clear or adds_up)


def _rough_sum(sheet: Sheet, rows: Bools, positions: list[int]) -> int:
    """Add up cells by their digits alone, because the table's decimal mark is not known yet."""
    cells = present(labels(pd.Series(sheet.cells.loc[rows, positions].to_numpy().ravel())))
    return sum(int(re.sub(r"[.,]0$|[^0-9]", "", cell)[:18] or 0) * count for cell, count in cells.items())


def without_bad_places(sheet: Sheet, places: pd.Categorical, lost: Bools) -> pd.Categorical:
    """Note the rows whose district cannot be read, and blank it. It is also blanked in rows that are already `lost`."""
    problem = "is not the name of a place; correct it"
    if "parent" in sheet.keys:
        parents = sheet.text(sheet.keys["parent"])
        lost = lost | sheet.lose(matching(parents, is_spoiled) & ~lost, causes.BAD_PLACE, problem, parents)
    _lose_unnamed(sheet, is_blank(places) & ~lost)
    return blanked(places, lost | sheet.lose(matching(places, is_spoiled) & ~lost, causes.BAD_PLACE, problem, places))


def _lose_unnamed(sheet: Sheet, rows: Bools) -> None:
    if not rows.any():
        return
    fault = sheet.fault(rows, causes.NO_DISTRICT, "it has values but no district; name the district, or delete the row")
    if "location" in sheet.keys:  # Only a column that the job names can be used in `where`.
        heading, count = sheet.name_of(sheet.keys["location"]), len(fault.rows)
        offer = AmbiguousError(
            f"{fault.error.problem}. If all {count:,} such rows are totals or cases of unknown place, "
            f'set where = {{ "{heading}" = {{ not = [""] }} }}',
            f"{count:,} rows have nothing under {heading}. Are they totals, or cases of unknown place?",
            {"Yes, leave them out": {f"where.{heading}": {"not": [""]}}},
            *fault.error.where,
        )
        fault = replace(fault, error=offer)
    sheet.faults.append(refuse_if_many(fault, rows))


def describe_places(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """Note each district as its last row describes it. Returns the rows with "Name (Parent)" and no coordinates."""
    facts = rows[[name for name in COORDINATES if name in rows]]
    if "location_name" in sheet.keys:
        facts = facts.assign(name=_or_missing(sheet.text(sheet.keys["location_name"])))
    elif _have_codes_and_names(places_in(rows)):
        facts = facts.assign(name=relabel(coded(rows, "location"), lambda place: _CODE_AND_NAME.sub(r"\1", place)))
    if "parent" in sheet.keys:
        parents = sheet.key_text(sheet.keys["parent"])
        facts = facts.assign(name=facts.get("name", rows["location"]), parent=_or_missing(parents))
        rows = rows.assign(location=pair(coded(rows, "location"), parents, _with_parent))
    if len(facts.columns):
        for location, facts_of_place in facts.groupby(rows["location"].array).last().to_dict("index").items():
            sheet.districts[str(location)] = _district(str(location), facts_of_place)
    return rows.drop(columns=list(COORDINATES), errors="ignore")


def _or_missing(texts: pd.Categorical) -> pd.Categorical:
    return texts.remove_categories("") if "" in texts.categories else texts


def _have_codes_and_names(places: list[str]) -> bool:
    return all(_CODE_AND_NAME.fullmatch(place) or is_unknown(place) or not place for place in islice(places, 20))


def _with_parent(place: str, parent: str) -> str:
    return f"{place} ({parent})" if place and parent else place


def _district(location: str, facts_of_place: dict[Any, Any]) -> District:
    name, parent = (
        facts_of_place[fact] if isinstance(facts_of_place.get(fact), str) else None for fact in ("name", "parent")
    )
    point = [facts_of_place.get("longitude", math.nan), facts_of_place.get("latitude", math.nan)]
    # Registers write 0, 0 for a place that was never located.
    longitude, latitude = point if math.hypot(*point) > 0 else (None, None)
    return District(location, name or location, longitude, latitude, parent)


def refuse_namesakes(sheet: Sheet, rows: pd.DataFrame) -> None:
    """Raise an error if a column of provinces shows that two rows with one name and period are different places."""
    if "parent" in sheet.settings.columns:
        return
    for position in sheet.unread:
        if position not in sheet.cells or not set(words_in(sheet.header[position])) & set(PARENT):
            continue
        found = pd.DataFrame({"cell": cell_ids(rows), "place": rows["location"].array})
        found["parent"] = relabel(sheet.text(position), fold)
        found = found[(found["parent"] != "") & ~lacks_key(rows)].drop_duplicates()
        clashing = found[found.duplicated("cell", keep=False)]
        # If most districts have several provinces, the column is something else, such as the place of treatment.
        if 0 < clashing["place"].nunique() <= max(found["place"].nunique() // 2, 1):
            first, second = clashing.index[clashing["cell"] == clashing["cell"].iloc[0]][:2]
            parents = " and ".join(quote(sheet.cells[position].iloc[row]) for row in (first, second))
            name, where = quote(clashing["place"].iloc[0]), f"rows {rows.index[first]} and {rows.index[second]}"
            fix = f"add parent = {quote(sheet.header[position])} to columns, or parent = '' if they are one place"
            raise TableError(f"{name} is in both {parents}; {fix}", where)
