"""The papers' models as a job uses them, on simulated panels."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar
from warn.core.risk.settings import Risk
from warn.errors import InputError, TooLittleDataError
from warn.forecasting import forecast_at
from warn.models.papers.custom import SklearnModel
from warn.models.papers.windows import Windows
from warn.models.settings import MODELS
from warn.plan import Plan

CLASSIFIERS = ["naive-bayes", "binned-bayes", "tree", "forest", "svm"]
NAMES = [*CLASSIFIERS, "svr", "nede-svr", "sarima", "trend"]
QUICK = {"forest": {"trees": 5}, "nede-svr": {"population": 4, "generations": 1}}
RISK = Risk(scheme="value", thresholds=(15, 30))


def model(name, **settings):
    return MODELS[name](**QUICK.get(name, {}) | settings)


def panel_of(cases, frequency="monthly", **covariates):
    calendar = Calendar(frequency)
    periods = tuple(calendar.shift(calendar.label(2001), step) for step in range(cases.shape[1]))
    districts = tuple(District(f"d{row}", f"d{row}") for row in range(len(cases)))
    return Panel(calendar, districts, periods, {"disease_cases": cases.astype(float), **covariates})


def rain_driven(districts=6, periods=48, frequency="monthly"):
    """Cases follow the rain of two periods before."""
    random = np.random.default_rng(0)
    rain = random.normal(size=(districts, periods + 2))
    return panel_of(random.poisson(np.exp(3 + 0.8 * rain[:, :-2])), frequency, rain=rain[:, 2:])


def forecast(model, panel, horizons=(1,), risk=RISK, origin=-1, memory=None):
    return forecast_at(panel, panel.periods[origin], Plan(model, risk, horizons), memory)


def assert_sound(result, districts=slice(None)):
    probabilities = result.prediction.probabilities[districts]
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=-1), 1)


def numbered_rows(horizon, back=None, **settings):
    """Each value is its own period's column."""
    values = np.tile(np.arange(8.0), (10, 1)) + np.arange(10)[:, None] / 100
    return Windows(model("tree", **settings).window_options(), panel_of(values, "yearly"), values, values).rows(
        horizon, back=back
    )


def test_a_window_of_k_periods_learns_the_period_h_after_it():
    rows = numbered_rows(2, window=3)
    assert rows.names == ("disease_cases[t]", "disease_cases[t-1]", "disease_cases[t-2]")
    assert rows.X[::10].tolist() == [[2, 1, 0], [3, 2, 1], [4, 3, 2], [5, 4, 3]]
    assert rows.y[::10].tolist() == [4, 5, 6, 7]
    assert rows.latest[0].tolist() == [7, 6, 5]


@pytest.mark.parametrize(("back", "target"), [(0, 7), (1, 6), (4, 3)])
def test_a_family_member_has_one_target_period(back, target):
    rows = numbered_rows(2, back, window="horizon")
    assert rows.X[::10].tolist() == [[target - 2, target - 3]]
    assert rows.y[::10].tolist() == [target]


def test_five_years_reach_four_ahead_with_shorter_windows_and_no_further():
    result = forecast(model("tree", window="horizon"), rain_driven(30, 5, "yearly"), (1, 2, 3, 4, 5))
    assert (result.ranks[:, :4] >= 0).all()
    assert (result.ranks[:, 4] == -1).all()
    assert result.prediction.notes == (
        "Horizon 3 uses a window of 2: one of 3 needs 6 periods, and the data has 5",
        "Horizon 4 uses a window of 1: one of 4 needs 8 periods, and the data has 5",
        "No forecast: at horizon 5, the tree model needs 6 periods of history for a window of 1; the data has 5",
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("frequency", "periods"), [("monthly", 40), ("weekly", 70), ("yearly", 16)])
def test_untidy_panels_are_forecast(name, frequency, periods):
    panel = rain_driven(8, periods, frequency)
    cases, rain = panel.values, panel.variables["rain"]
    cases[0] = np.nan  # never reports
    cases[1, -2:] = np.nan  # late
    cases[2, :-1] = np.nan  # new
    cases[3] = 0
    cases[4, 5:9] = np.nan
    rain[:, -1] = rain[5] = np.nan
    panel.variables["stopped"] = np.where(np.arange(periods) < 9, rain, np.nan)
    risk = Risk(scheme="value", thresholds=(10, 20, 30, 9000), classes=("a", "b", "c", "d", "unseen"))
    result = forecast(model(name), panel, (1, 2), risk)
    assert_sound(result, slice(1, None))
    assert np.isnan(result.prediction.probabilities[0]).all()
    assert name not in CLASSIFIERS or "horizon 1, 2, the" in result.prediction.notes[-1]
    assert name == "trend" or any(note.startswith("stopped was left out") for note in result.prediction.notes)


