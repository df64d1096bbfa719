"""The options and the look-ups that commands share."""

from pathlib import Path
from typing import Annotated

import typer

from warn.job import Job, load_job

JobName = Annotated[str, typer.Argument(metavar="JOB", help="A name in the jobs folder, or a path.")]


def open_job(context: typer.Context, name: str) -> Job:
    return load_job(Path(name))
