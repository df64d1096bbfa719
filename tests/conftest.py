import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

# The arrays are small, and tests run side by side: more threads only get in each other's way.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest tests mostly wait. They start first, so that other workers can use the processor meanwhile."""
    items.sort(key=lambda item: item.path.parent.name not in ("daemon", "faults"))


@pytest.fixture
def blank_charts(monkeypatch):
    """Charts are still laid out, which could fail, but not turned into pixels, which is half of a small cycle."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    class BlankCanvas(FigureCanvasAgg):
        def print_png(self, stream, **options):
            Image.new("1", (1, 1)).save(stream, "png")

    monkeypatch.setattr("warn.report.charts.drawing.FigureCanvasAgg", BlankCanvas)


@pytest.fixture
def office(tmp_path):
    """An office that has had its first bulletin."""
    from tests.office import Office  # NumPy must load after the thread count is set.

    office = Office(tmp_path)
    assert office.escalations() == []
    return office


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()