@pytest.mark.parametrize("name", NAMES)
def test_a_lone_series_with_no_cases_stays_low(name):
    result = forecast(model(name), panel_of(np.zeros((1, 40))), (1, 3))
    assert_sound(result)
    assert (result.prediction.probabilities[..., 0] > 0.9).all()


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("rare", [1, 2, 5])
def test_a_class_with_few_rows_is_learnt_from(name, rare):
    panel = rain_driven()
    panel.values[:] = panel.values.clip(max=30)
    panel.values[:rare, 20] = 99
    result = forecast(model(name), panel)
    assert_sound(result)
    assert not result.prediction.notes


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("districts", [1, 12])
def test_a_short_history_is_forecast_or_told_how_much_it_needs(name, districts):
    panel, outcomes = rain_driven(districts, 26), []
    for origin in (0, 1, 2, 3, 4, 7, 8, 12, 16, 24, 25):
        try:
            assert_sound(forecast(model(name), panel, origin=origin))
            outcomes.append(True)
        except TooLittleDataError as error:
            assert f"the {name} model needs " in str(error)
            outcomes.append(False)
    assert outcomes == sorted(outcomes)
    assert (outcomes[0], outcomes[-1]) == (False, True)


@pytest.mark.parametrize(("name", "needed"), [("tree", 14), ("svr", 19)])
def test_the_history_that_is_asked_for_is_enough(name, needed):
    with pytest.raises(TooLittleDataError, match=f"needs {needed} periods .* has {needed - 1}"):
        forecast(model(name), rain_driven(1, needed - 1), (2,))
    assert_sound(forecast(model(name), rain_driven(1, needed), (2,)))


@pytest.mark.parametrize("name", NAMES)
def test_nothing_after_the_origin_matters(name):
    panel = rain_driven()
    scrambled = {key: np.hstack([values[:, :40], values[::-1, 40:] * 9]) for key, values in panel.variables.items()}
    first, second = (forecast(model(name), each, origin=39) for each in (panel, replace(panel, variables=scrambled)))
    np.testing.assert_array_equal(first.prediction.probabilities, second.prediction.probabilities)


def skill(model, panel, horizon, origins):
    """Each cell's ranked probability score below that of the base rate: positive is better."""
    above = panel.values[..., None] >= [15, 31]
    gains = []
    for origin in origins:
        reached, outcome = (
            forecast(model, panel, (horizon,), origin=origin).reached[:, 0, 1:],
            above[:, origin + horizon],
        )
        base_rate = above[:, : origin + 1].mean(axis=(0, 1))
        gains += list(((base_rate - outcome) ** 2 - (reached - outcome) ** 2).mean(axis=-1))
    return np.mean(gains) / (np.std(gains) / np.sqrt(len(gains)))


@pytest.mark.parametrize("name", NAMES)
def test_on_pure_noise_no_model_beats_the_base_rate(name):
    random = np.random.default_rng(1)
    noise = panel_of(random.poisson(random.lognormal(2.3, 0.8, (40, 32))), rain=random.normal(size=(40, 32)))
    assert skill(model(name), noise, 1, range(28, 31)) < 2.5


