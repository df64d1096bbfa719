"""`warn check`."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import typer

from warn.base.problems import Problem, exit_code
from warn.base.text import plain, some
from warn.cli.commands.common import JobName, open_job
from warn.delivery.health import OVERDUE_AFTER, periods_behind
from warn.errors import InputError

if TYPE_CHECKING:
    from warn.core.panel import Panel
    from warn.geo.locate import Geography


def check(context: typer.Context, name: JobName) -> None:
    """Read a job's sources and show what was understood. Stores nothing."""
    from warn.core.risk.scale import build_scale
    from warn.delivery.addressing import interests_of
    from warn.delivery.recipients import readers_among, recipients_of
    from warn.intake.pull import trial_pull
    from warn.onboarding import findings

    job = open_job(context, name)
    now = job.now()
    trial = trial_pull(job, now)
    problems = list(trial.problems)
    for pulled in trial.pulled:
        section(f"Source {pulled.source.label}", pulled.notes, "Read." if not pulled.problems else "Not read.")
    if panel := trial.panel:
        behind = periods_behind(panel.calendar, panel.origin(), now.date())
        overdue = [f"Overdue: {behind:,} periods have finished since the origin"] if behind > OVERDUE_AFTER else []
        section("Data", [*findings.extent(panel), *overdue, *trial.notes])
        if panel.successions:
            section("Boundary changes", findings.boundary_changes(panel))
        section("Totals", findings.totals(panel))
        section("Gaps", findings.gaps(panel))
        section("Variables and units", findings.units(panel))
        try:
            scale = build_scale(panel.until(panel.origin()), job.risk)
            section("Risk classes", findings.risk_classes(scale, job.risk))
        except InputError as error:
            problems.append(Problem.of("risk", error))
        problems += interests_of(job, readers_among(recipients_of(job)), panel)[1]
        if trial.geography:
            section("Map", _matches(panel, trial.geography))
    section("Doubts", (doubt.explained(job.name) for doubt in trial.doubts))
    for problem in problems:
        typer.echo(problem.message, err=True)
    raise typer.Exit(exit_code(problems))


def section(title: str, lines: Iterable[str], otherwise: str = "None.") -> None:
    typer.secho(title, bold=True)
    for line in list(lines) or [otherwise]:
        typer.echo(
            textwrap.fill(plain(line), 118, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
        )


def _matches(panel: "Panel", geography: "Geography") -> Iterator[str]:
    if not geography.centres:
        yield "There will be no map: add [boundaries], or latitude and longitude columns."
        return
    yield f"{len(geography.centres):,} of {len(panel.districts):,} districts are on the map."
    if geography.unmatched:
        yield "These get forecasts and alerts, but are not on the map. Copy each match that is right to [aliases]:"
    for location, likely in geography.unmatched.items():
        yield f'"{location}" = "{likely}"' if likely else f'"{location}" has no likely match'
    if geography.unreported:
        yield f"Boundaries with no data: {some(geography.unreported, 10)}"
