import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tests.evaluation.toys import GAP, HIGH, LADDER, LOW, MEDIUM, panel_of
from warn.core.risk.settings import Risk
from warn.evaluation.cells import Truth
from warn.evaluation.comparison import two_way_anova
from warn.evaluation.comparison_page import cross_correlations, reliability
from warn.evaluation.scores import confusion_matrix, score


def judged(values, said, probabilities, quantiles=None, risk=LADDER):
    """One horizon from the first period."""
    arrays = [None if each is None else np.array(each)[:, None] for each in (said, probabilities, quantiles)]
    cells = Truth(panel_of(values), risk).cells("2000-01", [1], *arrays)
    return cells[cells.scorable]


def test_a_small_example_has_the_scores_worked_out_by_hand():
    cells = judged(
        [[LOW, HIGH], [LOW, 0], [GAP, MEDIUM], [LOW, GAP]],
        [1, 1, 1, 2],
        [[0.2, 0.5, 0.3], [0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]],
        [[15, 21], [0, 4], [15, 15], [1, 2]],
    )
    scores = score(cells)
    assert scores.cells == 3
    assert scores.rps == pytest.approx(((0.2**2 + 0.7**2) / 2 + 0.5**2 / 2) / 3)
    # The third district has no class at the origin, so it neither rose nor was warned.
    assert (scores.rise_recall, scores.rise_precision) == (1, 0.5)
    assert scores.crps == pytest.approx(((7 - 1.5) + (2 - 1)) / 3)
    assert scores.rmse == pytest.approx((32 / 3) ** 0.5)
    assert scores.mape == pytest.approx(4 / 25 / 2)


def test_scores_that_do_not_apply_are_none_rather_than_zero():
    scores = score(judged([[LOW, LOW]], [0], [[1.0, 0, 0]]))
    assert (scores.rps, scores.accuracy) == (0, 1)
    for key in ("rise_recall", "rise_precision", "rise_f1", "crps", "coverage_80", "rmse", "mape"):
        assert getattr(scores, key) is None


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_class_scores_agree_with_scikit_learn(classes):
    random = np.random.default_rng(classes)
    risk = Risk(scheme="value", classes=tuple("abcde"[:classes]), thresholds=tuple(np.arange(1, classes) - 0.5))
    values, said = random.integers(classes, size=(200, 2)), random.integers(classes, size=200)
    cells = judged(values, said, random.dirichlet(np.ones(classes), 200), risk=risk)
    scores, observed = score(cells), values[:, 1]

    precision, recall, f1, _ = metrics.precision_recall_fscore_support(observed, said, average="macro")
    negatives = metrics.multilabel_confusion_matrix(observed, said)[:, 0]
    specificity = (negatives[:, 0] / negatives.sum(axis=1)).mean()
    assert (scores.precision, scores.recall, scores.macro_f1) == pytest.approx((precision, recall, f1))
    assert (scores.specificity, scores.false_positive_rate) == pytest.approx((specificity, 1 - specificity))
    assert scores.false_negative_rate == pytest.approx(1 - recall)
    assert (confusion_matrix(cells) == metrics.confusion_matrix(observed, said)).all()
    briers = [
        metrics.brier_score_loss(observed >= rank, cells.probabilities[:, rank:].sum(axis=1))
        for rank in range(1, classes)
    ]
    assert scores.rps == pytest.approx(np.mean(briers))


def test_calibrated_sparse_counts_cover_80_percent():
    random = np.random.default_rng(0)
    quantiles = np.quantile(random.poisson(0.3, 100_000), (np.arange(200) + 0.5) / 200, method="nearest")
    cells = judged(random.poisson(0.3, (5000, 2)), [0] * 5000, [[1, 0, 0]] * 5000, [quantiles] * 5000)
    assert score(cells).coverage_80 == pytest.approx(0.8, abs=0.02)


def test_the_anova_agrees_with_statsmodels():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    table = np.random.default_rng(0).random((6, 2))
    frame = pd.DataFrame([(row, column, y) for (row, column), y in np.ndenumerate(table)], columns=["a", "b", "y"])
    expected = anova_lm(ols("y ~ C(a) + C(b)", frame).fit())[["sum_sq", "df", "F", "PR(>F)"]].to_numpy()
    found = np.array([list(vars(effect).values()) for effect in two_way_anova(table)], dtype=float)
    np.testing.assert_allclose(found, expected)
    assert two_way_anova(np.ones((3, 2)))[0].p is None


def test_cross_correlation_peaks_at_the_true_lag_and_ignores_differences_between_districts():
    rain = np.random.default_rng(0).random((4, 80))
    size = np.arange(4)[:, None] * np.full(80, 0.1)
    table = cross_correlations(panel_of(np.expm1(np.roll(rain, 3, axis=1) + 50 * size), rain=rain, size=size), range(6))
    assert table["rain"][3] == pytest.approx(1)
    assert np.abs(np.delete(table["rain"], 3)).max() < 0.2
    assert np.isnan(table["size"]).all()


def test_the_calibration_curve_leaves_out_thin_bins():
    said, happened = reliability(np.array([0.25] * 20 + [0.5] + [1] * 10), np.array([1] * 5 + [0] * 16 + [1.0] * 10))
    assert (said.tolist(), happened.tolist()) == ([0.25, 1], [0.25, 1])
