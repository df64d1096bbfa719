import numpy as np
import pytest

from tests.models.simulated import panel_of, simulate
from tests.models.test_count_models import predict
from tests.tables.real_jobs import write_job
from training.chance import Chance
from training.epidemics import simulate_diseases
from training.reporting import simulate_reports
from warn import InputError, load_job, make_job
from warn.api import read_panel
from warn.base import arrays
from warn.cli.commands.evaluating import named_model
from warn.core.risk.ordinary_year import learn_ordinary_year
from warn.core.risk.settings import Risk
from warn.evaluation.cells import Cells, Truth, crps_of
from warn.evaluation.scores import ranked_probability_scores
from warn.forecasting import forecast_at
from warn.models import network, settings
from warn.models.network.inputs import make_inputs
from warn.models.settings import Ensemble, Persistence, Pooled
from warn.plan import Plan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SOURCE = [{"type": "file", "path": "cases.csv"}]


@pytest.fixture(scope="module")
def diseases():
    """The seed is not one that the weights were trained on."""
    return simulate_diseases(Chance(2027), 16)


def test_the_same_seed_gives_the_same_simulated_reports():
    def reports(seed):
        chance = Chance(seed)
        return np.hstack([simulate_reports(chance, disease, 12) for disease in simulate_diseases(chance, 2)])

    np.testing.assert_array_equal(reports(1), reports(1))
    assert not np.array_equal(reports(1), reports(2), equal_nan=True)


@pytest.mark.parametrize(("per_year", "periods"), [(52, 1278), (12, 293), (1, 23)])
def test_simulated_reports_are_sparse_and_dense_and_have_gaps(diseases, per_year, periods):
    panels = np.stack([simulate_reports(Chance(seed), each[:8], per_year) for seed, each in enumerate(diseases)])
    assert panels.shape == (16, 8, periods)
    assert np.nanmin(panels) == 0 and np.nanmax(panels) > 1000
    assert 0 < np.isnan(panels).mean() < 0.3


@pytest.mark.parametrize(("frequency", "per_year", "horizons"), [("monthly", 12, (1, 3, 6)), ("weekly", 52, (1, 8))])
def test_the_ensemble_beats_pooled_on_new_simulated_epidemics(diseases, frequency, per_year, horizons):
    errors = {"ensemble": [], "pooled": []}
    for seed, disease in enumerate(diseases):
        values, origin = simulate_reports(Chance(seed), disease[:12], per_year).round(), 8 * per_year + 5 * seed
        if not np.isnan(values[:, origin]).all():
            for model in (Ensemble(), Pooled()):
                quantiles = predict(panel_of(values, frequency), origin, model, horizons).quantiles
                errors[model.name].append(
                    crps_of(np.log1p(quantiles), np.log1p(values[:, origin + np.array(horizons)]))
                )
    assert np.nanmean(errors["ensemble"]) < np.nanmean(errors["pooled"])


@pytest.mark.parametrize("per_year", [52, 12, 1])
def test_inputs_use_nothing_after_their_origin(per_year):
    scaled = np.log1p(simulate(6, 9 * per_year, per_year))
    origins, changed = np.array([5, 8]) * per_year - 1, scaled.copy()
    changed[:, origins[0] + 1 :] = 9
    before, after = (make_inputs(values, origins, (1, 4), per_year, counts=True) for values in (scaled, changed))
    for old, new in zip(before, after, strict=True):
        np.testing.assert_array_equal(old[0], new[0])
        assert not np.array_equal(old[1], new[1])


def test_a_two_year_cycle_is_foreseen():
    weeks = np.arange(52 * 10)
    cases = np.random.default_rng(0).poisson(40 * np.exp(2 * np.sin(np.pi * weeks / 52.18)), (10, len(weeks)))
    trough, peak = 52 * 7 + 27, 52 * 8 + 27
    ahead = [
        predict(panel_of(cases, "weekly"), origin, horizons=(52,)).quantiles[:, 0, 100] for origin in (trough, peak)
    ]
    assert ahead[0].mean() > 2 * ahead[1].mean()


@pytest.mark.parametrize("frequency", ["monthly", "weekly", "yearly"])
def test_a_steep_rise_gives_no_absurd_count_at_any_horizon(frequency):
    cases = np.hstack([np.ones((5, 30)), np.tile(3.0 ** np.arange(1, 8), (5, 1))])
    quantiles = predict(panel_of(cases, frequency), horizons=(1, 8, 52)).quantiles
    assert quantiles[:, 0, 100].min() > 1000
    assert quantiles.max() <= 20 * cases.max()


