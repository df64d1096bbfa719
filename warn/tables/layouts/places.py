"""Reads the name, parent and coordinates of each district, and refuses one name for two places."""

import math
import re
from itertools import islice

import numpy as np
import pandas as pd

from warn.core.districts import District, fold
from warn.errors import InputError
from warn.tables.cells.grid import coded, pair, relabel
from warn.tables.cells.values import COORDINATES
from warn.tables.cells.vocabulary import PARENT, is_unknown, words_in
from warn.tables.layouts.roles import Roles
from warn.tables.layouts.rows import key_text
from warn.tables.layouts.table import Table
from warn.tables.messages import quote
from warn.tables.settings import TableSettings
from warn.tables.tidy import cell_ids, lacks_key, places_in

_CODE_AND_NAME = re.compile(r"^\d{4,}[ -]+([^\W\d].*)")


def describe_places(tidy: pd.DataFrame, table: Table, roles: Roles) -> tuple[pd.DataFrame, dict[str, District]]:
    """Return the table without its coordinates, and each district as its last row describes it."""
    facts = tidy[[name for name in COORDINATES if name in tidy]]
    if "location_name" in roles.keys:
        names = pd.Series(table.text(roles.keys["location_name"]), tidy.index)
        facts = facts.assign(name=names.where(names != ""))
    elif all(_CODE_AND_NAME.fullmatch(p) or is_unknown(p) or not p for p in islice(places_in(tidy), 20)):
        facts = facts.assign(name=relabel(coded(tidy, "location"), lambda place: _CODE_AND_NAME.sub(r"\1", place)))
    if "parent" in roles.keys:
        facts = facts if "name" in facts else facts.assign(name=tidy["location"])
        parents = key_text(table, roles.keys["parent"])
        facts = facts.assign(parent=pd.Series(parents, tidy.index).where(lambda parent: parent != ""))
        tidy = tidy.assign(location=pair(coded(tidy, "location"), parents, lambda a, b: f"{a} ({b})" if a and b else a))
    districts = {}
    if len(facts.columns):
        for location, said in facts.groupby(tidy["location"].array).last().to_dict("index").items():
            point = [said.get("longitude", math.nan), said.get("latitude", math.nan)]
            name = said["name"] if isinstance(said.get("name"), str) else str(location)
            # Registers write 0, 0 for a place that was never located.
            longitude, latitude = point if np.hypot(*point) > 0 else (None, None)
            parent = said["parent"] if isinstance(said.get("parent"), str) else None
            districts[str(location)] = District(str(location), name, longitude, latitude, parent)
    return tidy.drop(columns=list(COORDINATES), errors="ignore"), districts


def refuse_namesakes(tidy: pd.DataFrame, table: Table, roles: Roles, settings: TableSettings) -> None:
    """Raise an error if a column of provinces shows that two rows with one name and period are different places."""
    if "parent" in settings.columns or (settings.layout != "wide" and "location" not in roles.keys):
        return
    columns = [at for at in roles.unread(table) if at in table.cells and set(words_in(table.header[at])) & set(PARENT)]
    for position in columns:
        rows = pd.DataFrame({"cell": cell_ids(tidy), "place": tidy["location"].array})
        rows["parent"] = relabel(table.text(position), fold)
        rows = rows[(rows["parent"] != "") & ~lacks_key(tidy)].drop_duplicates()
        clashing = rows[rows.duplicated("cell", keep=False)]
        # If most districts have several provinces, the column is something else, such as the place of treatment.
        if len(clashing) and clashing["place"].nunique() <= max(rows["place"].nunique() // 2, 1):
            first, second = clashing.index[clashing["cell"] == clashing["cell"].iloc[0]][:2]
            parents = " and ".join(quote(table.cells[position].iloc[row]) for row in (first, second))
            found = f"rows {tidy.index[first]} and {tidy.index[second]}: {quote(clashing['place'].iloc[0])}"
            fix = f"add parent = {quote(table.header[position])} to columns, or parent = '' if they are one place"
            raise InputError(f"{found} is in both {parents}; {fix}")
