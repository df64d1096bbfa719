"""The [boundaries] table."""

from typing import Annotated

from pydantic import Field

from warn.base.settings import JobPath, Settings


class Boundaries(Settings):
    path: JobPath
    id: str | None = None
    """The property that identifies a district. By default, it is the one that matches the data best."""
    parent: str | None = None
    """The property that names the area that each district lies in, such as its province."""
    crs: Annotated[str, Field(pattern=r"^(?i:EPSG):\d+$")] | None = None
    """The coordinate system, for a file that has projected coordinates and does not name it."""
    encoding: str | None = None
    """The text encoding, for a file that is not in UTF-8 and does not name its encoding."""
