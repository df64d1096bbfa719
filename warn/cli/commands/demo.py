"""`warn demo`."""

import logging
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from warn.core.periods import Calendar
from warn.cycle import run_cycle
from warn.errors import InputError
from warn.job.loading import load_job

log = logging.getLogger(__name__)


def demo(
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder to work in. Default: a temporary one.")
    ] = None,
) -> None:
    """Run the whole job offline on simulated data, and print the path of the bulletin."""
    from warn.onboarding.demo import write_demo

    if out and out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; name a new folder")
    folder = (out or Path(tempfile.mkdtemp(prefix="warn-demo-"))).absolute()
    job = write_demo(folder, Calendar("monthly").last_finished(datetime.now(UTC).date()))
    log.info("Wrote simulated data, and the job %s", job)
    outcome = run_cycle(load_job(job), folder / "state")
    if outcome.bulletin:
        log.info("Open the bulletin in a browser:")
        typer.echo(outcome.bulletin)
    raise typer.Exit(outcome.exit_code)
