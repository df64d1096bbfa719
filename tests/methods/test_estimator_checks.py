"""Every method is a scikit-learn estimator, by scikit-learn's own checks."""

import pytest
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from warn.methods.bayes import BinnedBayes, EqualWidthBins, NaiveBayes
from warn.methods.expansion import TimeExpansion
from warn.methods.lags import LagSelector
from warn.methods.resampling import Resampled
from warn.methods.selection import EnsembleSelector
from warn.methods.series import Sarima, Trend
from warn.methods.svr import NedeSVR

ESTIMATORS = [
    TimeExpansion(),
    NaiveBayes(),
    EqualWidthBins(),
    BinnedBayes(bins=(8, 10)),
    Resampled(NaiveBayes()),
    Resampled(LinearSVC(random_state=0), "random"),
    EnsembleSelector(),
    EnsembleSelector(("gain-ratio",), subsamples=3, keep="50%"),
    LagSelector(),
    NedeSVR(population=4, generations=2),
    Trend(),
    Sarima(order=(1, 0, 0)),
]
RULED_OUT_BY_ROW_ORDER = {TimeExpansion: {"check_methods_sample_order_invariance", "check_methods_subset_invariance"}}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_passes_the_estimator_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert len(results) > 30
    assert failed.keys() == RULED_OUT_BY_ROW_ORDER.get(type(estimator), set()), failed
