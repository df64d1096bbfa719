"""Forecasting with a classifier: select, scale, oversample and fit, once for each horizon."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.preprocessing import MinMaxScaler

from warn.base.arrays import Floats
from warn.core.prediction import Prediction, Task
from warn.core.risk.scale import NO_CLASS
from warn.methods.resampling import Resampled
from warn.methods.selection import EnsembleSelector
from warn.models.papers.horizons import each_horizon
from warn.models.papers.settings import WindowClassifier
from warn.models.papers.windows import Rows, Windows, to_log

SUBSAMPLES = 25
CALIBRATION_FOLDS = 3


def classify(model: WindowClassifier, task: Task) -> Prediction:
    panel, classes = task.panel, task.scale.classes
    # Measured from the district's own thresholds, a value means the same in a village and in a city.
    standing = to_log(panel.values) - to_log(task.scale.cuts[:, : len(panel.periods)]).mean(axis=-1)
    windows = Windows(model, panel, standing, np.where(task.observed == NO_CLASS, np.nan, task.observed))
    back = None if model.family == "all" else ord(model.family) - ord("A")

    features: list[str] = []
    unseen: dict[str, list[str]] = {}

    def forecast(horizon: int) -> Floats:
        rows = windows.rows(horizon, back=back)
        if model.selection != "none":
            rows = rows.columns(_selector(model, rows).fit(rows.X, rows.y).get_support())
            features.extend(rows.names)
        for index, name in enumerate(classes):
            if index not in rows.y:
                unseen.setdefault(name, []).append(str(horizon))
        return _probabilities(model, rows, len(classes))

    probabilities = np.full((len(panel.districts), len(task.horizons), len(classes)), np.nan)
    each_horizon(task, forecast, probabilities, windows.notes)
    windows.notes += [
        f"At horizon {', '.join(horizons)}, the {model.name} model has no example of {name}, so it cannot forecast it"
        for name, horizons in unseen.items()
    ]
    probabilities[~windows.known[:, -1]] = np.nan
    probabilities[np.isnan(task.cuts[..., 0])] = np.nan
    return Prediction(probabilities, features=tuple(dict.fromkeys(features)), notes=tuple(windows.notes))


def _selector(model: WindowClassifier, rows: Rows) -> Any:
    rankings: dict[str, dict[str, Any]] = {
        "k-best": {"filters": ["f-test"]},
        "data": {"filters": [model.filter], "subsamples": SUBSAMPLES},
        "function": {},
    }
    return EnsembleSelector(
        **rankings[model.selection], aggregation=model.aggregation, keep=model.keep, categorical=rows.coded
    )


def _probabilities(model: WindowClassifier, rows: Rows, classes: int) -> Floats:
    labels = rows.y.astype(int)
    sizes = np.bincount(labels, minlength=classes)
    probabilities = np.zeros((len(rows.latest), classes))
    if np.count_nonzero(sizes) == 1 or not np.ptp(rows.X):
        probabilities[:] = sizes / len(labels)
    else:
        classifier = Resampled(model.classifier(rows.coded, len(labels)), model.resampling, rows.coded)
        scaler = MinMaxScaler().fit(rows.X)
        X = scaler.transform(rows.X)
        if not hasattr(classifier, "predict_proba"):
            # Oversampling stays inside the folds, and each fold needs a row of every class.
            repeats = np.where(sizes[labels] < CALIBRATION_FOLDS, CALIBRATION_FOLDS, 1)
            X, labels = X.repeat(repeats, axis=0), labels.repeat(repeats)
            classifier = CalibratedClassifierCV(classifier, cv=CALIBRATION_FOLDS)
        probabilities[:, sizes > 0] = classifier.fit(X, labels).predict_proba(scaler.transform(rows.latest))
    # Laplace's rule: so many rows cannot show that a class is impossible.
    return (probabilities * len(labels) + 1) / (len(labels) + classes)
