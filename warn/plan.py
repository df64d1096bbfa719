"""How a job forecasts: the model protocol, and the settings that go with it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from warn.base.settings import Settings
from warn.core.risk.settings import Risk

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task


class Model(Settings):
    """A [model] table that can predict. Import numeric libraries inside `predict`: job files load without them."""

    name: str
    gives_outlook: ClassVar[bool] = False
    """Whether it gives counts half a year ahead, at little cost and with no change to the nearer horizons."""

    @property
    def pretrained_version(self) -> str:
        """What shapes its forecasts besides its settings, such as pretrained weights."""
        return ""

    @abstractmethod
    def predict(self, task: "Task") -> "Prediction":
        """Train on the task's panel and predict. The same task must always give the same result.

        A district that has no value at the origin is forecast from its last report.
        Raises TooLittleDataError, saying how much is needed, when the history is too short.
        """


@dataclass(frozen=True)
class Plan:
    model: Model
    risk: Risk
    horizons: tuple[int, ...] = (1, 2, 3)

    @property
    def fingerprint(self) -> str:
        """The same in every process for the same settings."""
        model = self.model.model_dump_json() + self.model.pretrained_version
        return f"{model} {self.risk.model_dump_json()} {self.horizons}"
