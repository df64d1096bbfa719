"""`warn run`, and the hidden command that it starts for each cycle."""

import gc

import typer

from warn import cycle
from warn.cli import logs
from warn.cli.commands.common import JobNames, jobs_folder, open_job, state_folder, worst_status
from warn.daemon.child import NOT_RECORDED, RECORDED
from warn.tables.files.keeping import keeping_files


def run(context: typer.Context) -> None:
    """Run every job on its schedule, until stopped. SIGHUP reloads the jobs and checks them all."""
    from warn.daemon.service import Service

    logs.configure(timed=True)
    # Unlike other commands, the daemon must free its garbage soon. The libraries' objects need no checking.
    gc.freeze()
    gc.set_threshold(1000)
    Service(jobs_folder(context), state_folder(context)).run()


def update(context: typer.Context, jobs: JobNames = None) -> None:
    """Pull, forecast and commit for one round of jobs. The daemon does the sending."""
    logs.configure(timed=True)

    def run_one(name: str) -> int:
        result = NOT_RECORDED
        try:
            outcome = cycle.update(open_job(context, name), state_folder(context))
            result = RECORDED
        finally:
            typer.echo(result)
        return outcome.exit_code

    with keeping_files(wanted=len(jobs or ()) > 1):
        raise typer.Exit(worst_status(jobs or (), run_one))
