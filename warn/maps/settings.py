"""The [map] table."""

from typing import Literal

from warn.base.settings import Settings

SurfaceKind = Literal["smoothed", "expected", "probability", "class"]


class MapSettings(Settings):
    surface: SurfaceKind = "smoothed"
    """What the kriged surface shows."""
