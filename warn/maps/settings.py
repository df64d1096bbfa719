"""The [map] table."""

from typing import Literal

from warn.base.settings import Settings


class MapSettings(Settings):
    surface: Literal["probability", "class"] = "probability"
