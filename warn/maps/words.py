"""The texts of a map, in its reader's language."""

from collections.abc import Callable
from dataclasses import dataclass

from warn.maps.settings import SurfaceKind


@dataclass(frozen=True)
class MapWords:
    title: str
    """The heading of the map of districts, such as "Highest class: latest report, or forecast to Mar 2010"."""
    classes: tuple[str, ...]
    """Each class with its thresholds, lowest first, such as "Medium: 55 to 100"."""
    unit: str = ""
    """What the thresholds measure, such as "Cases per 100,000 people a year"."""

    # The kriged surface gets one of these headings, according to what it shows.
    smoothed: str = "The same classes, smoothed between districts"
    expected_level: str = "Expected level, on average over the forecast"
    highest_chance: str = "Greatest chance of the highest class"
    expected_class: str = "Expected class, on average over the forecast"
    interpolation: str = "Interpolated between districts (kriging). Faded where uncertain."

    multiples: str = "Times the highest threshold:"
    """It comes before the darker shades of the highest class, which are labelled "2–5×" and so on."""
    priority: str = "Priority"
    no_data: str = "No data"
    escalated: str = "Moved up, or forecast to"
    some_marked: str = "Only the worst are marked"
    percent: Callable[[float], str] = "{:.0%}".format
    number: Callable[[float], str] = "{:,g}".format
    """It is used only for whole numbers."""

    def surface_heading(self, kind: SurfaceKind) -> str:
        headings = {"expected": self.expected_level, "probability": self.highest_chance, "class": self.expected_class}
        return headings.get(kind, self.smoothed)
