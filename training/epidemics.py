"""Simulated diseases: the cases that are expected in each district and week, before anyone reports them.

The ranges are wide on purpose. The network must work out from a history which kind of disease it is looking at.
"""

import numpy as np
from scipy.signal import lfilter

from training.chance import DISTRICTS, WEEKS, YEAR, Chance, Country
from training.transmission import infection, transmit
from warn.base.arrays import Floats

TRANSMITTED_SHARE, WAVES_SHARE, SPORADIC_SHARE = 0.3, 0.22, 0.07
"""The shares of these kinds of disease. The rest are built from seasons and random swings."""
ELIMINATED_SHARE = 0.05


def simulate_diseases(chance: Chance, count: int) -> list[Floats]:
    """Each is districts × weeks, with a mean of about 1 in a typical district, or a few in a typical outbreak."""
    transmitted, waves, sporadic = (
        max(round(count * share), 1) for share in (TRANSMITTED_SHARE, WAVES_SHARE, SPORADIC_SHARE)
    )
    countries = [Country.drawn(chance) for _ in range(count - sporadic)]
    lasting = [
        *transmit(chance, list(map(infection, countries[:transmitted]))),
        *map(_yearly_waves, countries[transmitted : transmitted + waves]),
        *map(_drifting, countries[transmitted + waves :]),
    ]
    upset = (cases * _odd_years(country) for cases, country in zip(lasting, countries, strict=True))
    scaled = (cases / max(float(np.median(cases.mean(axis=1))), 1e-9) for cases in upset)
    return [
        *(_eliminated(chance, cases) if chance.happens(ELIMINATED_SHARE) else cases for cases in scaled),
        *(_sporadic(Country.drawn(chance)) for _ in range(sporadic)),
    ]


def new_outbreaks(chance: Chance, districts: int, weeks: int) -> Floats:
    """A few outbreaks far above all that came before, as multiples of a district's level. Some reach the whole area."""
    waves = np.zeros((districts, weeks))
    for _ in range(chance.poisson(0.7 + chance.log_uniform(0.001, 0.025) * districts * weeks / YEAR)):
        growth = chance.log_uniform(0.08, 0.9)
        reached = chance.random(districts) < chance.happens(0.15) * chance.uniform(0.2, 1.5)
        reached[chance.integers(districts)] = True
        count = int(reached.sum())
        time = np.arange(weeks) - chance.uniform(0, weeks) - chance.normal(0, chance.random() / growth, (count, 1))
        wave = _wave(time, growth, growth * chance.uniform(0.3, 1), chance.log_uniform(0.7, 2.5))
        # An outbreak is often found only when it is well under way.
        wave *= time > (-chance.uniform(0, 3) / growth if chance.happens(0.4) else -np.inf)
        waves[reached] += wave * chance.log_uniform(3, 300) * chance.varied(0.7, count)
    return waves


def _odd_years(country: Country) -> Floats:
    """Now and then the whole area has a season far above or below what its past would suggest."""
    chance = country.chance
    shared = country.swings(chance.log_uniform(8, 50))[:1] * chance.varied(0.3)
    return np.asarray(
        np.exp(chance.uniform(0, 0.35) * chance.happens(0.7) * np.sinh(1.4 * shared.clip(-2.6, 2.6)) / 1.4)
    )


def _eliminated(chance: Chance, cases: Floats) -> Floats:
    """The disease dies out. What is left are the outbreaks that travellers start."""
    years = (np.arange(WEEKS) - chance.uniform(0, WEEKS)).clip(0) / YEAR
    left = np.exp(-years * chance.log_uniform(0.4, 4) * chance.varied(0.3))
    return np.asarray(cases * left + _sporadic(Country.drawn(chance)) * chance.log_uniform(0.02, 1))


