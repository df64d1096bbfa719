"""The delay pattern: what share of a count is known at each age, judging by the job's own earlier revisions.

Each export is compared with the next one, and the steps from age to age are multiplied. So a backlog is a few odd
exports, however many periods it fills, and those can be left out.

A pull's "moment" is how long after the end of a period it came, such as a Monday or a Friday. Only pulls of about the
same moment can be compared, because more is known on a Friday.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from warn.base.arrays import Bools, Floats, Ints
from warn.core.panel import VINTAGE_DEPTH, Panel, Vintage, origin_column
from warn.core.periods import Frequency

SO_FAR_BELOW = 0.85
"""A count of which less than this share is usually known is a count so far. It can never show a fall."""
ENOUGH_EXPORTS = 3
"""Lateness must be seen in this many earlier exports. A job that has fewer learns a rough share from all of them."""
UNSURE_PERIODS: dict[Frequency, int] = {"weekly": 3, "monthly": 1, "yearly": 1}
"""In a job's first export, this many of the newest periods may be far from complete."""
NEARLY_ALL = 0.99
"""A larger share counts as all."""
CLEAR_GROWTH = 0.98
"""A district is late if most of its counts of some age were under this share of what the next export made of them."""
OFTEN = 0.2
"""Counts still grow at an age if they did in this share of the exports. That also makes a district late, if under
SO_FAR_BELOW of its count is known."""
NEARLY_ALWAYS = 0.9
"""The same, after an age at which they stood still."""
BACKLOG_AGE = 4
BACKLOG_SHARE = 0.05
"""An export clears a backlog if it adds this share to the periods of BACKLOG_AGE or more, beyond twice the usual."""
LARGEST_KNOWN_SHARE = 1.2
"""A count that was revised down by more was a mistake. It must not hide the other districts' lateness."""
HALF_LIFE = 10
"""In exports. Older revisions count less, because delays change."""
SHORT_HALF_LIFE = 1.5
"""This follows a sudden change in the delays faster than HALF_LIFE does."""
SHORT_MEMORY_ERROR = 0.7
"""SHORT_HALF_LIFE is used while its recent errors are less than this share of those of HALF_LIFE."""
JUDGED_HALF_LIFE = 3
"""In that comparison, older errors count less, with this half-life."""
HALF_WEIGHT_CASES = 20
"""A period with this many cases counts half as much as a very large one. So no single period can decide the share."""
BORROWED_PERIODS = 0.75
"""The whole area's share counts as much as this many large periods of a district's own."""
LEAST_UNSTEADINESS = 0.005
UNKNOWN_UNSTEADINESS = 0.5
"""For an age at which too few exports were seen. See `Delay.unsteadiness`."""
SAME_MOMENT = 0.15
"""In periods. Pulls whose lags differ by less than this came at the same moment of their periods."""
SAME_EXPORT = 0.75
"""In periods. If lags differ by more than this, one pull came a period later, or lacked a row for its newest period."""


class Delay(NamedTuple):
    """How much of one period is known so far, in each district."""

    counts: Floats
    """The counts that `shares` apply to. They are today's, unless today's pull is an extra one."""
    shares: Floats
    unsteadiness: float
    """The variance of the share from period to period, beyond chance, divided by share × (1 - share)."""
    before: "Delay | None" = None
    """How the same period stood in the last export of an earlier period, if that had it."""


class Delays(NamedTuple):
    by_column: dict[int, Delay]
    """Oldest first, for the periods that are not yet complete in some district."""
    unsure_from: int
    """From this column on, the job does not know how much is missing. It is never the first column."""


class _Growth(NamedTuple):
    """Districts × earlier exports, newest first: the counts of one age, and what the next export made of them."""

    then: Floats
    later: Floats

    def total(self) -> "_Growth":
        return _Growth(self.then.sum(axis=0)[None], self.later.sum(axis=0)[None])


def learn_delays(panel: Panel) -> Delays:
    present = _comparable(panel.vintages)
    origin = present.newest + 1 - present.values.shape[1] + (origin_column(present.values[:, ::-1]) or 0)
    if not (earlier := _same_moment(present, panel.vintages)):
        return Delays({}, max(origin + 1 - UNSURE_PERIODS[panel.calendar.frequency], 1))
    growths = [_growth(panel, present.newest - age, earlier) for age in range(VINTAGE_DEPTH)]
    shares, unsteadiness = _shares_by_age(_without_backlogs(growths), gaps=np.diff([0, *earlier]))
    (step, last), delays = next(iter(earlier.items())), {}
    for age in reversed(range(VINTAGE_DEPTH)):
        if 0 <= (column := present.newest - age) < len(panel.periods) and (shares[age] < 1).any():
            counts, before = np.fmin(_values_of(present, column), panel.values[:, column]), None
            if age >= step:
                before = Delay(_values_of(last, column), shares[age - step], unsteadiness[age - step])
            delays[column] = Delay(counts, shares[age], unsteadiness[age], before)
    return Delays(delays, max(origin, 1) if _was_later_than_usual(growths[0], shares[0]) else len(panel.periods))


