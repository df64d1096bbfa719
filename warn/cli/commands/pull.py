"""`warn pull`."""

import typer

from warn.cli.commands.common import JobName, open_job, pull_now


def pull(context: typer.Context, job: JobName) -> None:
    """Fetch and store new data. Forecasts nothing and sends nothing."""
    raise typer.Exit(pull_now(context, open_job(context, job)))
