"""The [risk] table: how values become classes."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from warn.base.settings import Settings
from warn.core.periods import Frequency
from warn.core.risk.left_out import LeftOut
from warn.core.risk.methods import FIXED_SCHEMES, METHODS, Scheme, ThresholdMethod
from warn.core.variables import named_as_count

CASES = "disease_cases"
"""The default target."""
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class EpidemicLine(Settings):
    """An office's own line for an area's epidemic level. With none set, `warn.history.states` draws it."""

    multiple: Annotated[float, Field(gt=1)] | None = None
    cases: Annotated[float, Field(gt=0)] | None = None
    rate: Annotated[float, Field(gt=0)] | None = None

    @property
    def is_set(self) -> bool:
        return bool(self.multiple or self.cases or self.rate)

    @model_validator(mode="after")
    def _one_line(self) -> Self:
        if len(self.model_dump(exclude_none=True)) > 1:
            raise ValueError("give only one of multiple, cases and rate")
        return self


class Risk(Settings):
    scheme: Scheme | None = None
    """Unset: see `warn.core.risk.scale.choose_scheme`."""
    target: Name = CASES
    count: Annotated[bool | None, Field(strict=True, exclude=True)] = None
    """Whether the target counts events. It is left out of dumps, because it is no part of what the classes mean."""
    classes: Annotated[tuple[Name, ...], Field(min_length=2)] = ("low", "medium", "high")
    thresholds: tuple[float, ...] | None = None
    probability: Annotated[float, Field(gt=0, lt=1)] = 0.3

    calm: Annotated[int, Field(ge=1, le=52, strict=True)] | None = None
    """How many reports in a row must be below a district's alert level before it steps down. Unset: see `calm_for`."""

    method: str = "robust"
    floor: Annotated[float, Field(ge=0)] | None = None
    """The least value of the second class; twice that for the third, and so on. Unset: see `scale.choose_floor`."""
    exclude_outbreaks: bool = False
    exclude_years: tuple[int, ...] = ()
    since: Name | None = None
    """The first period that usual and the endemic limits learn from."""
    epidemic: EpidemicLine = EpidemicLine()
    every_case: Annotated[bool, Field(strict=True)] = False
    window: Annotated[int, Field(ge=1, le=52, strict=True)] = 1
    """How many of the latest periods the job's own thresholds apply to, together."""

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if len({name.casefold() for name in classes}) < len(classes):
            raise ValueError("each class needs a name of its own")
        return classes

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        if method not in METHODS:
            raise ValueError(f"must be one of {', '.join(METHODS)}, not {method!r}")
        return method

    @field_validator("thresholds")
    @classmethod
    def _rising(cls, thresholds: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if any(lower >= upper for lower, upper in pairwise(thresholds or ())):
            raise ValueError("must rise from first to last, such as [55, 100]")
        return thresholds

    @model_validator(mode="after")
    def _fits_scheme(self) -> Self:
        endemic_keys = {
            "method": not METHODS[self.method].in_deviations,
            "exclude_outbreaks": self.exclude_outbreaks,
        }
        stray = [key for key, is_set in endemic_keys.items() if is_set]
        if stray and self.scheme != "endemic":
            raise ValueError(f'{", ".join(stray)} can be set only with scheme = "endemic"')
        if self.thresholds and len(self.thresholds) != len(self.classes) - 1:
            raise ValueError(
                f"there must be one more name in classes than there are thresholds, but there are "
                f"{len(self.classes)} classes ({', '.join(self.classes)}) and {len(self.thresholds)} thresholds"
            )
        if self.window > 1 and (not self.thresholds or self.scheme == "endemic"):
            raise ValueError('window needs thresholds of your own, with scheme = "value" or "incidence"')
        # With no scheme, the data chooses one later. The settings must then fit the one with the most needs.
        scheme = self.scheme or ("value" if self.thresholds else "incidence")
        self.method_for(scheme).check(bool(self.is_count))
        return self

    @property
    def is_count(self) -> bool | None:
        """What the job says of its target, by `count` or else by the target's name. None if neither says."""
        return self.count if self.count is not None else named_as_count(self.target)

    @property
    def left_out(self) -> LeftOut:
        return LeftOut(self.exclude_years, self.since or "")

    def calm_for(self, frequency: Frequency) -> int:
        """Weekly counts cross a threshold back and forth by chance, so a weekly job waits about a month."""
        return self.calm or (4 if frequency == "weekly" else 1)

    def method_for(self, scheme: Scheme) -> ThresholdMethod:
        method = METHODS[self.method] if scheme == "endemic" else FIXED_SCHEMES[scheme]
        if thresholds := self.thresholds or method.default_thresholds(len(self.classes)):
            return method(thresholds, self.left_out, self.exclude_outbreaks, self.window)
        if scheme == "value":
            raise ValueError(f"the value scheme needs thresholds, in the units of {self.target}")
        raise ValueError(f"{len(self.classes)} classes need thresholds: give {len(self.classes) - 1}")