@pytest.mark.parametrize(
    "chosen",
    [
        *(model(name) for name in NAMES if name != "trend"),
        model("naive-bayes", selection="function", aggregation="geomean", keep="log2"),
        model("tree", selection="data", filter="chi-square", keep="50%"),
        model("naive-bayes", family="B"),
        *(SklearnModel(estimator=each) for each in (LogisticRegression(), LinearSVC(), Ridge())),
    ],
    ids=lambda chosen: chosen.name,
)
def test_a_real_signal_is_found(chosen):
    assert skill(chosen, rain_driven(40, 36), 2, (32, 33)) > 2.5


def test_the_chosen_features_are_named():
    assert forecast(model("tree", keep=1), rain_driven()).prediction.features == ("rain[t-1]",)
    assert forecast(model("svr", lags=1, features=["rain"]), rain_driven()).prediction.features == ("rain[t-1]",)


@pytest.mark.parametrize("name", ["svr", "sarima", "trend"])
def test_forward_errors_give_an_80_percent_range_that_holds_80_percent(name):
    panel = rain_driven(100, 42)
    result, outcome = forecast(model(name), panel, origin=40), panel.values[:, 41]
    assert 0.68 < ((result.quantile(0.1)[:, 0] <= outcome) & (outcome <= result.quantile(0.9)[:, 0])).mean() < 0.92


@pytest.mark.parametrize("name", [*CLASSIFIERS, "svr", "nede-svr"])
def test_category_codes_have_no_order(name):
    codes = np.random.default_rng(0).integers(9, size=(12, 40)).astype(float)
    panel = panel_of(np.roll(np.where(codes % 2, 50, 5), 1, axis=1), land=codes)
    result = forecast(model(name, window=1, categorical=["land"], features=["land", "disease_cases"]), panel)
    np.testing.assert_array_equal(result.ranks[:, 0], 2 * (codes[:, -1] % 2))


@pytest.mark.parametrize("name", ["naive-bayes", "svr", "sarima", "trend"])
def test_a_target_below_zero_is_forecast(name):
    values = np.random.default_rng(0).normal([[-20], [-5], [5]], 0.5, (3, 40))
    risk = Risk(scheme="value", target="cold", thresholds=(-10, 0))
    panel = replace(panel_of(values), variables={"cold": values}, target="cold")
    assert forecast(model(name), panel, risk=risk).ranks.ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["nede-svr", "sarima"])
def test_tuning_is_kept_for_a_year_and_never_comes_from_the_future(name):
    panel, memory = rain_driven(3, 60), {}

    def tuned_at(origin):
        forecast(model(name), panel, origin=origin, memory=memory)
        memory.update(json.loads(json.dumps(memory)))
        return [entry["origin"] for entry in memory["tuned"].values()]

    assert [tuned_at(origin) for origin in (36, 47, 48, 40)] == [["2004-01"], ["2004-01"], ["2005-01"], ["2004-05"]]


def test_a_supplied_estimator_repeats_exactly_and_is_left_unfitted():
    estimator = ExtraTreesClassifier(5)
    first, second = (forecast(SklearnModel(estimator=estimator), rain_driven()) for _ in range(2))
    np.testing.assert_array_equal(first.prediction.probabilities, second.prediction.probabilities)
    assert not hasattr(estimator, "estimators_")
    assert first.plan.model.model_dump_json() != SklearnModel(estimator=ExtraTreesClassifier(6)).model_dump_json()
    with pytest.raises(ValidationError, match="classifier or regressor"):
        SklearnModel(estimator=StandardScaler())


@pytest.mark.parametrize("key", ["features", "categorical"])
def test_an_unknown_variable_is_named(key):
    with pytest.raises(InputError, match=f"model.{key}: the data has no 'rainfall'; it has disease_cases, rain"):
        forecast(model("tree", **{key: ["rainfall"]}), rain_driven())


@pytest.mark.parametrize("window", [0, 1.5, True, "3", 105, [3]])
def test_a_wrong_window_gets_one_message(window):
    with pytest.raises(ValidationError, match='from 1 to 104, or "horizon"') as raised:
        model("tree", window=window)
    assert raised.value.error_count() == 1
