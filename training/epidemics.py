"""Simulated diseases: the cases that are expected in each district and week, before anyone reports them.

The ranges are wide on purpose. The network must work out from a history which kind of disease it is looking at.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from training.chance import DISTRICTS, WEEKS, YEAR, Chance, Country
from warn.base.arrays import Floats

TRANSMITTED_SHARE = 0.45
"""This share of the diseases spreads from person to person. The others are built from seasons and random swings."""


def simulate_diseases(chance: Chance, count: int) -> list[Floats]:
    """Each is districts × weeks, with a mean of about 1 in a typical district."""
    transmitted = max(round(count * TRANSMITTED_SHARE), 1)
    diseases = [
        *_transmit(chance, [_infection(Country.drawn(chance)) for _ in range(transmitted)]),
        *(_drifting(Country.drawn(chance)) for _ in range(count - transmitted)),
    ]
    return [cases / max(float(np.median(cases.mean(axis=1))), 1e-9) for cases in diseases]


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
    logs += chance.log_uniform(0.22, 1.3) * chance.varied(0.2) * lasting
    if chance.happens(0.5):
        cycle = YEAR * (2 if chance.happens(0.2) else chance.uniform(1.5, 6))
        logs += chance.log_uniform(0.15, 1) * country.swings(cycle * chance.log_uniform(0.2, 2), cycle)
    if chance.happens(0.35):
        logs += chance.normal(0.03, 0.1) * chance.varied(0.4) * np.linspace(-0.5, 0.5, WEEKS) * WEEKS / YEAR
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
        fading = 1 / chance.log_uniform(20, 200)
        immune = lfilter([fading], [1, fading - 1], cases / cases.mean(axis=1, keepdims=True))
        cases = cases / (1 + immune / chance.log_uniform(0.3, 3)) ** chance.uniform(0.3, 1)
    if chance.happens(0.75):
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


class Infection(NamedTuple):
    """The terms of a disease that spreads from person to person, and leaves them immune for a time."""

    reproduction: Floats
    """Districts × weeks: the cases that one case would cause if nobody were immune."""
    imports: Floats
    renewal: Floats
    """Districts × weeks: the share of immune people who are replaced by births or lose their immunity."""
    people: Floats
    susceptible: Floats
    typical: Floats
    """The cases in a week, if the disease were steady."""
    generation: Floats
    """The weeks from one case to the next."""
    crowding: Floats
    """How much more slowly the disease spreads when it is common, because cases are near each other."""
    travel: Floats
    """Districts × districts: where each district's infections come from."""


def _infection(country: Country) -> Infection:
    chance, each = country.chance, np.ones((DISTRICTS, 1))
    basic, generation = chance.log_uniform(1.3, 20), chance.uniform(1, 3.5)
    # Left alone, such a disease comes back after this many weeks. A season pulls that toward whole years.
    cycle = YEAR * chance.log_uniform(0.8, 5)
    renewal = min((2 * np.pi / cycle) ** 2 * generation / (basic - 1), 0.06)
    in_terms = chance.happens(0.3)
    season = _school_terms(chance) if in_terms else country.season()
    logs = chance.log_uniform(0.06, 0.3 if in_terms else 0.5) * chance.varied(0.15) * season
    logs += chance.log_uniform(0.015, 0.22) * country.swings(chance.log_uniform(0.5, 4))
    logs += chance.log_uniform(0.01, 0.2) * country.swings(chance.log_uniform(8, 60))

    renewals = renewal * chance.varied(chance.log_uniform(0.03, 0.4)) * np.exp(0.15 * country.swings(300))
    # A new strain makes many people susceptible again at once.
    strains = chance.random(WEEKS) < chance.happens(0.3) / (YEAR * chance.uniform(1, 8))
    renewals += strains * chance.random(WEEKS) * 0.6 / basic
    typical = chance.log_uniform(5, 5000) * country.sizes
    imports = typical * chance.log_uniform(1e-4, 0.1) * np.ones(WEEKS)
    susceptible = each / basic
    if chance.happens(0.15):
        # An emerging disease is absent at first, and then finds few who are immune.
        imports[:, : chance.integers(WEEKS - 100)] = 0
        susceptible = np.minimum(susceptible * chance.uniform(1.2, 2.2), 1)
        renewals *= imports > 0

    visits = (country.nearness + 0.05) * country.sizes.T
    away = chance.log_uniform(0.001, 0.5)
    travel = (1 - away) * np.eye(DISTRICTS) + away * visits / visits.sum(axis=1, keepdims=True)
    people = typical / (renewal * (1 - 1 / basic))
    crowding = each * chance.log_uniform(0.004, 0.2)
    return Infection(
        basic * np.exp(logs), imports, renewals, people, susceptible, typical, each * generation, crowding, travel
    )


def _school_terms(chance: Chance) -> Floats:
    """Children meet less in the holidays: one long one, and a few short ones."""
    weeks, in_school = np.arange(WEEKS), np.ones(WEEKS)
    for length in (chance.uniform(5, 12), *chance.uniform(1, 3, chance.integers(1, 5))):
        in_school[(weeks - chance.uniform(0, YEAR)) % YEAR < length] = 0
    terms: Floats = np.tile((in_school - in_school.mean()) / in_school.std(), (DISTRICTS, 1))
    return terms


def _transmit(chance: Chance, infections: list[Infection]) -> list[Floats]:
    """Run the diseases week by week, all at once, because that is much faster than one at a time."""
    terms = Infection(*map(np.stack, zip(*infections, strict=True)))
    susceptible, cases = terms.susceptible, np.empty((WEEKS, *terms.people.shape))
    infectious = terms.generation * (terms.imports[..., :1] > 0)  # As a multiple of the typical week's cases.
    for week in range(WEEKS):
        pressure = (terms.travel @ infectious / terms.generation) ** (1 - terms.crowding) * terms.typical
        exposed = terms.reproduction[..., week, None] * (pressure + terms.imports[..., week, None])
        cases[week] = chance.poisson(-np.expm1(-exposed / terms.people) * susceptible * terms.people)
        susceptible = (susceptible - cases[week] / terms.people).clip(0)
        susceptible += terms.renewal[..., week, None] * (1 - susceptible)
        infectious += cases[week] / terms.typical - infectious / terms.generation
    return list(cases[..., 0].transpose(1, 2, 0))
