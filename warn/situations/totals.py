"""Totals of the forecast's paths. What is "expected" is always the median of such a total.

Districts and areas are summed over the same paths, so no district is expected to have more cases than its area.
"""

from collections.abc import Sequence

import numpy as np

from warn.base.arrays import Floats, Ints
from warn.core.prediction import LEVELS, level_index
from warn.forecasting import Forecast


def sum_paths(forecast: Forecast, horizons: Sequence[int], areas: Sequence[Ints] = ()) -> tuple[Floats, Floats]:
    """Each district's expected total over these horizons, and the areas' paths, as areas × horizons × futures.

    An area is the rows of its districts. What has been reported after the origin takes the forecast's place.
    """
    of_districts = np.zeros((len(forecast.panel.districts), len(LEVELS)))
    of_areas = np.empty((len(areas), len(forecast.task.horizons), len(LEVELS)))
    for step, paths in enumerate(forecast.paths(len(LEVELS))):
        paths = forecast.history.with_known(paths, forecast.task.columns[step])
        if forecast.task.horizons[step] in horizons:
            of_districts += paths
        for area, rows in enumerate(areas):
            of_areas[area, step] = paths[rows].sum(axis=0)
    return np.sort(of_districts)[:, level_index(0.5)], of_areas
