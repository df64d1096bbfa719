"""How a job forecasts: the model protocol, and the settings that go with it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from warn.base.settings import Settings
from warn.core.risk.settings import Risk

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task


class Model(Settings):
    """A [model] table that can predict. Import numeric libraries inside `predict`: job files load without them."""

    name: str

    @abstractmethod
    def predict(self, task: "Task") -> "Prediction":
        """Train on the task's panel and predict. Uses no clock, file or network, and repeats exactly.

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
        return f"{self.model.model_dump_json()} {self.risk.model_dump_json()} {self.horizons}"
