"""`warn backup` and `warn restore`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from warn.cli.commands.common import state_folder
from warn.store import database

log = logging.getLogger(__name__)


def backup(context: typer.Context, file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Copy the whole state, bulletins included, into one file. Safe while the daemon runs."""
    database.back_up(state_folder(context), file)
    log.info("wrote %s", file)


def restore(context: typer.Context, file: Annotated[Path, typer.Argument(help="A file from `warn backup`.")]) -> None:
    """Replace the state with a backup. Stop the daemon first."""
    kept = database.restore(state_folder(context), file)
    log.info("restored %s%s", file, f"; the database that it replaced is in {kept}" if kept else "")
