"""`warn mark` and `warn approve`."""

from datetime import datetime
from typing import Annotated

import typer

from warn import cycle
from warn.base.text import some
from warn.cli.commands.common import JobName, open_job, state_folder
from warn.cli.logs import printable
from warn.delivery.approval import approve_bulletins
from warn.marking import record_mark


def mark(
    context: typer.Context,
    name: JobName,
    place: Annotated[str, typer.Argument(help='A district or an area, by its code or name. The whole job is "all".')],
    status: Annotated[str, typer.Argument(help="verified, responding or dismissed.")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="Readers and the site show it. Name no patient.")] = "",
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided.")] = "",
) -> None:
    """Record what was found about a place's alert, and run a cycle so that the site shows it."""
    job, state = open_job(context, name), state_folder(context)
    for alert in record_mark(job, state, place, status, note, by):
        assert alert.mark
        day, over = datetime.fromtimestamp(alert.opened_at, job.zone).date(), ", which is over" * (not alert.is_open)
        what = {"district": "the alert", "warning": "the warning", "area": "the area's alert"}[alert.kind]
        typer.echo(printable(f"{alert.name}: {what} of {day}{over}: {alert.mark.status}"))
    raise typer.Exit(cycle.run_cycle(job, state).exit_code)


def approve(
    context: typer.Context,
    name: JobName,
    bulletin: Annotated[
        str | None, typer.Argument(help="Its name, as the request for approval gives it. Default: all that wait.")
    ] = None,
) -> None:
    """Send the bulletins that wait for approval, and bring the site up to date."""
    job, state = open_job(context, name), state_folder(context)
    with cycle.working_on(job, state) as db:
        approved = approve_bulletins(db, job, bulletin)
    for each in approved:
        typer.echo(printable(f"Approved {each.edition} for {some(each.recipients)}: {each.subject}"))
    if not approved:
        typer.echo(printable(f"{job.name}: {f'{bulletin} is not waiting' if bulletin else 'no bulletin waits'}."))
    raise typer.Exit(cycle.run_cycle(job, state).exit_code)
