import numpy as np
import pytest
from pydantic import ValidationError

from tests.models.simulated import panel_of, simulate
from warn.core.risk.scale import NO_CLASS, build_scale
from warn.core.risk.settings import Risk
from warn.errors import InputError


def classes(panel, **risk):
    return build_scale(panel, Risk(**risk)).classify(panel.values)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"thresholds": [100, 55]}, "must rise"),
        ({"thresholds": [0, 55]}, "above 0"),
        ({"thresholds": [1, 2, 3]}, "3 classes .* and 3 thresholds"),
        ({"classes": ["a", "b"]}, "2 classes need thresholds"),
        ({"classes": ["low", "Low", "high"]}, "name of its own"),
        ({"scheme": "value"}, "needs thresholds"),
        ({"scheme": "endemic", "thresholds": [55, 100]}, "standard deviations"),
        ({"scheme": "endemic", "method": "percentile", "thresholds": [50, 100]}, "percentiles"),
        ({"epidemic": {"cases": 500, "rate": 300}}, "only one of"),
    ],
)
def test_settings_that_make_no_sense_are_refused(table, words):
    with pytest.raises(ValidationError, match=words):
        Risk(**table)


@pytest.mark.parametrize(("frequency", "per_year"), [("monthly", 12), ("weekly", 52), ("yearly", 1)])
def test_incidence_agrees_with_the_rate_at_every_boundary(frequency, per_year):
    population = np.arange(1, 400)[:, None] * 4000.0 * per_year
    cases = np.hstack([np.round(population * rate / 1e5 / per_year) + np.arange(-1, 2) for rate in (55, 100)])
    rate = cases / population * 1e5 * per_year
    assert (rate == 55).any() and (rate == 100).any()
    assert (
        classes(panel_of(cases, frequency, population=population), floor=0) == 1 * (rate >= 55) + (rate > 100)
    ).all()


def test_population_is_carried_both_ways_and_its_absence_is_named():
    population = [[np.nan, 1.2e6, 0], [np.nan] * 3]
    scale = build_scale(panel_of([[54, 55, 101]] * 2, population=population), Risk(), ahead=2)
    assert scale.cuts[0].tolist() == [[55, 101]] * 5
    assert (scale.classify(np.full((2, 3), 500.0))[1] == NO_CLASS).all()
    assert scale.notes == ("The median district's thresholds are used for District 1: no population.",)


def test_a_district_with_no_thresholds_borrows_those_of_the_median_district():
    population = np.array([[1.2e5], [1.2e6], [1.2e7], [np.nan]])
    scale = build_scale(panel_of([[60]] * 4, population=population), Risk())
    assert (scale.cuts[3].tolist(), scale.borrowed[:, 0].tolist()) == ([[55, 101]], [False, False, False, True])
    assert scale.classify_for_alerts(np.full((4, 1), 60.0))[:, 0].tolist() == [2, 1, 0, 1]


@pytest.mark.parametrize(
    ("risk", "ranks"),
    [
        ({}, [0, 0, 1, 1, 2]),
        ({"floor": 0}, [2] * 5),
        ({"thresholds": (55, 100)}, [2] * 5),
        ({"thresholds": (55, 100), "floor": 2}, [0, 1, 1, 2, 2]),
        ({"scheme": "value", "thresholds": (1, 2)}, [1, 1, 2, 2, 2]),
    ],
)
def test_the_default_incidence_thresholds_have_a_floor_and_the_users_own_have_none(risk, ranks):
    assert classes(panel_of([1, 2, 3, 5, 6], "weekly", population=50_000.0), **risk)[0].tolist() == ranks


def test_the_default_scheme_follows_the_data():
    cases = simulate(3, 30)
    assert build_scale(panel_of(cases, population=1e5), Risk()).scheme == "incidence"
    assert build_scale(panel_of(cases, population=np.nan), Risk()).scheme == "endemic"
    assert build_scale(panel_of(cases, target="rain", population=1e5), Risk(thresholds=(5, 9))).scheme == "value"
    with pytest.raises(InputError, match="needs a population"):
        build_scale(panel_of(cases), Risk(thresholds=(55, 100)))


