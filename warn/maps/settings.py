"""The [map] table."""

from typing import Literal

from warn.base.settings import Settings

SurfaceKind = Literal["expected", "probability", "class"]


class MapSettings(Settings):
    surface: SurfaceKind = "expected"
    """What the kriged surface shows."""
