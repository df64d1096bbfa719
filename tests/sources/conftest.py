import pytest


class Clock:
    """Stands in for the `time` module, so that waits take no time. It starts at midnight, UTC."""

    def __init__(self):
        self.now, self.waits = 0.0, []

    def time(self):
        return 20_000 * 86400 + self.now

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.waits.append(seconds)
        self.now += seconds


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    for module in (
        "net.http",
        "net.retries",
        *(f"sources.climate.{name}" for name in ("pulling", "cache", "open_meteo")),
    ):
        monkeypatch.setattr(f"warn.{module}.time", clock)
    return clock
