"""`warn status`."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer
from sqlite_utils import Database

from warn.base.problems import SENT_IN_PART
from warn.base.text import grouped, some
from warn.cli.commands.common import JobNames, names_or_all, open_job, state_folder
from warn.cli.logs import printable
from warn.delivery.approval import approve_command, waiting_for_readers
from warn.delivery.doubts import open_doubts
from warn.delivery.health import OVERDUE_AFTER, data_age, present_problems
from warn.delivery.recipients import readers_among, recipients_of
from warn.errors import InputError
from warn.job.schedule import next_run
from warn.job.settings import Job
from warn.store.database import LockedError, lock, read_state
from warn.store.forecasts import latest_forecast
from warn.store.outbox import open_deliveries
from warn.store.runs import last_run
from warn.store.sources import lasting_notes


def status(
    context: typer.Context,
    jobs: JobNames = None,
    as_json: Annotated[bool, typer.Option("--json", help="For monitoring programs.")] = False,
) -> None:
    """Show each job's last and next run, data age, doubts and deliveries. Exits 1 when any job is unhealthy."""
    state, reports, worst = state_folder(context), [], 0
    with read_state(state) as db:
        for name in names_or_all(context, jobs):
            try:
                reports.append(_report(db, open_job(context, name)))
            except InputError as error:
                reports.append({"job": name, "healthy": False, "problems": [str(error)]})
                worst = error.exit_code
    healthy, running = all(report["healthy"] for report in reports), _daemon_is_running(state)
    if as_json:
        typer.echo(json.dumps({"healthy": healthy, "daemon_running": running, "jobs": reports}, indent=2))
    else:
        typer.echo(f"The daemon is {'running' if running else 'not running'}.")
        for report in reports:
            typer.echo(printable("\n  ".join(_lines(report))))
    raise typer.Exit(worst or int(not healthy))


def _report(db: Database, job: Job) -> dict[str, Any]:
    now, run, forecast = job.now(), last_run(db, job.name), latest_forecast(db, job.name)
    found = present_problems(db, job, now)
    problems = [problem.message for problem in found if problem.kind not in ("undeliverable", *SENT_IN_PART)]
    finished = datetime.fromtimestamp(run.finished_at, job.zone) if run.finished_at else None
    if finished is None:
        problems.append("it has never run")
    elif (due := next_run(job.schedule, finished)) and now > due + timedelta(minutes=job.deadline_minutes):
        problems.append(f"the run due at {due:%Y-%m-%d %H:%M} did not happen")
    behind = data_age(db, job, now.date())
    deliveries = [
        {
            "id": delivery.id,
            "status": delivery.status,
            "recipient": delivery.recipient,
            "subject": delivery.subject,
            "issued_at": _text(datetime.fromtimestamp(delivery.issued_at, job.zone)),
            "attempts": delivery.attempts,
            "error": delivery.error,
        }
        for delivery in open_deliveries(db, job.name)
    ]
    return {
        "job": job.name,
        "healthy": not problems and not any(delivery["error"] for delivery in deliveries),
        "problems": problems,
        "doubts": [doubt.as_data(job.name) for doubt in open_doubts(db, job)],
        "in_progress": [
            {"message": backfill.message, "resumes_at": _text(datetime.fromtimestamp(backfill.resume_at, job.zone))}
            for backfill in run.backfills
        ],
        "notes": [
            *(problem.message for problem in found if problem.kind in SENT_IN_PART),
            *lasting_notes(db, job.name, job.calendar, job.sources),
        ],
        "recipients": len(readers_among(recipients_of(job))),
        "last_run": _text(finished),
        "next_run": _text(next_run(job.schedule, now)),
        "origin": forecast.origin if forecast else None,
        "periods_behind": behind,
        "overdue": behind is not None and behind > OVERDUE_AFTER,
        "pending": sum(delivery["status"] == "pending" for delivery in deliveries),
        "undeliverable": sum(delivery["status"] == "undeliverable" for delivery in deliveries),
        "deliveries": deliveries,
        "waiting": [
            {
                "bulletin": bulletin.edition,
                "subject": bulletin.subject,
                "issued_at": _text(datetime.fromtimestamp(bulletin.issued_at, job.zone)),
                "recipients": list(bulletin.recipients),
                "command": approve_command(job, bulletin),
            }
            for bulletin in waiting_for_readers(db, job)
        ],
    }


def _lines(report: dict[str, Any]) -> list[str]:
    health = "healthy" if report["healthy"] else "UNHEALTHY"
    lines = [f"\n{report['job']}: {health}{', with doubts about its data' if report.get('doubts') else ''}"]
    lines += [f"problem:     {problem}" for problem in report["problems"]]
    if "next_run" not in report:
        return lines
    lines += [f"doubt:       {doubt['message']}" for doubt in report["doubts"]]
    lines += [f"in progress: {each['message']}; it goes on from {each['resumes_at']}" for each in report["in_progress"]]
    lines += [f"note:        {note}" for note in report["notes"]]
    data = f"up to {report['origin']}; periods finished since: {report['periods_behind']}"
    lines += [
        f"last run:    {report['last_run'] or 'never'}",
        f"next run:    {report['next_run']}",
        f"data:        {data if report['origin'] else 'no forecast yet'}{' (overdue)' * report['overdue']}",
        f"recipients:  {report['recipients'] or 'none, so bulletins are only kept in the archive'}",
        f"deliveries:  {report['pending']} pending, {report['undeliverable']} undeliverable",
    ]
    causes = grouped(
        (f"{d['status']} since {d['issued_at']}: {d['error'] or 'not tried yet'}", d["recipient"])
        for d in report["deliveries"]
    )
    for cause, recipients in causes.items():
        lines += [f"  {cause}", f"    to {', '.join(recipients)}"]
    if report["undeliverable"]:
        lines.append(f"Fix the cause, then run `warn resend {report['job']}`.")
    for each in report["waiting"]:
        lines += [f"waiting:     {each['subject']}", f"  since {each['issued_at']}, for {some(each['recipients'])}"]
        lines.append(f"  To send it, run `{each['command']}`.")
    return lines


def _text(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None


def _daemon_is_running(state: Path) -> bool:
    if not (state / "locks" / "daemon.lock").exists():
        return False
    try:
        with lock(state, "daemon", wait=0):
            return False
    except LockedError:
        return True
