"""The [model] table: every model that a job can name. The tables of the papers' models are in `papers.settings`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, PlainValidator, SerializeAsAny, ValidationInfo, model_validator

from warn.base.settings import JobPath, one_of
from warn.models.network import weights_version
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


class Ensemble(Model):
    """The default model: a network that was trained on simulated epidemics, together with `pooled`."""

    name: str = "ensemble"
    gives_outlook: ClassVar[bool] = True

    @property
    def pretrained_version(self) -> str:
        return weights_version()

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.ensemble import forecast_ensemble

        return forecast_ensemble(task)


class Pooled(Model):
    """A regression on all districts together, fitted to the job's own past."""

    name: str = "pooled"
    gives_outlook: ClassVar[bool] = True

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.pooled.forecast import forecast_pooled

        return forecast_pooled(task)


class Persistence(Model):
    """A baseline that repeats the last reported value."""

    name: str = "persistence"
    gives_outlook: ClassVar[bool] = True
    follows_season: ClassVar[bool] = False

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.baselines import forecast_baseline

        return forecast_baseline(task, self.follows_season)


class Seasonal(Persistence):
    """A baseline that repeats the last difference from the district's mean for the time of year."""

    name: str = "seasonal"
    follows_season: ClassVar[bool] = True


class Chronos(Model):
    """Amazon's Chronos-2, a large pretrained model for any time series."""

    name: str = "chronos"
    path: JobPath | None = None
    """A folder that holds the model's files. Without it, they are fetched once from the Hugging Face hub."""

    @model_validator(mode="after")
    def _can_be_loaded(self) -> Self:
        if not find_spec("chronos"):
            raise ValueError("Chronos-2 is not installed; in your clone of warn, run: pip install '.[chronos]'")
        if self.path and not self.path.is_dir():
            raise ValueError(f"there is no folder {self.path}")
        return self

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.chronos import forecast_chronos

        return forecast_chronos(task, self.path)


def _challenger(entry: Any, info: ValidationInfo) -> Model:
    others = {name: kind for name, kind in MODELS.items() if kind is not Auto}
    return one_of(others, "name", {"name": entry} if isinstance(entry, str) else entry, info)


Challenger = Annotated[Model, PlainValidator(_challenger), SerializeAsAny()]


class Auto(Model):
    """Compares other models with the default once a year, and uses the best one at each horizon."""

    name: str = "auto"
    candidates: tuple[Challenger, ...] = Field(default_factory=lambda: (Persistence(), Seasonal(), NaiveBayesModel()))
    """The models to compare with `ensemble`. Each is a name, or a table like [model]."""

    @property
    def pretrained_version(self) -> str:
        return weights_version()

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.auto import forecast_with_winners

        return forecast_with_winners(task, Ensemble(), self.candidates)


MODELS: dict[str, type[Model]] = {
    "ensemble": Ensemble,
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
    "chronos": Chronos,
}
BASELINES = (Persistence(), Seasonal())
"""The simple models that every backtest is compared with."""
