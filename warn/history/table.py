"""A history as a table, under the public column names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from warn.base.arrays import Ints
from warn.history import BASES, History


def district_table(history: History) -> pd.DataFrame:
    """A row for each district and period that has any value. Columns mean what they do in the bulletin's table."""
    panel, ahead = history.panel, len(history.periods) - len(history.panel.periods)
    variables = {
        name: np.pad(values, ((0, 0), (0, ahead)), constant_values=np.nan) for name, values in panel.variables.items()
    } | {panel.target: history.reported}
    cells = rows, columns = np.nonzero(np.any([~np.isnan(values) for values in variables.values()], axis=0))
    starts = np.ceil(history.cuts[cells]) if panel.is_count else history.cuts[cells].round(6)
    keys = {**_names(history, rows), "time_period": texts_at(history.periods, columns)}
    grades = {
        "basis": texts_at(BASES, history.status[cells].astype(np.int64)),
        "class": texts_at(history.classes, history.ranks[cells]),
        **{f"threshold_{name}": starts[:, index] for index, name in enumerate(history.classes[1:])},
        "usual": history.usual.values[cells].round(2),
        "borrowed_thresholds": texts_at(["yes"], np.where(history.borrowed[cells], 0, -1)),
    }
    # A variable of the user's may have the name of one of these columns, and must not be lost.
    data = {name + "_data" * (name in keys | grades): values[cells] for name, values in variables.items()}
    return pd.DataFrame(keys | data | grades)


def area_table(history: History) -> pd.DataFrame:
    """A row for each area in every finished period."""
    cells = rows, columns = np.nonzero(np.ones((len(history.places), len(history.panel.periods))))
    return pd.DataFrame(
        {
            **_names(history, rows),
            "parent": [history.places[row].parent for row in rows.tolist()],
            "time_period": texts_at(history.periods, columns),
            "value": history.values[cells],
            "usual": history.usual.values[cells].round(2),
            "state": texts_at(history.classes, history.ranks[cells]),
            "basis": texts_at(BASES, history.status[cells].astype(np.int64)),
        }
    )


def _names(history: History, rows: Ints) -> dict[str, pd.Categorical]:
    names = [place.name for place in history.places]
    return {"location": texts_at(history.locations, rows), "name": texts_at(names, rows)}


def texts_at(texts: Sequence[str], positions: Ints) -> pd.Categorical:
    """The text at each position, or nothing at -1. Categories keep a nation's millions of rows small and quick."""
    codes, distinct = pd.factorize(np.array(texts, dtype=object))
    return pd.Categorical.from_codes(np.append(codes, -1)[positions], pd.Index(distinct))