@pytest.mark.parametrize(("frequency", "periods"), [("monthly", 72), ("weekly", 260)])
@pytest.mark.parametrize("rate", [0, 0.03, 0.2])
@pytest.mark.parametrize("cases", [0, 1, 60])
def test_where_cases_are_rare_only_an_outbreak_is_forecast_to_have_many(frequency, periods, rate, cases):
    values = np.random.default_rng(0).poisson(rate, (30, periods))
    values[0, -1] = cases
    quantiles = predict(panel_of(values, frequency), horizons=(1, 6)).quantiles
    assert quantiles[1:].mean(axis=-1).max() < 3 + cases / 10
    assert quantiles[0, 0, 190] > 60 if cases == 60 else quantiles[0].mean() < 3


def test_ranges_widen_when_the_whole_area_moves_and_not_for_one_mistyped_count():
    calm = simulate(24, typical=100)
    one, everyone = calm.copy(), calm.copy()
    one[0, -1] *= 1000
    everyone[:, -2:] *= [2, 5]

    def width(cases):
        quantiles = predict(panel_of(cases)).quantiles[1:]
        return np.log(quantiles[..., 180] / quantiles[..., 20]).mean()

    assert width(one) < 1.25 * width(calm) < width(everyone)


def test_on_bandungs_few_years_it_does_not_lose_to_persistence(tmp_path):
    job = load_job(write_job("bandung", tmp_path))
    panel = read_panel(job)
    truth, errors = Truth(panel, job.risk), []
    for model in (job.model, Persistence()):
        forecasts = [forecast_at(panel, origin, Plan(model, job.risk, (1,))) for origin in panel.periods[1:4]]
        cells = Cells.stack(list(map(truth.judge, forecasts)))
        errors.append([ranked_probability_scores(cells).mean(), cells.crps.mean()])
    assert np.less_equal(*errors).all()


def test_it_is_the_default_and_weekly_jobs_look_eight_weeks_ahead():
    monthly, weekly = (make_job("job", source=SOURCE, frequency=each) for each in ("monthly", "weekly"))
    assert (monthly.model.name, monthly.horizons, weekly.horizons) == ("ensemble", (1, 2, 3), (1, 2, 3, 4, 5, 6, 7, 8))


def test_the_weights_are_small_and_other_weights_give_another_fingerprint(monkeypatch, tmp_path):
    assert network.WEIGHTS.stat().st_size < 3_000_000
    before = Plan(Ensemble(), Risk()).fingerprint
    (other := tmp_path / "weights.npz").write_bytes(network.WEIGHTS.read_bytes() + b"\0")
    monkeypatch.setattr(network, "WEIGHTS", other)
    monkeypatch.setattr(settings, "weights_version", network.weights_version.__wrapped__)
    assert Plan(Ensemble(), Risk()).fingerprint != before


def test_chronos_without_its_extra_is_refused_with_the_fix(monkeypatch):
    monkeypatch.setattr(settings, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"model: Chronos-2 is not installed.*pip install '\.\[chronos\]'"):
        make_job("job", source=SOURCE, model={"name": "chronos"})
    with pytest.raises(InputError, match=r"--model chronos: Chronos-2 is not installed"):
        named_model(make_job("job", source=SOURCE), "chronos")


@pytest.mark.parametrize("model", [Ensemble(), Persistence()])
@pytest.mark.parametrize("scheme", ["incidence", "endemic"])
def test_the_size_of_the_blocks_changes_no_forecast(monkeypatch, model, scheme):
    values = simulate(districts=11, periods=60).astype(float)
    values[2, -1] = values[7, -2:] = values[9, :30] = np.nan
    panel = panel_of(values, population=np.linspace(1e5, 9e5, values.size).reshape(values.shape))
    plan = Plan(model, Risk(scheme=scheme), (1, 2, 3))
    whole = forecast_at(panel, panel.periods[-1], plan)

    monkeypatch.setattr(arrays, "VALUES_IN_BLOCK", 200)
    learn_ordinary_year.cache_clear()
    cut = forecast_at(panel, panel.periods[-1], plan)

    np.testing.assert_array_equal(cut.scale.cuts, whole.scale.cuts)
    np.testing.assert_allclose(cut.prediction.quantiles, whole.prediction.quantiles, atol=1)
    np.testing.assert_allclose(cut.prediction.probabilities, whole.prediction.probabilities, atol=0.006)
