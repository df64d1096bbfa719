import pytest


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing is most of a bulletin's cost, and tests of its words do not need it."""
    monkeypatch.setattr("warn.report.charts.area.draw_curve", lambda *_: b"curve")
    monkeypatch.setattr("warn.maps.draw.draw_map", lambda *_: b"map")
    monkeypatch.setattr("warn.maps.draw.krige", lambda *_: [[]])