def _was_later_than_usual(growth: _Growth, shares: Floats) -> bool:
    """Whether the latest export showed that the one before it lacked clearly more than usual. It may lack as much."""
    known, expected = growth.then[:, 0].sum(), shares @ growth.later[:, 0]
    return bool(known < min(SO_FAR_BELOW * expected, expected - 2 * np.sqrt(expected)))


def _comparable(vintages: Sequence[Vintage]) -> Vintage:
    """The vintage to compare with those of earlier periods. It is the latest, unless that came at an unusual moment.

    An extra export holds more than the usual one, so the usual shares would add the same cases twice. The first vintage
    with the same newest period is then used.
    """
    latest = vintages[-1]
    alike = [each for each in _same_moment(latest, vintages).values() if _moments_apart(latest, each) < SAME_MOMENT]
    return latest if len(alike) >= ENOUGH_EXPORTS else next(each for each in vintages if each.newest == latest.newest)


def _same_moment(present: Vintage, vintages: Sequence[Vintage]) -> dict[int, Vintage]:
    """For each earlier period, the vintage nearest to the present one's moment. The keys count periods ago."""
    found = {}
    for vintage in sorted(vintages, key=lambda vintage: -_moments_apart(present, vintage)):
        if (step := present.newest - vintage.newest + _periods_apart(present, vintage)) > 0:
            found[step] = vintage
    return dict(sorted(found.items()))


def _periods_apart(present: Vintage, earlier: Vintage) -> int:
    return round(present.lag - earlier.lag) if abs(present.lag - earlier.lag) > SAME_EXPORT else 0


def _moments_apart(present: Vintage, earlier: Vintage) -> float:
    return abs(present.lag - earlier.lag - _periods_apart(present, earlier))


def _values_of(vintage: Vintage, column: int) -> Floats:
    age = vintage.newest - column
    is_held = column >= 0 and 0 <= age < vintage.values.shape[1]
    return vintage.values[:, age] if is_held else np.full(len(vintage.values), np.nan)


def _growth(panel: Panel, column: int, earlier: Mapping[int, Vintage]) -> _Growth:
    """For the age that this column has today. A pair that teaches nothing is given as 0 and 0."""
    following = [Vintage(len(panel.periods) - 1, panel.values[:, ::-1]), *earlier.values()]
    then = np.column_stack([_values_of(vintage, column - step) for step, vintage in earlier.items()])
    later = np.column_stack([_values_of(following[index], column - step) for index, step in enumerate(earlier)])
    paired = ~np.isnan(then) & (later > 0)
    return _Growth(np.where(paired, np.minimum(then, LARGEST_KNOWN_SHARE * later), 0), np.where(paired, later, 0))


def _without_backlogs(growths: Sequence[_Growth]) -> list[_Growth]:
    """An export that clears a backlog says nothing about the usual delays."""
    then, later = np.sum(growths[BACKLOG_AGE:], axis=(0, 2))
    added = (later - then).clip(0)
    usual = np.quantile(added / later.clip(1), 0.75)
    is_usual = added - 2 * np.sqrt(added) <= (2 * usual + BACKLOG_SHARE) * later
    return [_Growth(growth.then * is_usual, growth.later * is_usual) for growth in growths]


def _shares_by_age(growths: Sequence[_Growth], gaps: Ints) -> tuple[Floats, Floats]:
    """Ages × districts: the share that is usually known. And for each age, how unsteady that share is.

    `gaps` has the number of periods from each earlier export to the next one.
    """
    # A real change in the delays shows in the newest two periods. Growth of older ones alone is a backlog.
    (newest, weights), (second, second_weights) = _ratios(growths[0].total()), _ratios(growths[1].total())
    recency = _recency(newest[0] * np.where(second_weights[0] > 0, second[0], 1), weights[0])
    depth = _depth(growths, recency)
    shares, unsteadiness = np.ones((len(growths) + 1, len(growths[0].then))), np.zeros(len(growths))
    for age in reversed(range(depth)):
        older, known_later = shares[age + 1], shares[(age + gaps).clip(max=len(growths))].T
        # With nothing to learn from, the share is taken to be clearly smaller than that of the period before.
        share, unsteadiness[age] = _share_known(growths[age], known_later, recency) or (older**2, UNKNOWN_UNSTEADINESS)
        shares[age] = np.minimum(share, older)
    # If most periods are complete, adding a rare backlog's average to each would make most of them worse.
    least, is_late = np.where(shares[0] < SO_FAR_BELOW, OFTEN, 1 / 2), np.zeros(shares.shape[1], dtype=bool)
    for growth in growths[:depth]:
        if (how_often := _average(growth, recency, lambda ratios: ratios < CLEAR_GROWTH)) is not None:
            is_late |= how_often > least
    return np.where(is_late & (shares < NEARLY_ALL), shares, 1), unsteadiness


