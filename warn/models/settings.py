"""The [model] table: every model that a job can name. The tables of the papers' models are in `papers.settings`."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, PlainValidator, SerializeAsAny, ValidationInfo

from warn.base.settings import one_of
from warn.models.papers.settings import (
    BinnedBayesModel,
    ForestModel,
    NaiveBayesModel,
    NedeSvrModel,
    SarimaModel,
    SvmModel,
    SvrModel,
    TreeModel,
    TrendModel,
)
from warn.plan import Model

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task


class Pooled(Model):
    """The default model."""

    name: str = "pooled"

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.pooled.forecast import forecast_pooled

        return forecast_pooled(task)


class Persistence(Model):
    """A baseline that repeats the last reported value."""

    name: str = "persistence"
    follows_season: ClassVar[bool] = False

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.baselines import forecast_baseline

        return forecast_baseline(task, self.follows_season)


class Seasonal(Persistence):
    """A baseline that repeats the last difference from the district's mean for the time of year."""

    name: str = "seasonal"
    follows_season: ClassVar[bool] = True


def _challenger(entry: Any, info: ValidationInfo) -> Model:
    others = {name: kind for name, kind in MODELS.items() if kind is not Auto}
    return one_of(others, "name", {"name": entry} if isinstance(entry, str) else entry, info)


Challenger = Annotated[Model, PlainValidator(_challenger), SerializeAsAny()]


class Auto(Model):
    """Compares other models with the default once a year, and uses the best one at each horizon."""

    name: str = "auto"
    candidates: tuple[Challenger, ...] = Field(default_factory=lambda: (Persistence(), Seasonal(), NaiveBayesModel()))
    """The models to compare with `pooled`. Each is a name, or a table like [model]."""

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.auto import forecast_with_winners

        return forecast_with_winners(task, Pooled(), self.candidates)


MODELS: dict[str, type[Model]] = {
    "pooled": Pooled,
    "auto": Auto,
    "naive-bayes": NaiveBayesModel,
    "binned-bayes": BinnedBayesModel,
    "tree": TreeModel,
    "forest": ForestModel,
    "svm": SvmModel,
    "svr": SvrModel,
    "nede-svr": NedeSvrModel,
    "sarima": SarimaModel,
    "trend": TrendModel,
    "persistence": Persistence,
    "seasonal": Seasonal,
}
