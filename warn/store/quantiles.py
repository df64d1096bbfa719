"""The districts' quantiles of each issued forecast, at the forecast hubs' levels.

A nation's forecast has a million of them, so they are kept as one compressed NumPy archive and not as rows.
"""

import io
from typing import TYPE_CHECKING

from sqlite_utils import Database

if TYPE_CHECKING:
    import pandas as pd

    from warn.forecasting import Forecast

HUB_LEVELS = (0.01, 0.025, *(step / 20 for step in range(1, 20)), 0.975, 0.99)
HUB_COLUMNS = (
    "origin_date",
    "target",
    "horizon",
    "target_end_date",
    "location",
    "output_type",
    "output_type_id",
    "value",
)


def add_quantiles(db: Database, identifier: int, forecast: "Forecast") -> None:
    """The dates and the target are kept too, because the job's calendar and target can change later."""
    import numpy as np

    archive, panel, rows = None, forecast.panel, forecast.has_values
    if forecast.prediction.quantiles is not None:
        np.savez_compressed(
            archive := io.BytesIO(),
            origin_date=str(panel.calendar.last_day(forecast.origin)),
            target=panel.target,
            horizons=forecast.task.horizons,
            end_dates=[str(panel.calendar.last_day(period)) for period in forecast.periods],
            locations=np.array(panel.locations)[rows],
            values=np.dstack([np.asarray(forecast.quantile(level)) for level in HUB_LEVELS])[rows],
        )
    db.execute("insert into forecast_quantiles values (?, ?)", [identifier, archive and archive.getvalue()])


def why_no_quantiles(db: Database, identifier: int, model: str) -> str | None:
    """None if the forecast has them."""
    row = db.execute("select length(archive) from forecast_quantiles where forecast = ?", [identifier]).fetchone()
    if row is None:
        return "an earlier release stored no quantiles; forecasts from new data will have them"
    return None if row[0] else f"the {model} model gives classes, not values, so it has no quantiles"


def quantile_table(db: Database, identifier: int) -> "pd.DataFrame":
    """One row for each district, horizon and level, under `HUB_COLUMNS`."""
    import numpy as np
    import pandas as pd

    from warn.history.table import texts_at

    [archive] = db.execute("select archive from forecast_quantiles where forecast = ?", [identifier]).fetchone()
    stored = dict(np.load(io.BytesIO(archive)))
    district, step, level = np.indices(stored["values"].shape).reshape(3, -1)
    same = np.zeros_like(district)
    columns = (
        texts_at([stored["origin_date"].item()], same),
        texts_at([stored["target"].item()], same),
        stored["horizons"][step],
        texts_at(stored["end_dates"].tolist(), step),
        texts_at(stored["locations"].tolist(), district),
        texts_at(["quantile"], same),
        np.array(HUB_LEVELS)[level],
        stored["values"].ravel(),
    )
    return pd.DataFrame(dict(zip(HUB_COLUMNS, columns, strict=True)))
