"""Figures put into words. Every part of a bulletin is built from these pieces."""

from collections import Counter
from dataclasses import replace

import numpy as np

from warn.core.late_reports import FullCount
from warn.core.risk.scale import NO_CLASS
from warn.maps.palette import NO_DATA, class_colours, ink_on
from warn.report.figures import Figures, Observation, Projection, decimals_for, must_exceed, times_usual
from warn.report.language import Words, capital, one_line
from warn.report.overview import Direction
from warn.report.view import Badge, Row
from warn.rule.changes import Change

LONGEST_ACTION = 1000


class Phrases:
    def __init__(self, figures: Figures, words: Words) -> None:
        self.figures, self.words = figures, words
        self.counts_cases = figures.whole and figures.panel.counts_cases
        self._is_count = figures.whole and figures.panel.is_count
        self.variable = one_line(figures.panel.target.replace("_", " "))
        self.value_heading = words.gettext("Cases") if self.counts_cases else capital(self.variable)
        self._namesakes = Counter(map(figures.name, figures.panel.locations))
        self.needed_chance = words.percent(figures.forecast.plan.risk.probability)
        top = len(figures.classes) - 1
        self.badges = {
            rank: Badge(words.risk(name), colour, ink_on(colour), _emoji(rank, top))
            for rank, (name, colour) in enumerate(zip(figures.classes, class_colours(top + 1), strict=True))
        }
        self.badges[NO_CLASS] = Badge(words.gettext("no data"), NO_DATA, ink_on(NO_DATA), "⚪")

    def name(self, location: str) -> str:
        """With its code or parent if another district has the same name, so that no team goes to the wrong one."""
        name = self.figures.name(location)
        if self._namesakes[name] > 1 and location in self.figures.rows:
            district = self.figures.panel.districts[self.figures.rows[location]]
            parent = district.parent_name or district.parent
            name = location if location.startswith(name) else f"{name} [{', '.join(filter(None, (parent, location)))}]"
        return one_line(name) or "?"

    def address(self, page: str) -> str | None:
        """Where readers find a page of the site. None if the office does not publish it."""
        public_url = self.figures.situation.job.public_url
        return public_url and f"{public_url}/{page}"

    def badge(self, name: str | None) -> Badge:
        """An earlier bulletin may have named a class that the job no longer has."""
        rank = self.figures.rank_of(name)
        if rank != NO_CLASS:
            return self.badges[rank]
        return replace(self.badges[NO_CLASS], name=self.words.risk(name) if name else self.words.gettext("no class"))

    def class_of(self, observation: Observation) -> Badge:
        """A report can have no class, which is not the same as having no data."""
        return self.badges[observation.rank] if observation.rank != NO_CLASS else self.badge(None)

    def total(self, value: float) -> str:
        """A count with what it counts."""
        if self.figures.panel.counts_cases:
            return self.words.ngettext("%(count)s case", "%(count)s cases", round(value))
        return f"{self.words.number(value)} {self.variable}"

    def usual(self, usual: float) -> str:
        return self.words.number(usual) if usual >= 1 else "<1"

    def multiple(self, value: float, usual: float | None) -> str:
        """Such as "2.4×". It is empty if usual is not known."""
        if usual is None:
            return ""
        times = times_usual(value, usual)
        return self.words.number(times, 1 if times < 10 else 0) + "×"

    def direction(self, direction: Direction | None) -> str:
        _ = self.words.gettext
        return {"rising": _("rising"), "steady": _("steady"), "falling": _("falling"), None: ""}[direction]

    def actions(self, rank: int) -> list[str]:
        actions = self.figures.situation.job.actions.get(self.figures.classes[rank], ())
        return [one_line(action, LONGEST_ACTION) for action in actions]

    def value(self, figure: Observation | Projection) -> str:
        """The reported or expected value; empty where the model gives none."""
        value = _centre(figure)
        return "" if value is None else self.words.number(value, self._decimals(figure))

    def amount(self, figure: Observation | Projection) -> str:
        """The value with what it counts."""
        amount = self.total(_centre(figure) or 0) if self._is_count else f"{self.variable} {self.value(figure)}"
        return self._marked_so_far(amount, figure)

    def so_far(self, observation: Observation) -> str:
        """The value alone, marked if it is still growing."""
        return self._marked_so_far(self.value(observation), observation)

    def _marked_so_far(self, amount: str, figure: Observation | Projection) -> str:
        so_far = isinstance(figure, Observation) and (figure.so_far or figure.is_half_reported)
        return self.words.gettext("%(amount)s so far", amount=amount) if so_far else amount

    def latest(self, latest: Observation) -> str:
        """A half-reported count is given no class, which could look like a fall."""
        _, period = self.words.gettext, self.words.short_period(latest.period)
        parts = {"amount": self.amount(latest), "period": period}
        if latest.is_half_reported:
            said = _("Latest report: %(amount)s in %(period)s.", **parts)
        else:
            said = _("Latest report: %(amount)s in %(period)s (%(risk)s).", risk=self.class_of(latest).name, **parts)
        return " ".join([said, *self.full_count(latest.value, latest.full)])

    def full_count(self, reported: float, full: FullCount | None) -> list[str]:
        """A sentence, unless the estimate adds nothing to the reported count."""
        if full is None or full.upper == reported:
            return []
        value, lower, upper = map(self.words.number, (full.value, full.lower, full.upper))
        _, likely = self.words.gettext, f"{lower}–{upper}"
        return [_("With late reports: about %(value)s (likely range %(range)s).", value=value, range=likely)]

    def about(self, reported: float | None, full: FullCount | None) -> str:
        """The count with late reports, for the cell of a table, such as "≈140". Empty if it adds nothing."""
        return "≈" + self.words.number(full.value) if full and full.value != reported else ""

    def with_full_count(self, observation: Observation) -> str:
        """Such as "12 → ≈140"."""
        return " → ".join(filter(None, (self.value(observation), self.about(observation.value, observation.full))))

    def range(self, projection: Projection) -> str:
        if projection.spread is None:
            return ""
        lower, upper = (self.words.number(projection.spread[end], self._decimals(projection)) for end in (0, 2))
        return f"{lower}–{upper}" if projection.spread[0] >= 0 else f"{lower} … {upper}"

    def threshold(self, figure: Observation | Projection, rank: int) -> str:
        if rank < 1 or figure.rank == NO_CLASS:
            return ""
        cut = figure.cuts[rank - 1]
        if self.figures.whole:
            # No count lies between a threshold and the next whole number.
            return self.words.number(float(np.ceil(cut)))
        return (">" if must_exceed(cut) else "") + self.words.number(cut, self._decimals(figure))

    def threshold_sentence(self, figure: Observation | Projection, rank: int) -> str:
        _, line, risk = self.words.gettext, self.threshold(figure, rank), self.badges[rank].name
        if line.startswith(">"):
            return capital(_("%(risk)s starts above %(value)s.", risk=risk, value=line[1:]))
        return line and capital(_("%(risk)s starts at %(value)s.", risk=risk, value=line))

    def chance(self, warning: Change) -> str:
        return self.words.chance(self.figures.probability(warning))

    def time_and_chance(self, rise: Change) -> list[str]:
        """Give the period, and then a warning's chance or the class that a later report gives the district."""
        return [
            self.words.short_period(rise.period),
            *([self.words.gettext("so far")] if rise.so_far else []),
            *([self.chance(rise)] if rise.kind == "forecast" else self.since(rise)),
        ]

    def since(self, move: Change) -> list[str]:
        _, later = self.words.gettext, self.figures.later(move)
        if later is None:
            return []
        risk = self.class_of(later).name
        return [_("still %(risk)s", risk=risk) if self.figures.has_lasted(move) else _("now %(risk)s", risk=risk)]

    def relapse(self, fall: Change) -> str:
        """What to add to a fall that has been undone, or is forecast to be, so that it is not taken for safety."""
        if self.figures.is_undone(fall):
            return f" ({self.since(fall)[0]})"
        rank = max((projection.rank for projection in self.figures.projections(fall.location)), default=NO_CLASS)
        if rank <= max(self.figures.rank_of(fall.after), 0):
            return ""
        return " (" + self.words.gettext("but forecast %(risk)s", risk=self.badges[rank].name) + ")"

    def span(self, first: str, last: str) -> str:
        return " – ".join(self.words.short_period(period) for period in dict.fromkeys((first, last)))

    def forecast_span(self) -> str:
        """The forecast periods. They are listed one by one if the horizons have gaps."""
        periods, horizons = self.figures.forecast.periods, self.figures.forecast.task.horizons
        if horizons[-1] - horizons[0] < len(horizons):
            return self.span(periods[0], periods[-1])
        return self.words.series([self.words.short_period(period) for period in periods])

    def when(self, period: str) -> str:
        """A forecast period, in short."""
        short = self.words.short_period(period)
        return self.words.gettext("%(period)s (estimate)", period=short) if self.figures.is_elapsed(period) else short

    def projection_row(self, projection: Projection, rank: int) -> Row:
        """The row gives the chance and the threshold of the class with this rank."""
        chance, needed = projection.reached[rank], self.figures.forecast.plan.risk.probability
        if projection.rank < rank:
            # The chance must not be rounded up to one that would name the class.
            chance = min(chance, needed - 0.01)
        return Row(
            self.when(projection.period),
            self.badges[projection.rank],
            self.words.chance(chance),
            self.value(projection),
            self.range(projection),
            self.threshold(projection, rank),
        )

    def _decimals(self, figure: Observation | Projection) -> int:
        value = _centre(figure)
        return 0 if self.figures.whole else decimals_for(figure.cuts[0] if value is None else value, figure.cuts)


def _emoji(rank: int, top: int) -> str:
    if rank == 0:
        return "🟢"
    if rank == top:
        return "🔴"
    return "🟠" if rank > top / 2 else "🟡"


def _centre(figure: Observation | Projection) -> float | None:
    if isinstance(figure, Observation):
        return figure.value
    return None if figure.spread is None else figure.spread[1]
