"""The default model: one regression over all districts for the centre of each forecast, and one for its spread."""

from typing import TYPE_CHECKING

from warn.plan import Model

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task


class Pooled(Model):
    name: str = "pooled"

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.pooled.forecast import predict

        return predict(task)