def test_value_scheme_with_four_classes():
    panel = panel_of([-0.1, 0, 10, 10.01, 20, 20.01, np.nan], target="anomaly")
    found = classes(panel, scheme="value", target="anomaly", classes=tuple("abcd"), thresholds=(0, 10, 20))
    assert found.tolist() == [[0, 1, 1, 2, 2, 3, NO_CLASS]]


def test_endemic_limits_are_those_of_the_same_month_in_earlier_years():
    cases = simulate(4, 84, typical=200)
    earlier = cases[:, :72].reshape(4, 6, 12)
    spread = earlier.mean(axis=1)[..., None] + earlier.std(axis=1, ddof=1)[..., None] * [1, 2]
    assert (build_scale(panel_of(cases), Risk(method="sd")).cuts[:, 72:] == np.floor(spread) + 1).all()
    ranked = np.moveaxis(np.percentile(earlier, [75, 90], axis=1), 0, -1)
    cuts = build_scale(panel_of(cases), Risk(scheme="endemic", method="percentile")).cuts
    assert (cuts[:, 72:] == np.floor(ranked) + 1).all()


@pytest.mark.parametrize("keys", [{}, {"method": "percentile"}, {"method": "sd", "exclude_outbreaks": True}])
@pytest.mark.parametrize(("frequency", "periods"), [("monthly", 90), ("weekly", 330), ("yearly", 9)])
def test_a_period_keeps_its_endemic_limits_at_later_origins(keys, frequency, periods):
    panel, risk = panel_of(simulate(5, periods), frequency), Risk(scheme="endemic", **keys)
    final = build_scale(panel, risk).cuts
    for end in range(periods // 3, periods, periods // 9):
        np.testing.assert_array_equal(build_scale(panel.until(panel.periods[end]), risk).cuts, final[:, : end + 1])


def test_week_53_is_judged_as_week_52():
    panel = panel_of(simulate(2, 160, 52), "weekly", first_year=2018)
    column = panel.periods.index("2020-W53")
    cuts = build_scale(panel, Risk()).cuts
    assert (cuts[:, column] == cuts[:, column - 1]).all()


def test_a_few_cases_in_an_empty_district_are_an_outbreak_unless_the_method_has_a_floor():
    panel = panel_of([0] * 72 + [1, 4, 5, 10])
    assert classes(panel)[0, 72:].tolist() == [0, 2, 2, 2]
    assert classes(panel, scheme="endemic", method="sd")[0, 72:].tolist() == [0, 0, 1, 2]
    assert classes(panel, scheme="endemic", method="sd", floor=0)[0, 71:73].tolist() == [0, 2]


@pytest.mark.parametrize("method", ["robust", "sd", "percentile"])
@pytest.mark.parametrize("years", [1, 2, 3])
def test_few_years_raise_no_more_false_alarms_than_five(years, method):
    cases = np.random.default_rng(0).negative_binomial(8, 0.1, (400, 72))
    cases[:, -1] *= 6
    few, five = (classes(panel_of(cases[:, -12 * (n + 1) :]), scheme="endemic", method=method) for n in (years, 5))
    assert (few[:, -12:-1] == 2).mean() < (five[:, -12:-1] == 2).mean() + 0.01
    assert (few[:, -1] > 0).mean() > 0.9


def test_a_past_outbreak_can_be_left_out():
    panel = panel_of(np.repeat([20, 22, 400, 18, 21, 19, 60], 12))
    assert classes(panel)[0, -1] == 2
    assert classes(panel, method="sd")[0, -1] == 0
    assert classes(panel, scheme="endemic", method="sd", exclude_outbreaks=True)[0, -1] == 2
    assert classes(panel, scheme="endemic", method="sd", exclude_years=(2002,))[0, -1] == 2


def test_endemic_says_when_there_is_no_earlier_year():
    scale = build_scale(panel_of(simulate(2, 6)), Risk(), ahead=3)
    assert np.isnan(scale.cuts).all() and "more than a year" in scale.notes[0]


def test_one_quiet_week_of_a_short_history_does_not_make_a_steady_district_rise():
    values = np.full(3 * 52, 100.0)
    values[[20, 72]] = 10
    assert (classes(panel_of(values, "weekly", first_year=2001), method="sd")[0, 2 * 52 :] == 0).all()
