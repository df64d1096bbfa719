"""`warn export`."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from sqlite_utils import Database

from warn.base.csv_output import write_csv
from warn.cli.commands.common import DistrictNames, JobName, open_job, state_folder
from warn.cli.encoding import write_output_as_utf8
from warn.errors import InputError
from warn.job.settings import Job
from warn.store.database import read_state

if TYPE_CHECKING:
    import pandas as pd

    from warn.cli.districts import ChosenPlaces

ExportName = Literal[
    "observations",
    "forecasts",
    "quantiles",
    "alerts",
    "episodes",
    "marks",
    "areas",
    "area-forecasts",
    "outlook",
    "geojson",
]
OF_AREAS = ("areas", "area-forecasts", "outlook")


def export(
    context: typer.Context,
    name: JobName,
    what: Annotated[
        ExportName, typer.Argument(help="geojson is the latest forecast on the boundaries; the others are CSV.")
    ],
    history: Annotated[
        bool, typer.Option("--history", help="Every revision of each value, or every forecast from each origin.")
    ] = False,
    classes: Annotated[
        bool, typer.Option("--classes", help="Give each observation its class, its thresholds and its usual.")
    ] = False,
    districts: DistrictNames = None,
) -> None:
    """Write stored data to standard output."""
    from warn.cli import exports
    from warn.cli.districts import choose_places

    if classes and (what != "observations" or history):
        raise InputError("--classes is only for the present observations: `warn export JOB observations --classes`")
    write_output_as_utf8()
    job = open_job(context, name)
    with read_state(state_folder(context)) as db:
        chosen = choose_places(db, job, districts) if districts else None
        if what == "geojson":
            typer.echo(exports.geojson(db, job, chosen.districts if chosen else None))
            return
        tables: Iterable[pd.DataFrame]
        if what == "quantiles":
            tables = exports.quantiles(db, job, every_issue=history)
        else:
            tables = [exports.graded_observations(db, job) if classes else _table(db, job, what, history=history)]
        for index, table in enumerate(tables):
            write_csv(_narrowed(table, db, job, what, chosen) if chosen else table, sys.stdout, header=index == 0)


def _table(db: Database, job: Job, what: ExportName, *, history: bool) -> "pd.DataFrame":
    from warn.cli import exports

    if what == "observations":
        return exports.revisions(db, job) if history else exports.observations(db, job)
    if what == "forecasts":
        return exports.forecasts(db, job, every_issue=history)
    if what == "alerts":
        return exports.alerts(db, job, with_falls=history)
    if what == "episodes":
        return exports.episodes(db, job)
    if what == "marks":
        return exports.marks(db, job)
    if what == "areas":
        return exports.areas(db, job)
    return exports.outlooks(db, job, half_year=what == "outlook", every_issue=history)


def _narrowed(
    table: "pd.DataFrame", db: Database, job: Job, what: ExportName, chosen: "ChosenPlaces"
) -> "pd.DataFrame":
    from warn.cli.districts import source_spellings

    locations = table["location"]
    if what in OF_AREAS:
        if chosen.without_area:
            name = chosen.without_area[0]
            raise InputError(f"--district: {name!r} is a district, but `{what}` has only areas; name an area, or all")
        return table[locations.isin(chosen.areas)]
    if what in ("alerts", "marks"):
        is_area = table["kind"].isin(["area", "area_fall", "area_deaths"])
        return table[(is_area & locations.isin(chosen.areas)) | (~is_area & locations.isin(chosen.districts))]
    # Only the table of revisions has this column. It keeps each source's own spelling of a district.
    return table[locations.isin(source_spellings(db, job, chosen) if "stored_at" in table else chosen.districts)]