def _yearly_waves(country: Country) -> Floats:
    """Each year has a wave, as of influenza or dengue, and sometimes a second one. Their times and heights differ."""
    chance, years = country.chance, np.arange(-1, WEEKS / YEAR + 1)
    growth = chance.log_uniform(0.14, 1)
    fading = growth * chance.uniform(0.5, 1.3)
    moves, differs = chance.log_uniform(1.5, 6), chance.log_uniform(0.3, 1.3)
    # After a pause, many people are not immune. The next waves are larger, and come at odd times.
    owed = np.interp(years * YEAR, np.arange(WEEKS), _lasting(country.pause, 70))
    starts = years * YEAR + chance.uniform(0, YEAR) + moves * (1 + 4 * owed) * chance.standard_t(6, len(years))
    heights = differs * chance.standard_normal(len(years)) + chance.uniform(0, 2) * owed
    seconds = chance.random(len(years)) < chance.random()
    starts = np.append(starts, (starts + chance.uniform(1.5, 4, len(years)) / growth)[seconds])
    heights = np.append(heights, (heights + chance.normal(-0.7, 0.8, len(years)))[seconds])

    cases, scatter = np.zeros((DISTRICTS, WEEKS)), chance.log_uniform(0.15, 0.7)
    nearby = country.nearness / np.linalg.norm(country.nearness, axis=1, keepdims=True) + 0.6 * np.eye(DISTRICTS)
    # A wave speeds up and slows down, mostly in the whole area at once.
    hurry = chance.uniform(0.1, 0.5) / growth * (country.swings(chance.uniform(2, 8))[:1] + 0.5 * country.swings(5))
    for start, height in zip(starts, heights, strict=True):
        weeks = np.arange(WEEKS)[np.abs(np.arange(WEEKS) - start) < 60]
        later, higher = scatter * nearby @ chance.standard_normal((2, DISTRICTS, 1)) / 1.5
        time = weeks - start - country.delays / 2 - later / growth + hurry[:, weeks]
        time *= chance.lognormal(0, 0.22) * chance.varied(0.12)
        cases[:, weeks] += _wave(time, growth, fading, chance.log_uniform(0.7, 3)) * np.exp(height + higher)
    cases += np.exp(-2 - chance.uniform(2, 10) * growth + chance.uniform(0.2, 0.8) * country.swings(40))

    logs = chance.log_uniform(0.05, 0.3) * country.swings(chance.log_uniform(1.5, 8))
    logs += chance.log_uniform(0.05, 0.35) * country.swings(chance.log_uniform(2, 10))[:1]
    logs += chance.log_uniform(0.08, 0.6) * country.swings(chance.log_uniform(20, 300))
    logs += chance.uniform(0, 0.3) * chance.happens(0.5) * _lasting(country.school_terms(), 3)
    return np.asarray(
        cases * np.exp(logs + 1.5 * _trend(chance, 0.6) - chance.uniform(1, 6) * country.pause) * country.sizes
    )


def _sporadic(country: Country) -> Floats:
    """Hardly any cases, but for local outbreaks. They may be over in a week, or grow for months and reach others."""
    chance, cases = country.chance, np.zeros((DISTRICTS, WEEKS))
    logs = chance.uniform(0, 1.2) * country.season() + chance.uniform(0, 1.2) * country.swings(
        chance.log_uniform(8, 99)
    )
    risk = np.exp(logs.clip(-4, 4)) * country.sizes ** chance.uniform(0.3, 1)
    count = round(chance.log_uniform(0.01, 1.5) * DISTRICTS * WEEKS / YEAR)
    rows, starts = np.divmod(chance.choice(risk.size, count, p=risk.ravel() / risk.sum()), WEEKS)
    # Large outbreaks last longer than small ones.
    sizes = chance.lognormal(0.5, chance.uniform(0.8, 2.2), (count, 1))
    lasts = chance.log_uniform(0.08, 10) * sizes ** chance.uniform(0, 0.4) * chance.lognormal(0, 0.6, (count, 1))
    # An outbreak is often found only when it is well under way.
    weeks, peaks = np.arange(80), lasts * chance.uniform(0, 3) * chance.uniform(0.3, 1.5, (count, 1))
    shapes = _wave((weeks - peaks.clip(max=40)) / lasts, 2, chance.uniform(0.7, 2), 1)
    np.add.at(cases, (rows[:, None], (starts[:, None] + weeks) % WEEKS), sizes * shapes / shapes.sum(axis=1)[:, None])
    if chance.happens(0.5):
        reached = country.nearness * chance.lognormal(0, 1.5, country.nearness.shape)
        cases += chance.log_uniform(0.003, 0.2) * reached @ _lasting(cases, chance.log_uniform(1.5, 8))
    return np.asarray(cases + risk * cases.mean() / risk.mean() * chance.log_uniform(1e-3, 2) * chance.happens(0.7))


