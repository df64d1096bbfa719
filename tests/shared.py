"""The real data sets, which live outside the project. Tests that need them skip when they are absent."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("WARN_SHARED", Path(__file__).resolve().parents[2] / "shared"))
NO_DATA_FOLDER = "there is no folder of real data; see benchmarks/README.md"


def shared(relative):
    path = SHARED / relative
    if not SHARED.exists():
        pytest.skip(NO_DATA_FOLDER)
    if not path.exists():
        pytest.skip(f"the data folder has no {relative}; see benchmarks/README.md")
    return path
