"""A tournament: every candidate refitted at the same past origins, and ranked for each horizon on the same cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from warn.base.arrays import Bools
from warn.core.panel import Panel
from warn.evaluation.cells import Cells, Truth
from warn.evaluation.scores import Scores, ranked_probability_scores, score
from warn.evaluation.trial import Trial, run_trial
from warn.evaluation.workers import Workers
from warn.plan import Model, Plan

SPACING = {1: 1, 12: 5, 52: 19}
"""Periods between origins, by periods a year. None divides the year, or each horizon would get its own seasons."""
LEAST_COVER = 0.8
"""A candidate is left out if, with it, less than this share of the cells would be common to all."""
CLEAR_GAIN = 0.05
LEAST_GAIN = 0.001
"""In RPS. Where districts never change class, every RPS is near zero and a share of it means nothing."""
CLEAR_RISK = 0.05
"""The chance allowed that any challenger wins by luck."""
LEAST_ORIGINS = 4
FIT_SECONDS = 0.1
"""A rough cost of one forecast, enough to tell whether workers will pay."""


@dataclass(frozen=True)
class Candidate:
    label: str
    model: Model
    climate: bool = True
    """False hides every covariate from the model."""

    @property
    def name(self) -> str:
        return self.label if self.climate else f"{self.label}, no climate"

    def sees(self, panel: Panel) -> Panel:
        hidden = () if self.climate else panel.covariates
        return replace(panel, variables={name: v for name, v in panel.variables.items() if name not in hidden})


@dataclass(frozen=True)
class Standing:
    """The result for one horizon."""

    rows: Bools
    """Origins × districts: the cells that every entrant forecast."""
    entrants: dict[str, Cells]
    left_out: dict[str, str]
    """With the reason."""

    @cached_property
    def ranking(self) -> dict[str, Scores]:
        """Best RPS first."""
        scores = {name: score(self.cells(name)) for name in self.entrants}
        # Rounded, so that candidates that make the same forecasts stay in their order.
        return dict(sorted(scores.items(), key=lambda entry: round(entry[1].rps, 10)))

    def cells(self, name: str) -> Cells:
        return self.entrants[name][self.rows]

    def choice(self, holder: str) -> str:
        """The holder, unless a challenger wins clearly."""
        if holder not in self.entrants:
            return holder
        return next((name for name in self.ranking if self._wins_clearly(name, holder)), holder)

    def _wins_clearly(self, challenger: str, holder: str) -> bool:
        """A paired t-test over origins, not cells: districts err together, so cells would overstate the evidence."""
        origins = np.nonzero(self.rows)[0]
        counts = np.bincount(origins)
        count = int((counts > 0).sum())
        held = self.ranking[holder].rps
        if count < LEAST_ORIGINS or held - self.ranking[challenger].rps < max(CLEAR_GAIN * held, LEAST_GAIN):
            return False
        from scipy.special import stdtrit

        gain = ranked_probability_scores(self.cells(holder)) - ranked_probability_scores(self.cells(challenger))
        gains = np.bincount(origins, gain)[counts > 0] / counts[counts > 0]
        critical = stdtrit(count - 1, 1 - CLEAR_RISK / (len(self.entrants) - 1))
        return bool(gains.mean() > critical * gains.std(ddof=1) / count**0.5)


@dataclass(frozen=True)
class Tournament:
    truth: Truth
    origins: Sequence[str]
    candidates: dict[str, Candidate]
    trials: dict[str, Trial]
    standings: dict[int, Standing]


def run_tournament(
    truth: Truth,
    origins: Sequence[str],
    horizons: tuple[int, ...],
    candidates: Sequence[Candidate],
    workers: Workers,
    advance: Callable[[], None] = lambda: None,
) -> Tournament:
    """`advance` is called as each candidate finishes."""
    trials = {}
    workers.expect(len(candidates) * len(origins) * FIT_SECONDS)
    results = workers.map(partial(_play, truth, origins, horizons), candidates)
    for candidate, trial in zip(candidates, results, strict=True):
        trials[candidate.name] = trial
        advance()
    standings = {horizon: _standing(trials, step) for step, horizon in enumerate(horizons)}
    return Tournament(truth, origins, {candidate.name: candidate for candidate in candidates}, trials, standings)


def _play(truth: Truth, origins: Sequence[str], horizons: tuple[int, ...], candidate: Candidate) -> Trial:
    seen = Truth(candidate.sees(truth.panel), truth.risk)
    return run_trial(seen, origins, Plan(candidate.model, truth.risk, horizons))


def _standing(trials: dict[str, Trial], step: int) -> Standing:
    cells = {name: trial.cells[:, :, step] for name, trial in trials.items()}
    cover = {name: int(each.scorable.sum()) for name, each in cells.items()}
    most = max(cover.values())
    rows = np.ones_like(next(iter(cells.values())).scorable)
    left_out = {}
    for name in sorted(cells, key=lambda name: -cover[name]):
        shared = rows & cells[name].scorable
        if most and shared.sum() >= LEAST_COVER * most:
            rows = shared
        elif most:
            left_out[name] = trials[name].shortfall or f"it made only {cover[name]:,} of the {most:,} forecasts"
        else:
            left_out[name] = trials[name].shortfall or "no forecast has an outcome yet"
    return Standing(rows, {name: each for name, each in cells.items() if name not in left_out}, left_out)
