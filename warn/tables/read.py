"""From a file's bytes, or a data frame, to a batch."""

import io

import pandas as pd

from warn.districts import District
from warn.sources.base import Batch, Request
from warn.tables.settings import TableSettings


def read_table(content: bytes, name: str, settings: TableSettings, request: Request) -> Batch:
    return read_frame(pd.read_csv(io.BytesIO(content), dtype={"location": str, "time_period": str}), settings, request)


def read_frame(frame: pd.DataFrame, settings: TableSettings, request: Request, name: str = "the data frame") -> Batch:
    names = frame.groupby("location").location_name.first() if "location_name" in frame else pd.Series()
    districts = tuple(District(str(location), name) for location, name in names.items())
    return Batch(frame.drop(columns="location_name", errors="ignore"), districts)
