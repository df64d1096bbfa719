"""The [model] tables of the five papers' models."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, PlainValidator

from warn.plan import Model

Count = Annotated[int, Field(ge=1, strict=True)]
RowLimit = Annotated[int, Field(ge=100, strict=True)]
Window = int | Literal["horizon"]

SEASON = "season"
LONGEST_WINDOW = 104


def number_or(*words: str, most: int) -> PlainValidator:
    """Gives one message for a wrong value, where a union would give one for each of its members."""

    def check(value: Any) -> Any:
        if value in words or (type(value) is int and 1 <= value <= most):
            return value
        raise ValueError(f"must be a whole number from 1 to {most}, or " + ", ".join(f'"{word}"' for word in words))

    return PlainValidator(check)


AnyWindow = Annotated[Window, number_or("horizon", most=LONGEST_WINDOW)]


class FeatureModel(Model):
    features: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Variables by name, and "season". Unset: all of them."""


class WindowModel(FeatureModel):
    """Learns period t + h from periods t − k + 1 … t of all districts together, with one fit for each horizon h."""

    window: AnyWindow = 3
    categorical: tuple[str, ...] = ()
    max_rows: RowLimit = 50_000


def with_indicators(estimator: Any, categorical: list[int]) -> Any:
    """The estimator behind one column for each category, since codes have no order."""
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    if not categorical:
        return estimator
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=50)
    return make_pipeline(make_column_transformer((encoder, categorical), remainder="passthrough"), estimator)


if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task

Selection = Literal["none", "k-best", "data", "function"]
Resampling = Literal["smote", "random", "none"]
Keep = Annotated[int | str, number_or("log2", "10%", "50%", "auto", most=1000)]


class WindowClassifier(WindowModel):
    family: Annotated[str, Field(pattern=r"^(all|[A-Z])$")] = "all"
    """"all" learns from every target period; "A" from the latest alone, "B" from the one before it, and so on."""
    selection: Selection = "k-best"
    filter: Literal["chi-square", "relieff", "information-gain", "gain-ratio", "symmetrical-uncertainty"] = "gain-ratio"
    aggregation: Literal["mean", "geomean", "min", "median"] = "mean"
    keep: Keep = "auto"
    resampling: Resampling = "none"

    @abstractmethod
    def classifier(self, categorical: list[int], rows: int) -> Any:
        """An unfitted scikit-learn classifier for that many rows, with category codes in those columns."""

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.papers.classification import classify

        return classify(self, task)


class NaiveBayesModel(WindowClassifier):
    name: str = "naive-bayes"
    resampling: Resampling = "smote"

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from warn.methods.bayes import NaiveBayes

        return NaiveBayes(categorical)


class BinnedBayesModel(WindowClassifier):
    name: str = "binned-bayes"
    bins: Annotated[int | Literal["auto"], number_or("auto", most=100)] = "auto"

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from warn.methods.bayes import BinnedBayes

        return BinnedBayes(categorical=categorical) if self.bins == "auto" else BinnedBayes([self.bins], categorical)


class TreeModel(WindowClassifier):
    name: str = "tree"
    keep: Keep = 8
    resampling: Resampling = "random"
    min_leaf: Count | None = None
    """Unset: the square root of the number of rows. The paper's 1 makes every probability 0 or 1."""

    def leaf(self, rows: int) -> int:
        return self.min_leaf or math.isqrt(rows)

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(criterion="gini", min_samples_leaf=self.leaf(rows), random_state=0)
        return with_indicators(tree, categorical)


class ForestModel(TreeModel):
    name: str = "forest"
    selection: Selection = "none"
    max_rows: RowLimit = 10_000
    trees: Annotated[Count, Field(le=2000)] = 50

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        # Averaging smooths the probabilities, so the leaves can be a third as large as a lone tree's.
        forest = RandomForestClassifier(self.trees, min_samples_leaf=self.leaf(rows // 9), random_state=0)
        return with_indicators(forest, categorical)


class SvmModel(WindowClassifier):
    name: str = "svm"
    keep: Keep = 8
    max_rows: RowLimit = 2000

    def classifier(self, categorical: list[int], rows: int) -> Any:
        from sklearn.svm import SVC

        return with_indicators(SVC(), categorical)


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
