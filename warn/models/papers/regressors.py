"""The settings of the models that learn the value, and get class probabilities from their forward errors."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from warn.models.papers.windowed import AnyWindow, Count, FeatureModel, RowLimit, WindowModel, with_indicators
from warn.plan import Model

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task
    from warn.models.papers.windows import Rows

Degree = Annotated[int, Field(ge=0, le=3, strict=True)]


class WindowRegressor(WindowModel):
    window: AnyWindow = 6
    lags: Count = 2

    @abstractmethod
    def regressor(self, rows: "Rows", task: "Task", horizon: int) -> Any:
        """An unfitted scikit-learn regressor for these rows."""

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.papers.regression import regress

        return regress(self, task)


class SvrModel(WindowRegressor):
    name: str = "svr"
    max_rows: RowLimit = 1500

    def regressor(self, rows: "Rows", task: "Task", horizon: int) -> Any:
        from warn.methods.svr import scaled_svr

        return with_indicators(scaled_svr(), rows.coded)


class NedeSvrModel(SvrModel):
    name: str = "nede-svr"
    population: Annotated[int, Field(ge=4, le=200, strict=True)] = 20
    generations: Annotated[Count, Field(le=1000)] = 100

    def regressor(self, rows: "Rows", task: "Task", horizon: int) -> Any:
        from warn.methods.svr import NedeSVR, mape_of_logs, scaled_svr
        from warn.models.papers.tuning import tuned

        def search() -> Any:
            svr = NedeSVR(mape_of_logs, self.population, self.generations)
            with_indicators(svr, rows.coded).fit(rows.X, rows.y)
            return svr.best_params_

        return with_indicators(scaled_svr(**tuned(self, task, search, horizon, rows.variables)), rows.coded)


class SarimaModel(FeatureModel):
    name: str = "sarima"
    order: tuple[Degree, Degree, Degree] = (1, 0, 1)
    seasonal_order: tuple[Degree, Degree, Degree] | None = None
    """Unset: (0, 1, 1) for months, and none otherwise."""

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.papers.sarima import forecast_sarima

        return forecast_sarima(self, task)


class TrendModel(Model):
    name: str = "trend"

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.papers.trend import forecast_trend

        return forecast_trend(task)
