"""The threshold methods. Each is one class, which holds all that the rest of `warn` knows about it.

Job files load this file, so each class imports the numeric code that does its work inside its method.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from warn.core.risk.left_out import NOTHING, LeftOut

if TYPE_CHECKING:
    from warn.base.arrays import Floats
    from warn.core.panel import Panel

Scheme = Literal["incidence", "endemic", "value"]
Translate = Callable[[str], str]
UNUSUAL_DEVIATIONS, NEXT_CLASS_DEVIATIONS = 2.6, 0.7
"""A count is unusual if an ordinary year gives it in 1 period of 200. The next class starts at 1 in 2,000."""


@dataclass(frozen=True)
class ThresholdMethod(ABC):
    """A way to turn the job's `risk.thresholds` into thresholds for each district and period."""

    thresholds: tuple[float, ...]
    left_out: LeftOut = NOTHING
    exclude_outbreaks: bool = False
    window: int = 1

    scheme: ClassVar[Scheme]
    default_floor: ClassVar[float] = 0
    """The default `risk.floor` for counts, so that one or two cases in a small district are no alert."""
    lacking: ClassVar[str] = ""
    """What a district lacks if it has no thresholds of its own."""
    version: ClassVar[int] = 0
    """Raise it when the same settings come to give other thresholds. Jobs then correct nothing for that."""

    @classmethod
    def default_thresholds(cls, classes: int) -> tuple[float, ...] | None:
        """For this number of classes. None if the job must give its own."""
        return None

    @abstractmethod
    def check(self, is_count: bool) -> None:
        """Raise ValueError if the thresholds make no sense for this method."""

    @abstractmethod
    def unit(self, _: Translate) -> str:
        """What the thresholds measure, in the reader's language. Empty if that is the target itself."""

    @abstractmethod
    def cuts(self, panel: "Panel", ahead: int) -> "Floats":
        """Districts × timeline × thresholds: the least value in each higher class. NaN where it is not known."""


class FixedValues(ThresholdMethod):
    scheme: ClassVar[Scheme] = "value"

    def check(self, is_count: bool) -> None:
        if is_count and self.thresholds[0] <= 0:
            raise ValueError("thresholds must be above 0, or no district could be in the lowest class")

    def unit(self, _: Translate) -> str:
        return ""

    def cuts(self, panel: "Panel", ahead: int) -> "Floats":
        from warn.core.risk.fixed import value_cuts

        return value_cuts(panel, self.thresholds, ahead)


class Incidence(FixedValues):
    scheme = "incidence"
    default_floor = 3
    lacking = "no population"

    @classmethod
    def default_thresholds(cls, classes: int) -> tuple[float, ...] | None:
        return (55.0, 100.0) if classes == 3 else None

    def check(self, is_count: bool) -> None:
        super().check(is_count=True)

    def unit(self, _: Translate) -> str:
        return _("Cases per 100,000 people, as a yearly rate")

    def cuts(self, panel: "Panel", ahead: int) -> "Floats":
        from warn.core.risk.fixed import incidence_cuts

        return incidence_cuts(panel, self.thresholds, ahead, self.window)


class EndemicMethod(ThresholdMethod):
    """It learns limits from each district's earlier years."""

    scheme = "endemic"
    default_floor = 5
    lacking = "no value for this time of year in an earlier year"
    in_deviations: ClassVar[bool] = True
    """False if its thresholds mean something else. A job must then name the scheme, so that they are not misread."""

    @classmethod
    def default_thresholds(cls, classes: int) -> tuple[float, ...] | None:
        return tuple(map(float, range(1, classes)))

    def check(self, is_count: bool) -> None:
        if not 0 <= self.thresholds[0] <= self.thresholds[-1] <= 10:
            raise ValueError(
                "thresholds of the endemic scheme are standard deviations from 0 to 10, such as [1, 2]; "
                'for percentiles set method = "percentile"'
            )

    @abstractmethod
    def limits(self, panel: "Panel", ahead: int) -> "Floats":
        """Like `cuts`, but the values that must be exceeded. A period's limits may use earlier periods alone."""

    def cuts(self, panel: "Panel", ahead: int) -> "Floats":
        from warn.core.risk.endemic import just_above

        return just_above(self.limits(panel, ahead), panel.is_count)


class RobustLimits(EndemicMethod):
    default_floor = 0
    version = 1

    @classmethod
    def default_thresholds(cls, classes: int) -> tuple[float, ...] | None:
        return tuple(round(UNUSUAL_DEVIATIONS + NEXT_CLASS_DEVIATIONS * step, 2) for step in range(classes - 1))

    def unit(self, _: Translate) -> str:
        return _("Standard deviations above the district's usual level for the time of year")

    def limits(self, panel: "Panel", ahead: int) -> "Floats":
        from warn.core.risk.endemic import robust_limits

        return robust_limits(panel, self.thresholds, ahead, self.left_out)


class DeviationLimits(EndemicMethod):
    def unit(self, _: Translate) -> str:
        return _("Standard deviations above the district's mean for the time of year")

    def limits(self, panel: "Panel", ahead: int) -> "Floats":
        from warn.core.risk.endemic import deviation_limits, year_by_year

        return year_by_year(deviation_limits, panel, self.thresholds, ahead, self.left_out, self.exclude_outbreaks)


class PercentileLimits(EndemicMethod):
    in_deviations = False

    @classmethod
    def default_thresholds(cls, classes: int) -> tuple[float, ...] | None:
        return (75.0, 90.0) if classes == 3 else None

    def check(self, is_count: bool) -> None:
        if not 0 < self.thresholds[0] <= self.thresholds[-1] < 100:
            raise ValueError("thresholds are percentiles here, above 0 and below 100, such as [75, 90]")

    def unit(self, _: Translate) -> str:
        return _("Percentile of the district's earlier years, at the same time of year")

    def limits(self, panel: "Panel", ahead: int) -> "Floats":
        from warn.core.risk.endemic import percentile_limits, year_by_year

        return year_by_year(percentile_limits, panel, self.thresholds, ahead, self.left_out, self.exclude_outbreaks)


METHODS: dict[str, type[EndemicMethod]] = {
    "robust": RobustLimits,
    "sd": DeviationLimits,
    "percentile": PercentileLimits,
}
"""By the name that `risk.method` gives."""
FIXED_SCHEMES: dict[Scheme, type[ThresholdMethod]] = {"incidence": Incidence, "value": FixedValues}
