"""Simulated surveillance: what an office's table shows of a disease. Every array is districts × periods."""

import numpy as np
from scipy.signal import lfilter

from training.chance import YEAR, Chance
from training.epidemics import new_outbreaks
from warn.base.arrays import Bools, Floats
from warn.models.network.inputs import YEAR_LENGTHS

RARE_SHARE = 0.15
"""In this share of the tables, a typical district has from one case in a century to one a week."""


def simulate_reports(chance: Chance, weekly: Floats, per_year: int) -> Floats:
    """From a disease's relative weekly cases to reported counts, or sometimes rates. A gap is NaN."""
    typical = {52: 20, 12: 30, 1: 150}[per_year] * chance.lognormal(0, 2.1)
    if chance.happens(RARE_SHARE):
        typical = chance.log_uniform(0.01, 50) / per_year
    elif chance.happens(0.5):
        # Otherwise a large first count would mostly be a peak, and a new job would expect it to fall.
        typical /= max(float(np.median(weekly[:, :8].mean(axis=1))), 0.3)
    weekly = weekly * typical
    if chance.happens(0.4):
        weekly += new_outbreaks(chance, *weekly.shape) * (np.median(weekly, axis=1, keepdims=True) + 1)
    expected = _by_period(weekly, per_year)
    # Each source of noise is drawn by itself. Without this, hardly any table would be as smooth as good real ones.
    roughness = min(chance.uniform(0.2, 2.2), 1)
    expected = (expected * _coverage(chance, expected.shape, per_year, roughness)).clip(1e-6, 1e7)
    counts = _counted(chance, expected, roughness)
    if chance.happens(roughness):
        counts = _with_delays(chance, counts, per_year)
    if chance.happens(0.1):
        typos = chance.random(counts.shape) < chance.log_uniform(3e-4, 5e-3)
        counts[typos] = (counts[typos] * chance.choice((0, 0.1, 10), typos.sum())).round()
    counts = _with_gaps(chance, counts, per_year)
    if chance.happens(0.4 if per_year == 1 else 0.06):
        counts /= expected.mean(axis=1, keepdims=True) * chance.varied(chance.log_uniform(0.15, 0.8), len(counts))
    return counts


def _by_period(weekly: Floats, per_year: int) -> Floats:
    """The mean of the weeks in each period."""
    weeks = YEAR / YEAR_LENGTHS[per_year]
    edges = np.arange(0, weekly.shape[1], weeks).round().astype(int)
    means: Floats = np.add.reduceat(weekly, edges[:-1], axis=1)[:, :-1] / np.diff(edges[:-1])
    return means


def _coverage(chance: Chance, shape: tuple[int, ...], per_year: int, roughness: float) -> Floats:
    """The share of cases that is found. It drifts, jumps when the system changes, and differs from period to period."""
    rows, length = shape
    steps = chance.normal(0, chance.log_uniform(0.02, 0.3) / per_year**0.5, shape)
    steps += chance.normal(0, chance.log_uniform(0.02, 0.3) / per_year**0.5, length)
    if chance.happens(0.3):
        for where in (shape, (length,)):
            steps += (chance.random(where) < chance.log_uniform(0.01, 0.2) / per_year) * chance.normal(0.1, 0.7, where)
    logs = steps.cumsum(axis=1)
    logs -= logs.mean(axis=1, keepdims=True)
    logs += roughness * chance.log_uniform(0.02, 0.24) * chance.standard_t(4, length) * chance.varied(0.2, rows)
    if per_year == 1:
        # Real yearly totals differ more than the sums of simulated weeks do.
        logs += sum(chance.normal(0, chance.log_uniform(0.1, 0.8), where) for where in (shape, (length,)))
    return np.asarray(np.exp(logs.clip(-8, 8)))


def _counted(chance: Chance, expected: Floats, roughness: float) -> Floats:
    """Negative binomial counts. Cases come in clusters, which matter most where cases are few, and which may last."""
    noise = (chance.log_uniform(0.03, 0.3 if chance.happens(0.7) else 0.7) * chance.varied(0.3, len(expected))) ** 2
    clusters = chance.log_uniform(0.2, 6) * chance.happens(0.3)
    if chance.happens(0.7 * roughness):
        kept = chance.uniform(0.2, 0.85)
        variance = chance.log_uniform(0.3, 5) / (1 - kept) / expected ** chance.uniform(0.4, 0.9)
        bursts = chance.gamma(1 / variance, variance) - 1
        # Two filters in a row make each cluster grow before it fades.
        for share in (kept, kept * chance.random()):
            bursts = lfilter([1 - share], [1, -share], bursts)
        expected = (expected * (1 + bursts)).clip(1e-6)
    variance = roughness**2 * noise + clusters / expected ** chance.uniform(0.6, 1)
    return chance.poisson(expected * chance.gamma(1 / variance, variance)).astype(float)


def _with_delays(chance: Chance, counts: Floats, per_year: int) -> Floats:
    """Some cases are put in a later period: after holidays, or when an office sends several reports as one."""
    if per_year == 1:
        return counts
    length = counts.shape[1]
    if per_year == 52 and chance.happens(0.5):
        held = np.zeros(length)
        for _ in range(chance.integers(1, 5)):
            # Some holidays move from year to year.
            moved = chance.normal(0, 1.5 * chance.happens(0.3), length // 52 + 1)
            weeks = np.arange(length)
            share_held, start, lasts = chance.beta(2, 3), chance.uniform(0, YEAR), chance.uniform(1, 2)
            held[(weeks - start - moved[(weeks / YEAR).astype(int)]) % YEAR < lasts] = share_held
        late = chance.binomial(counts.astype(int), held).astype(float)
        counts = counts - late + np.roll(late * chance.random(), 1, axis=1).round()
    if chance.happens(0.15):
        late = (counts * chance.beta(0.6, chance.log_uniform(1.5, 12), counts.shape)).round()
        counts = counts - late + np.roll(late, 1, axis=1)
    if chance.happens(0.2):
        silent = chance.random(counts.shape) < chance.log_uniform(0.002, 0.05) * chance.varied(0.8, len(counts))
        sent = np.maximum.accumulate(counts.cumsum(axis=1) * ~silent, axis=1)
        counts = np.where(silent, np.nan if chance.happens(0.3) else 0, np.diff(sent, axis=1, prepend=0))
    return counts


def _with_gaps(chance: Chance, counts: Floats, per_year: int) -> Floats:
    """Reports are missing here and there, for long stretches, or until a district joins. Some tables write 0 then."""
    rows, length = counts.shape

    def stretches(count: int, share: float, longest: float) -> Bools:
        since = np.arange(length) - chance.integers(-length // 4, length, (count, 1))
        lasts = chance.uniform(0, longest, (count, 1)) * (chance.random((count, 1)) < share)
        return np.asarray((since >= 0) & (since < lasts))

    if chance.happens(0.3):
        counts[chance.random(counts.shape) < chance.log_uniform(0.005, 0.2)] = np.nan
    if chance.happens(0.35):
        gaps = stretches(rows, chance.random(), chance.log_uniform(0.3, 12) * per_year)
        counts[gaps] = 0 if chance.happens(0.4) else np.nan
    counts[:, stretches(1, 0.25, per_year)[0]] = np.nan
    return counts
