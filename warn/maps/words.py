"""What a map says, in the reader's language."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class MapWords:
    title: str
    """Over the large map: "Highest class: latest report, or forecast to Mar 2010"."""
    periods: tuple[str, ...]
    """One for each horizon: "Jan 2010"."""
    classes: tuple[str, ...]
    """Lowest first, each with its threshold: "Medium: 55 to 100"."""
    surface: str
    """What the kriged surface shows: "Chance of high", or "Expected class"."""
    class_names: tuple[str, ...] = ()
    """Without thresholds, for the scale of an expected-class surface."""
    unit: str = ""
    """What the thresholds measure: "Cases per 100,000 people a year"."""
    districts: str = "Class by district"
    no_data: str = "No data"
    escalated: str = "Moved up, or forecast to"
    some_named: str = "Not all are named on the map"
    interpolation: str = "Interpolated between districts (kriging). Faded where uncertain."
    percent: Callable[[float], str] = "{:.0%}".format
    number: Callable[[float], str] = "{:,g}".format
    """For the scale bar's length, which is whole."""
