"""The model that lets a yearly tournament choose, for each horizon, among other models."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, PlainValidator, SerializeAsAny, ValidationInfo

from warn.base.settings import one_of
from warn.models.baselines import Persistence, Seasonal
from warn.models.papers.classifiers import NaiveBayesModel
from warn.plan import Model

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task


def _challenger(entry: Any, info: ValidationInfo) -> Model:
    from warn.models import MODELS

    others = {name: kind for name, kind in MODELS.items() if kind is not Auto}
    return one_of(others, "name", {"name": entry} if isinstance(entry, str) else entry, info)


Challenger = Annotated[Model, PlainValidator(_challenger), SerializeAsAny()]


class Auto(Model):
    name: str = "auto"
    candidates: tuple[Challenger, ...] = Field(default_factory=lambda: (Persistence(), Seasonal(), NaiveBayesModel()))
    """The challengers of `pooled`: names, or tables like [model]."""

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.choosing import predict_with_winners

        return predict_with_winners(self.candidates, task)
