"""A source for programs that embed warn: any function that returns a DataFrame."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from warn.core.batch import Batch, Request
from warn.sources.base import Source
from warn.tables.settings import TableSettings

if TYPE_CHECKING:
    import pandas as pd


class FrameSource(Source, TableSettings):
    """The frame is read and checked like a file, with the same keys, such as `columns`."""

    type: str = "frame"
    function: Callable[[], Any]
    name: str = "the data frame"
    """Its values are stored under this name, so give each FrameSource of a job its own."""

    @property
    def label(self) -> str:
        return self.name

    @property
    def identity(self) -> str:
        return f"{self.name} {self.meaning}"

    def fetch(self, request: Request) -> Batch:
        from warn.tables.read import read_frame

        frame: pd.DataFrame = self.function()
        return read_frame(frame, self, request, self.name)