def _depth(growths: Sequence[_Growth], recency: Floats) -> int:
    """The age from which counts are complete. Cases that are added after a pause are usually just a backlog."""
    depth = 0
    for age, (then, later) in enumerate(growths):
        # One district's downward revisions must not hide the cases that another one adds.
        added = _Growth(np.minimum(then, later), later).total()
        weights, needed = (recency, OFTEN) if depth == age else (np.ones(len(recency)), NEARLY_ALWAYS)
        how_often = _average(added, weights, lambda ratios: ratios < 1)
        # An age with no case to learn from is no pause, and does not end one.
        if (OFTEN if how_often is None else how_often[0]) >= needed:
            depth = age + 1
    return depth


def _share_known(growth: _Growth, known_later: Floats, recency: Floats) -> tuple[Floats, float] | None:
    """Each district's share, and how unsteady it is. None if too few earlier exports had cases of this age."""
    if (shares := _average(growth, recency, lambda ratios: ratios * known_later)) is None:
        return None
    if len(recency) < ENOUGH_EXPORTS:
        return shares, UNKNOWN_UNSTEADINESS
    ratios, weights = _ratios(growth)
    share, weights = shares.clip(max=1)[:, None], weights * recency
    chance = share * (known_later - share).clip(0) / growth.later.clip(1)
    beyond_chance = (((ratios * known_later - share) ** 2 - chance) * weights)[shares < 1].sum()
    unsteadiness = beyond_chance / max((share * (1 - share) * weights).sum(), 1e-9)
    return shares, float(np.clip(unsteadiness, LEAST_UNSTEADINESS, 1))


def _average(growth: _Growth, recency: Floats, figure: Callable[[Floats], Floats | Bools]) -> Floats | None:
    """Each district's average of a figure that is made from its ratios. Small districts borrow the whole job's."""
    (ratios, weights), (area_ratios, area_weights) = _ratios(growth), _ratios(growth.total())
    if not area_weights.any():
        return None
    borrowed = BORROWED_PERIODS * np.average(figure(area_ratios), axis=1, weights=area_weights[0] * recency)
    return np.asarray(((figure(ratios) * weights) @ recency + borrowed) / (weights @ recency + BORROWED_PERIODS))


def _recency(ratios: Floats, weights: Floats) -> Floats:
    """The weight of each earlier export. It uses the half-life that has better predicted each ratio from older ones."""
    order = np.arange(len(ratios))
    apart, errors = order - order[:, None], []
    for half_life in (SHORT_HALF_LIFE, HALF_LIFE):
        older = (apart > 0) * weights * 0.5 ** (apart / half_life)
        misses = np.abs(ratios - older @ ratios / older.sum(axis=1).clip(1e-12))
        errors.append((misses * weights * 0.5 ** (order / JUDGED_HALF_LIFE))[older.any(axis=1)].sum())
    half_life = SHORT_HALF_LIFE if errors[0] < SHORT_MEMORY_ERROR * errors[1] else HALF_LIFE
    return 0.5 ** (order / half_life)


def _ratios(growth: _Growth) -> tuple[Floats, Floats]:
    """The part of the next export's count that each export had, and its weight.

    A row's lowest and highest ratios are moved to the next ones, so that one typo or one backlog has no effect.
    """
    then, later = growth
    seen, exports = (later > 0).sum(axis=1, keepdims=True), later.shape[1]
    ratios = then / np.where(later > 0, later, np.nan)
    if exports >= ENOUGH_EXPORTS:
        ordered = np.sort(ratios, axis=1)
        ratios = ratios.clip(ordered[:, 1:2], np.take_along_axis(ordered, (seen - 2).clip(0), axis=1))
    return np.nan_to_num(ratios), later / (later + HALF_WEIGHT_CASES) * (seen >= min(exports, ENOUGH_EXPORTS))
