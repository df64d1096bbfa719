"""The figures in words: the pieces that every part of a bulletin is put together from."""

from collections import Counter

from warn.bulletin.figures import Figures, Outlook, Reading, decimals_for, must_exceed
from warn.bulletin.language import Words, capital, one_line
from warn.bulletin.view import Badge, Row
from warn.core.risk.scale import NO_CLASS
from warn.maps.palette import NO_DATA, class_colours, ink_on
from warn.rule.changes import Change

LONGEST_ACTION = 1000
_EMOJI = "🟢🟡🟠🔴"


class Phrases:
    def __init__(self, figures: Figures, words: Words) -> None:
        self.figures, self.words = figures, words
        self.counts_cases = figures.whole and figures.panel.counts_cases
        self.variable = one_line(figures.panel.target.replace("_", " "))
        self.value_heading = words.gettext("Cases") if self.counts_cases else capital(self.variable)
        self._namesakes = Counter(map(figures.name, figures.panel.locations))
        self.needed_chance = words.percent(figures.forecast.plan.risk.probability)
        top = len(figures.classes) - 1
        self.badges = {
            level: Badge(
                words.risk(name), colour, ink_on(colour), _EMOJI[(level > 0) + (2 * level > top) + (level == top)]
            )
            for level, (name, colour) in enumerate(zip(figures.classes, class_colours(top + 1), strict=True))
        }
        self.badges[NO_CLASS] = Badge(words.gettext("no data"), NO_DATA, ink_on(NO_DATA), "⚪")

    def name(self, location: str) -> str:
        """With its code or parent if another district has the same name, so that no team goes to the wrong one."""
        name = self.figures.name(location)
        if self._namesakes[name] > 1:
            name = location if location.startswith(name) else f"{name} [{location}]"
        return one_line(name) or "?"

    def badge(self, name: str) -> Badge:
        """An earlier bulletin may have named a class that the job no longer has."""
        level = self.figures.level_of(name)
        return self.badges[level] if level != NO_CLASS else Badge(self.words.risk(name), NO_DATA, ink_on(NO_DATA), "⚪")

    def actions(self, level: int) -> list[str]:
        actions = self.figures.situation.job.actions.get(self.figures.classes[level], ())
        return [one_line(action, LONGEST_ACTION) for action in actions]

    def value(self, figure: Reading | Outlook) -> str:
        """The reported or expected value; empty where the model gives none."""
        value = _centre(figure)
        return "" if value is None else self.words.number(value, self._decimals(figure))

    def amount(self, figure: Reading | Outlook) -> str:
        """The value with what it counts."""
        if self.counts_cases:
            return self.words.ngettext("%(count)s case", "%(count)s cases", int(_centre(figure) or 0))
        return f"{self.variable} {self.value(figure)}"

    def range(self, outlook: Outlook) -> str:
        if outlook.spread is None:
            return ""
        lower, upper = (self.words.number(outlook.spread[end], self._decimals(outlook)) for end in (0, 2))
        return f"{lower}–{upper}" if outlook.spread[0] >= 0 else f"{lower} … {upper}"

    def threshold(self, figure: Reading | Outlook, level: int) -> str:
        if level < 1 or figure.level == NO_CLASS:
            return ""
        cut = figure.cuts[level - 1]
        if self.figures.whole:
            # No count lies between a threshold and the next whole number.
            return self.words.number(-(-cut // 1))
        return (">" if must_exceed(cut) else "") + self.words.number(cut, self._decimals(figure))

    def threshold_sentence(self, figure: Reading | Outlook, level: int) -> str:
        _, line, risk = self.words.gettext, self.threshold(figure, level), self.badges[level].name
        if line.startswith(">"):
            return capital(_("%(risk)s starts above %(value)s.", risk=risk, value=line[1:]))
        return line and capital(_("%(risk)s starts at %(value)s.", risk=risk, value=line))

    def chance(self, warning: Change) -> str:
        return self.words.chance(self.figures.probability(warning))

    def time_and_chance(self, rise: Change) -> list[str]:
        """For a rise that later reports have followed, also where the district stands now."""
        return [
            self.words.short_period(rise.period),
            *([self.chance(rise)] if rise.kind == "forecast" else self.since(rise)),
        ]

    def since(self, move: Change) -> list[str]:
        _, later = self.words.gettext, self.figures.later(move)
        if later is None:
            return []
        risk = self.badges[later.level].name
        same = later.level == self.figures.level_of(move.after)
        return [_("still %(risk)s", risk=risk) if same else _("now %(risk)s", risk=risk)]

    def relapse(self, fall: Change) -> str:
        """What to add to a fall that has been undone, or is forecast to be, so that it is not taken for safety."""
        if self.figures.is_undone(fall):
            return f" ({self.since(fall)[0]})"
        level = max((outlook.level for outlook in self.figures.outlooks(fall.location)), default=NO_CLASS)
        if level <= self.figures.level_of(fall.after):
            return ""
        return " (" + self.words.gettext("but forecast %(risk)s", risk=self.badges[level].name) + ")"

    def when(self, period: str) -> str:
        """A forecast period, in short."""
        short = self.words.short_period(period)
        return self.words.gettext("%(period)s (estimate)", period=short) if self.figures.is_elapsed(period) else short

    def outlook_row(self, outlook: Outlook, level: int) -> Row:
        """With the chance and the threshold of one class."""
        chance, needed = outlook.reached[level], self.figures.forecast.plan.risk.probability
        if outlook.level < level:
            chance = min(chance, needed - 0.01)  # so that it is not rounded up to a chance that would name the class
        return Row(
            self.when(outlook.period),
            self.badges[outlook.level],
            self.words.chance(chance),
            self.value(outlook),
            self.range(outlook),
            self.threshold(outlook, level),
        )

    def _decimals(self, figure: Reading | Outlook) -> int:
        value = _centre(figure)
        return 0 if self.figures.whole else decimals_for(figure.cuts[0] if value is None else value, figure.cuts)


def _centre(figure: Reading | Outlook) -> float | None:
    if isinstance(figure, Reading):
        return figure.value
    return None if figure.spread is None else figure.spread[1]
