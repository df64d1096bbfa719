"""Any scikit-learn classifier or regressor as a model, for programs that embed `warn`."""

import re
from typing import TYPE_CHECKING, Any

from pydantic import field_serializer, field_validator

from warn.models.papers.settings import (
    LONGEST_WINDOW,
    AnyWindow,
    Count,
    Selection,
    WindowClassifier,
    WindowRegressor,
    with_indicators,
)

if TYPE_CHECKING:
    from warn.core.prediction import Prediction, Task
    from warn.models.papers.windows import Rows


class SklearnModel(WindowClassifier, WindowRegressor):
    """Fits copies of `estimator` to the lag windows. A classifier learns the class, and a regressor the value."""

    name: str = "scikit-learn"
    estimator: Any
    window: AnyWindow = 3
    selection: Selection = "none"
    lags: Count = LONGEST_WINDOW

    @field_validator("estimator")
    @classmethod
    def _seeded_copy(cls, estimator: Any) -> Any:
        """A forecast must repeat exactly, so every unset seed is fixed."""
        from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

        if not isinstance(estimator, BaseEstimator) or not (is_classifier(estimator) or is_regressor(estimator)):
            raise ValueError("must be a scikit-learn classifier or regressor, such as LogisticRegression()")
        seeds = [key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None]
        return clone(estimator).set_params(**dict.fromkeys(seeds, 0))

    @field_serializer("estimator", when_used="json")
    def _fingerprint(self, estimator: Any) -> str:
        """Lets a cycle notice that the estimator's settings have changed. Memory addresses are no change."""
        return re.sub(r" at 0x\w+", "", f"{type(estimator).__name__}({sorted(estimator.get_params().items())})")

    def classifier(self, categorical: list[int], rows: int) -> Any:
        return with_indicators(self.estimator, categorical)

    def regressor(self, rows: "Rows", task: "Task", horizon: int) -> Any:
        return with_indicators(self.estimator, rows.coded)

    def predict(self, task: "Task") -> "Prediction":
        from sklearn.base import is_classifier

        return (WindowClassifier if is_classifier(self.estimator) else WindowRegressor).predict(self, task)
