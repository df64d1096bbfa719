"""The one kind of event. The rule finds changes, the ledger and the store keep them, and bulletins announce them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

Reason = Literal["changes", "welcome", "epidemic", "digest"]
"""Why a bulletin goes out. "welcome" gives the present situation, on a first run or to a new recipient."""
EscalationKind = Literal["observed", "forecast", "worsening", "area", "case", "deaths"]
"""What a channel can choose to hear of."""
ChangeKind = Literal[
    EscalationKind, "correction", "fall", "area_fall", "area_deaths", "case_correction", "deaths_correction"
]
ESCALATION_KINDS: tuple[EscalationKind, ...] = get_args(EscalationKind)
CHANGE_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)
_COUNTS: dict[ChangeKind, EscalationKind] = {
    "case": "case",
    "case_correction": "case",
    "deaths": "deaths",
    "area_deaths": "deaths",
    "deaths_correction": "deaths",
}


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    """A "forecast" is also called a warning. A "fall" is a step down of a district's alert level. "area" and
    "area_fall" are moves of an area's state.

    A "correction" takes back what was announced: `before` is the class that was announced, and `after` is the class
    now. They are the same when a worsening is taken back, and `after` is higher when a fall was wrong.

    The other kinds are about a count, and not a class: a "case" is new under `risk.every_case`, and "deaths" and
    "area_deaths" are unusual.
    """
    location: str
    period: str
    before: str | None
    """A class, or an area's state. None where there was none, as in a district's first report."""
    after: str | None
    """None when the value was withdrawn, or when it is below borrowed thresholds."""
    probability: float | None = None
    """For a warning: the probability of reaching that class."""
    new_thresholds: bool = False
    """The job's thresholds changed in the same cycle, so this may not come from new data."""
    so_far: bool = False
    """It rests on a count so far."""
    earlier_value: float | None = None
    """For a worsening or a new case: the count that it is compared with."""

    # The rest says more about a change, but does not make it another one.
    unusual: bool | None = field(default=None, compare=False)
    """For a district's escalation: False if an ordinary year could give it at this season. None if it has no usual."""
    name: str = field(default="", compare=False)
    """The place's name."""
    value: float | None = field(default=None, compare=False)
    """For a reported move: the count as it was then."""
    since: str = field(default="", compare=False)
    """For a warning: the district's latest reported period at that time."""
    origin: str = field(default="", compare=False)
    """The origin of the cycle that found it."""
    forecast: int | None = field(default=None, compare=False)
    """The id of that cycle's forecast, if the change was read from the store."""

    @property
    def is_escalation(self) -> bool:
        return self.kind in ESCALATION_KINDS or self.kind == "area_deaths"

    @property
    def is_about_area(self) -> bool:
        return self.kind in ("area", "area_fall", "area_deaths")

    @property
    def count(self) -> EscalationKind | None:
        """Either "case" or "deaths", for a change that is about such a count. None for a class or a state."""
        return _COUNTS.get(self.kind)

    @property
    def is_about_class(self) -> bool:
        return not self.is_about_area and not self.count

    @property
    def is_about_state(self) -> bool:
        return self.is_about_area and not self.count


def rank_in(classes: Sequence[str], name: str | None) -> int:
    """The place of a change's `before` or `after` among the classes. It is -1 for none, and for an unknown one."""
    return classes.index(name) if name in classes else -1
