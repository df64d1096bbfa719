"""The methods against the papers' own tables, hand-worked values and other libraries."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from statsmodels.tsa.statespace.sarimax import SARIMAX

from warn.methods.bayes import BinnedBayes, EqualWidthBins, NaiveBayes, contingency
from warn.methods.expansion import TimeExpansion
from warn.methods.filters import FILTERS, relieff
from warn.methods.lags import LagSelector
from warn.methods.nede import logistic_map, minimise
from warn.methods.resampling import Resampled
from warn.methods.selection import PAPER_FILTERS, EnsembleSelector, aggregate
from warn.methods.series import Sarima, Trend
from warn.methods.svr import NedeSVR, holdout_fitness, mape, mape_of_logs, scaled_svr


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def two_of_sixteen(random):
    X = random.normal(size=(600, 16))
    return X, (X[:, 3] + X[:, 11] > 0).astype(int)


def test_expansion_puts_earlier_periods_beside_each_row():
    expanded = TimeExpansion(2).fit_transform([[1, 10], [2, 20], [3, np.nan]])
    np.testing.assert_array_equal(expanded, [[1, 10, np.nan, np.nan], [2, 20, 1, 10], [3, np.nan, 2, 20]])


def test_boundaries_are_those_of_the_discretisation_papers_table_2():
    bins = EqualWidthBins(8, categorical=[2]).fit([[70, 70, 5], [85.3, 85, 7]])
    np.testing.assert_allclose(bins.boundaries_[0], [71.9125, 73.825, 75.7375, 77.65, 79.5625, 81.475, 83.3875])
    np.testing.assert_allclose(bins.boundaries_[1], [71.875, 73.75, 75.625, 77.5, 79.375, 81.25, 83.125])
    assert bins.transform([[0, 71.875, 5], [100, 83, 9]]).tolist() == [[0, 1, 5], [7, 6, 9]]


def test_lags_are_those_that_the_svr_paper_picks_from_its_table_1(random):
    table = {
        "incidence": [0.805, 0.431, 0.067, -0.186, -0.311, -0.350],
        "temperature": [-0.369, -0.043, 0.304, 0.575, 0.668, 0.572],
        "humidity": [0.435, 0.143, -0.207, -0.504, -0.651, -0.619],
        "precipitation": [0.046, -0.025, -0.071, -0.154, -0.179, -0.122],
    }
    correlations = np.concatenate(list(table.values()))
    noise = random.normal(size=(96, 25))
    basis = np.linalg.qr(noise - noise.mean(axis=0)).Q
    X = basis[:, :1] * correlations + basis[:, 1:] * np.sqrt(1 - correlations**2)
    selector = LagSelector(np.repeat(list(table), 6)).fit(X, basis[:, 0])
    np.testing.assert_allclose(selector.correlations_, correlations)
    lags = [(np.flatnonzero(row) + 1).tolist() for row in selector.get_support().reshape(4, 6)]
    assert lags == [[1, 2], [4, 5], [5, 6], [4, 5]]


def test_naive_bayes_joins_gaussian_and_categorical_evidence(random):
    y = random.choice(3, 3000, p=[0.6, 0.3, 0.1])
    X = np.column_stack([random.normal(y), random.binomial(3, (y + 1) / 5)])
    joined = GaussianNB().fit(X[:, :1], y).predict_proba(X[:, :1]) / np.bincount(y)
    joined *= CategoricalNB().fit(X[:, 1:], y).predict_proba(X[:, 1:])
    bayes = NaiveBayes([1]).fit(X, y)
    np.testing.assert_allclose(bayes.predict_proba(X), joined / joined.sum(axis=1, keepdims=True), atol=0.005)
    np.testing.assert_allclose(bayes.predict_proba([[1, 99]]), NaiveBayes().fit(X[:, :1], y).predict_proba([[1]]))


@pytest.mark.parametrize("stripes", [4, 6, 8, 10])
def test_validation_finds_the_number_of_bins(stripes, random):
    X = np.vstack([[0], [1], random.random((500, 1))])
    y = np.minimum(X[:, 0] * stripes, stripes - 1).astype(int) % 2
    assert BinnedBayes().fit(X, y).bins_ == stripes


@pytest.mark.parametrize("method", ["smote", "random"])
@pytest.mark.parametrize("rare", [1, 2, 5, 20])
@pytest.mark.parametrize("categorical", [[], [1], [0, 1]])
def test_probabilities_are_corrected_for_oversampling(method, rare, categorical, random):
    X, y = random.integers(5, size=(100, 2)), np.arange(100) < rare
    resampled = Resampled(DummyClassifier(), method, categorical).fit(X, y)
    np.testing.assert_allclose(resampled.estimator_.class_prior_, [0.5, 0.5])
    np.testing.assert_allclose(resampled.predict_proba(X[:1]), [[1 - rare / 100, rare / 100]])


def test_table_filters_agree_with_scipy_and_scikit_learn(random):
    y = random.integers(3, size=400)
    codes = random.binomial(4, (y + 1) / 5)
    gain = mutual_info_score(codes, y)
    expected = {
        "chi-square": chi2_contingency(contingency(codes, y)).statistic,
        "information-gain": gain / np.log(2),
        "gain-ratio": gain / mutual_info_score(codes, codes),
        "symmetrical-uncertainty": normalized_mutual_info_score(codes, y),
    }
    assert {name: FILTERS[name](codes[:, None], y, np.array([True]))[0] for name in expected} == pytest.approx(expected)


def test_relieff_weighs_other_classes_by_their_size():
    X, y = np.array([[0.0], [1], [4], [6], [10]]), np.array([0, 0, 1, 1, 2])
    rows = [
        -1 + 4 * 2 / 3 + 10 / 3,
        -1 + 3 * 2 / 3 + 9 / 3,
        -2 + 3 * 2 / 3 + 6 / 3,
        -2 + 5 * 2 / 3 + 4 / 3,
        9 / 2 + 4 / 2,
    ]
    assert relieff(X, y, np.array([False]), neighbours=1) == pytest.approx([np.mean(rows) / 10])


def test_relieff_matches_skrebate(two_of_sixteen):
    skrebate = pytest.importorskip("skrebate")
    X, y = (part[:150] for part in two_of_sixteen)
    expected = skrebate.ReliefF(n_neighbors=10).fit(X.copy(), y).feature_importances_
    np.testing.assert_allclose(relieff(X, y, np.zeros(16, bool)), expected, atol=1e-12)


@pytest.mark.parametrize("settings", [*({"filters": [name], "subsamples": 25} for name in PAPER_FILTERS), {}])
def test_every_ensemble_finds_the_features_that_matter(settings, two_of_sixteen):
    assert EnsembleSelector(**settings, keep="10%").fit(*two_of_sixteen).get_support(indices=True).tolist() == [3, 11]


@pytest.mark.parametrize(("keep", "count"), [("log2", 4), ("10%", 2), ("50%", 8), (5, 5), (99, 16)])
def test_cut_offs(keep, count, two_of_sixteen):
    assert EnsembleSelector(["f-test"], keep=keep).fit(*two_of_sixteen).get_support().sum() == count


def test_the_automatic_cut_off_drops_copies_that_mislead_naive_bayes(random):
    y = random.integers(2, size=2000)
    strong, weak = random.normal(y * 1.5), random.normal(y * 0.5)
    X = np.column_stack([strong, *(weak + random.normal(0, 0.05, 2000) for _ in range(10))])
    support = EnsembleSelector(["f-test"], keep="auto").fit(X, y).get_support()
    assert support[0]
    assert support.sum() == 2


def test_the_f_test_picks_what_select_k_best_picks(two_of_sixteen):
    expected = SelectKBest(f_classif, k=6).fit(*two_of_sixteen).get_support()
    np.testing.assert_array_equal(EnsembleSelector(["f-test"], keep=6).fit(*two_of_sixteen).get_support(), expected)


@pytest.mark.parametrize(
    ("how", "order"), [("mean", [1, 2, 0]), ("geomean", [2, 0, 1]), ("min", [2, 0, 1]), ("median", [2, 0, 1])]
)
def test_aggregations(how, order):
    assert aggregate(np.array([[1, 4, 2], [3, 4, 1], [16, 4, 10]]), how).tolist() == order


def test_nede_finds_a_minimum_among_many_within_its_budget():
    points = []

    def rastrigin(point):
        points.append(point)
        return float((10 + (point - 1) ** 2 - 10 * np.cos(2 * np.pi * (point - 1))).sum())

    best = minimise(rastrigin, np.array([[-5.0, 5], [-5, 5]]))
    np.testing.assert_allclose(best.point, [1, 1], atol=0.01)
    assert len(points) == 20 * 101
    assert np.abs(points).max() <= 5


def test_the_logistic_map_does_not_die_at_zero():
    chaos = logistic_map(np.array([0.5]))
    assert np.ptp([next(chaos) for _ in range(100)][50:]) > 0.5


def test_mape_is_safe_for_zero_counts():
    observed, predicted = np.array([0.0, 9]), np.array([1.0, 4])
    assert mape(observed, predicted) == 75
    assert mape_of_logs(np.log1p(observed) - 3, np.log1p(predicted) - 3) == pytest.approx(75)


def test_the_search_scores_the_same_svr_that_is_then_used(random):
    X = np.vstack([[0, 0], [3, 3], 3 * random.random((78, 2))])
    y = X.sum(axis=1) ** 2
    predicted = scaled_svr(C=8, gamma=0.5, epsilon=1 / 32).fit(X[:60], y[:60]).predict(X[60:])
    assert holdout_fitness(X, y, mape)(np.array([3.0, -1, -5])) == pytest.approx(mape(y[60:], predicted), rel=0.02)


def test_nede_improves_on_the_default_svr(random):
    X = 3 * random.random((160, 2))
    y = X.sum(axis=1) ** 2
    tuned, plain = (svr.fit(X[:100], y[:100]) for svr in (NedeSVR(population=8, generations=5), scaled_svr()))
    assert mape(y[100:], tuned.predict(X[100:])) < mape(y[100:], plain.predict(X[100:])) / 2


def test_trend_skips_gaps_and_gives_r_squared():
    nan = np.nan
    trend = Trend().fit([[1, 1, nan, nan], [nan, 3, 5, nan], [5, 2, nan, nan], [7, nan, nan, nan]])
    np.testing.assert_allclose(trend.forecast(2), [[9, 3.5, 5, nan], [11, 4, 5, nan]])
    np.testing.assert_allclose(trend.r2_, [1, 0.25, nan, nan])


def test_sarima_forecasts_and_forward_errors_are_those_of_statsmodels(random):
    series = np.tile([0, 3, 1, -4], 15) + random.normal(size=60)
    series[[20, 59]] = np.nan
    sarima = Sarima((1, 0, 1), (0, 1, 1, 4)).fit(series[:, None])
    mean = np.nanmean(series)

    def expected(end, steps):
        model = SARIMAX(series[:end] - mean, order=(1, 0, 1), seasonal_order=(0, 1, 1, 4), concentrate_scale=True)
        return model.filter(sarima.parameters_, transformed=False).forecast(steps) + mean

    np.testing.assert_allclose(sarima.forecast(np.empty((3, 0))), expected(60, 3), atol=1e-4)
    assert sarima.forward_errors(3)[42] == pytest.approx(series[42] - expected(40, 3)[-1], abs=1e-4)


def test_sarima_is_not_misled_by_an_unrelated_series_that_also_wanders(random):
    walks = random.normal(size=(10, 150, 2)).cumsum(axis=1)
    assert max(abs(Sarima((1, 0, 0), parameters=[0]).fit(pair).coefficients_[0]) for pair in walks) < 0.25