def _wave(time: Floats, growth: float, fading: float, roundness: float) -> Floats:
    """It grows at a steady rate, is 1 at time 0, and fades at a steady rate."""
    return np.asarray(np.exp(-roundness * (np.logaddexp(-growth * time / roundness, fading * time / roundness) - 0.69)))


def _lasting(values: Floats, weeks: float) -> Floats:
    """A mean of the past, in which a value fades over about this many weeks."""
    return np.asarray(lfilter([1 / weeks], [1, 1 / weeks - 1], values))


def _trend(chance: Chance, probability: float) -> Floats:
    """A steady rise or fall of the logarithm, or none. Rises are more common, because more people are tested."""
    yearly = chance.normal(0.03, 0.1) * chance.varied(0.4) * chance.happens(probability)
    return yearly * np.linspace(-0.5, 0.5, WEEKS) * WEEKS / YEAR


def _drifting(country: Country) -> Floats:
    """A season, with swings that last weeks, months and years, and sometimes outbreaks on top."""
    chance = country.chance
    strongest = chance.choice([0.3, 1.2, 2, 3.2], p=[0.07, 0.35, 0.43, 0.15])
    strength = chance.uniform(0, strongest) + 0.3 * chance.happens(0.85)
    slow = country.swings(chance.log_uniform(40, 400))
    lasting = country.swings(chance.log_uniform(6, 40))
    logs = strength * chance.varied(0.25) * country.season(steady=chance.happens(0.2))
    logs += chance.log_uniform(0.12, 0.9) * slow + chance.log_uniform(0.08, 0.55) * country.swings(
        chance.log_uniform(1, 8)
    )
    logs += chance.log_uniform(0.25, 1.4) * chance.varied(0.2) * lasting
    if chance.happens(0.5):
        cycle = YEAR * (2 if chance.happens(0.2) else chance.uniform(1.5, 6))
        logs += chance.log_uniform(0.15, 1) * country.swings(cycle * chance.log_uniform(0.2, 2), cycle)
    logs += _trend(chance, 0.35) - chance.log_uniform(0.2, 3) * country.pause
    if chance.happens(0.12):  # Some diseases, such as those that take years to show, hardly move.
        logs *= chance.uniform(0, 0.4)
    # Large districts may swing less than small ones.
    cases = np.exp((logs * country.sizes.clip(0.05, 20) ** -chance.uniform(-0.05, 0.15)).clip(-12, 8))
    if chance.happens(0.35):
        # The quiet times are much alike, however the peaks differ.
        cases += np.median(cases, axis=1, keepdims=True) * chance.log_uniform(0.03, 1)
    if chance.happens(0.45):
        outbreaks = _outbreaks(country)
        cases += outbreaks * (cases if chance.happens(0.6) else cases.mean(axis=1, keepdims=True))
    return _held_back(chance, cases) * country.sizes


def _held_back(chance: Chance, cases: Floats) -> Floats:
    """A large outbreak meets control measures and runs out of people. The next years may then be quiet."""
    if chance.happens(0.5):
        immune = _lasting(cases / cases.mean(axis=1, keepdims=True), chance.log_uniform(20, 200))
        cases = cases / (1 + immune / chance.log_uniform(0.3, 3)) ** chance.uniform(0.3, 1)
    if chance.happens(0.55):
        large = np.quantile(cases[:, ::5], chance.uniform(0.6, 0.98)) * chance.varied(0.4)
        cases = cases / (1 + cases / large) ** chance.uniform(0.3, 0.8)
    return cases


def _outbreaks(country: Country) -> Floats:
    """Waves that grow and fade at steady rates, in one place or in the whole area. A height of 1 doubles the cases."""
    chance, waves = country.chance, np.zeros((DISTRICTS, WEEKS), dtype=np.float32)
    growth, height = chance.log_uniform(0.08, 0.7), chance.log_uniform(1.5, 40)
    for _ in range(chance.integers(1, 9)):
        if chance.happens(0.5):
            peaks = chance.uniform(0, WEEKS) + country.delays + chance.normal(0, 1 / growth, (DISTRICTS, 1))
        else:
            peaks = chance.uniform(0, WEEKS, (DISTRICTS, 1))
        time = (growth * chance.varied(0.3) * (np.arange(WEEKS) - peaks)).clip(-30, 30).astype(np.float32)
        heights = height * chance.lognormal(0, 0.6) * chance.varied(0.8)
        waves += heights / (np.exp(-time) + np.exp(time * chance.uniform(0.4, 1.4)))
    return waves.astype(float)
