"""The baselines that every model is compared with."""

from typing import TYPE_CHECKING, ClassVar

from warn.plan import Model

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task


class Persistence(Model):
    """The last reported value carries on."""

    name: str = "persistence"
    follows_season: ClassVar[bool] = False

    def predict(self, task: "Task") -> "Prediction":
        from warn.models.baselines.forecast import predict

        return predict(task, self.follows_season)


class Seasonal(Persistence):
    """The last reported departure from the district's mean for the time of year carries on."""

    name: str = "seasonal"
    follows_season: ClassVar[bool] = True
