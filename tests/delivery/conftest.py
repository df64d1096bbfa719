import pytest
from typer.testing import CliRunner

from tests.servers import HttpServer, SmtpServer
from warn.cli import build_app


@pytest.fixture
def smtp():
    with SmtpServer() as server:
        yield server


@pytest.fixture
def web():
    with HttpServer() as server:
        yield server


@pytest.fixture
def operator():
    with HttpServer() as server:
        yield server


@pytest.fixture
def state(tmp_path, monkeypatch):
    """A state for the simulated bulletins of `stored`. They have no forecast behind them, so they are not published."""
    monkeypatch.setattr("warn.cycle.publish_missing", lambda *_, **__: [])
    return tmp_path / "state"


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setattr("warn.cli.logs.configure", lambda *_, **__: None)
    folders = ["--jobs", str(tmp_path), "--state", str(tmp_path / "state")]
    return lambda *arguments: CliRunner().invoke(build_app(), [*folders, *arguments], catch_exceptions=False)
