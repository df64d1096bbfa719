"""Simulated diseases that spread from person to person. Every array is districts × weeks, unless it says otherwise."""

from typing import NamedTuple

import numpy as np

from training.chance import DISTRICTS, WEEKS, YEAR, Chance, Country
from warn.base.arrays import Floats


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


def infection(country: Country) -> Infection:
    chance, each = country.chance, np.ones((DISTRICTS, 1))
    basic, generation = chance.log_uniform(1.3, 20), chance.uniform(1, 3.5)
    # Left alone, such a disease comes back after this many weeks. A season pulls that toward whole years.
    cycle = YEAR * chance.log_uniform(0.8, 5)
    renewal = min((2 * np.pi / cycle) ** 2 * generation / (basic - 1), 0.06)
    in_terms = chance.happens(0.3)
    season = country.school_terms() if in_terms else country.season()
    logs = chance.log_uniform(0.06, 0.3 if in_terms else 0.5) * chance.varied(0.15) * season
    logs += chance.log_uniform(0.015, 0.22) * country.swings(chance.log_uniform(0.5, 4))
    logs += chance.log_uniform(0.01, 0.2) * country.swings(chance.log_uniform(8, 60))
    logs -= chance.uniform(0.1, 0.6) * country.pause

    renewals = renewal * chance.varied(chance.log_uniform(0.03, 0.4)) * np.exp(0.15 * country.swings(300))
    # A new strain makes many people susceptible again at once.
    strains = chance.random(WEEKS) < chance.happens(0.3) / (YEAR * chance.uniform(1, 8))
    renewals += strains * chance.random(WEEKS) * 0.6 / basic
    typical = chance.log_uniform(5, 5000) * country.sizes
    imports = typical * chance.log_uniform(1e-4, 0.1) * np.ones(WEEKS)
    susceptible = each / basic
    if chance.happens(0.08):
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


def transmit(chance: Chance, infections: list[Infection]) -> list[Floats]:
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
