"""The Python API for analysts: a forecast, a backtest and a plot. They store nothing and send nothing."""

import logging
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import ValidationError

from warn.api import make_job, read_panel
from warn.base.text import some
from warn.core.district_index import DistrictIndex
from warn.core.panel import SILENT_AFTER, Panel
from warn.core.risk.scale import NO_CLASS
from warn.errors import InputError
from warn.evaluation.frames import BacktestResult, backtest_frames
from warn.evaluation.rolling import choose_origins
from warn.forecasting import Forecast, forecast_from, with_names
from warn.history.districts import DistrictHistory
from warn.job.loading import describe_errors
from warn.job.settings import Job
from warn.models.settings import BASELINES
from warn.report.charts.chart import district_chart
from warn.report.language import Words
from warn.situations.projections import Projections
from warn.sources.dataframe import FrameSource

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FrameOrJob = pd.DataFrame | Job
Keywords = Mapping[str, Any]

log = logging.getLogger(__name__)


def forecast(data: FrameOrJob, /, *, read: Keywords | None = None, samples: int = 0, **settings: Any) -> pd.DataFrame:
    """Forecast from a table or a job, storing nothing. Gives one row per district and horizon, as `warn export` does.

    With a table, `read` holds a file source's keys, such as `columns`, and the other keywords are a job's, such as
    `frequency`, `horizons`, `risk` and `model`. Raises InputError.
    """
    samples = _whole_number("samples", samples, least=0)
    job = _job_for("forecast", data, read, settings)
    panel = read_panel(job, with_boundaries=True)
    return with_names(_latest_forecast(job, panel).table(samples), panel.names)


def backtest(
    data: FrameOrJob,
    /,
    *,
    first: str | None = None,
    last: str | None = None,
    every: int = 1,
    read: Keywords | None = None,
    samples: int = 0,
    **settings: Any,
) -> BacktestResult:
    """Refit at each past origin and score the forecasts, as `warn backtest` does, in this process.

    `first` and `last` are origins, and `every` is the step between them. The rest is as in `forecast`.
    """
    samples, every = _whole_number("samples", samples, least=0), _whole_number("every", every, least=1)
    job = _job_for("backtest", data, read, settings)
    panel = read_panel(job, with_boundaries=True)
    first, last = (None if period is None else str(period) for period in (first, last))
    origins = choose_origins(panel, job.horizons, first, last, every, called=("first", "last"))
    result = backtest_frames(panel, origins, job.plan, BASELINES, samples)
    for origin, reason in result.details["skipped"].items():
        log.warning("%s: left out the origin %s: %s", job.name, origin, reason)
    return result


def plot(
    data: FrameOrJob, district: str, /, *, years: int | None = 3, read: Keywords | None = None, **settings: Any
) -> "Figure":
    """Draw a district's reports against its usual and its thresholds, with its forecast.

    `district` is a code, a name or an alias. `years=None` shows the whole history. The rest is as in `forecast`.
    """
    from warn.report.charts.history import draw_history  # Only this function needs matplotlib.

    years = None if years is None else _whole_number("years", years, least=1)
    job = _job_for("plot", data, read, settings)
    panel = read_panel(job, with_boundaries=True)
    row = DistrictIndex(panel.districts, job.aliases).row_called(str(district))
    words = Words(job.language, panel.calendar)
    return draw_history(district_chart(Projections(_latest_forecast(job, panel))), row, words, years)


def _job_for(name: str, data: FrameOrJob, read: Keywords | None, settings: Keywords) -> Job:
    if isinstance(data, pd.DataFrame):
        return make_job(name, source=[_frame_source(data, read or {})], **settings)
    if not isinstance(data, Job):
        raise InputError(f"warn.{name} takes a pandas DataFrame or a warn.Job, not a {type(data).__name__}")
    if given := [*settings, *(["read"] if read else [])]:
        raise InputError(f"a job has its own settings, so leave out {', '.join(given)}")
    return data


def _whole_number(name: str, value: Any, *, least: int) -> int:
    if not isinstance(value, Real) or value < least or value % 1 != 0:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}")
    return int(float(value))


def _latest_forecast(job: Job, panel: Panel) -> Forecast:
    """Logs the periods that it does not learn from, and the districts that it has no class for."""
    made = forecast_from(DistrictHistory(panel, job.risk, max(job.horizons)), job.plan)
    if unused := sorted({*panel.so_far, *panel.periods[len(made.panel.periods) :]}):
        reason = "they are unfinished, or fewer than half of the districts have reported them"
        log.warning("%s: the forecast leaves out rows of %s: %s", job.name, some(unused), reason)
    if names := [d.name for d, ranks in zip(panel.districts, made.ranks, strict=True) if (ranks == NO_CLASS).all()]:
        reason = f"no report in the last {SILENT_AFTER} periods, or no thresholds of their own"
        log.warning("%s: the forecast leaves out %s: %s. This does not mean low risk", job.name, some(names), reason)
    return made


def _frame_source(data: pd.DataFrame, keys: Keywords) -> FrameSource:
    try:
        return FrameSource(function=lambda: data, **keys)
    except ValidationError as error:
        raise InputError("; ".join(f"read.{fault}" for fault in describe_errors(error))) from None
