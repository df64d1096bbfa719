"""The real data sets, which live outside the project. Tests that need them skip when they are absent."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("WARN_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"{relative} is not in ../shared: the real data is not part of the project")
    return path
