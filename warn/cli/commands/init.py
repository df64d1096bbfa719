"""`warn init`."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from warn.base.text import plain, some
from warn.cli.commands.check import section
from warn.cli.commands.common import jobs_folder
from warn.core.periods import Frequency
from warn.core.variables import DEATHS
from warn.errors import InputError, SourceDownError
from warn.job.loading import load_job
from warn.onboarding.questions import Choice, Question, nobody
from warn.tables.settings import TableSettings

if TYPE_CHECKING:
    from warn.onboarding.draft import JobDraft


def _checked_encoding(encoding: str | None) -> str | None:
    try:
        return encoding and TableSettings(encoding=encoding).encoding
    except ValueError:
        raise typer.BadParameter(f"{encoding!r} is not a text encoding; write one like windows-1252") from None


def init(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of cases, a folder of them or a quoted glob.")],
    boundaries: Annotated[Path | None, typer.Option(metavar="FILE", help="A boundary file, for a map.")] = None,
    name: Annotated[str | None, typer.Option(help="The job's name, if not the file's.")] = None,
    frequency: Annotated[Frequency | None, typer.Option(help="Longer periods than the file's own.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The text's encoding, such as cp1250.", callback=_checked_encoding)
    ] = None,
    disease: Annotated[str, typer.Option(help='The disease to read, or "each" for one job for each in the file.')] = "",
) -> None:
    """Work out how to read a file, ask about what is unclear, and write a job."""
    from warn.onboarding.job_text import OFFICE, job_text
    from warn.onboarding.propose import propose

    given, name, folder = name, _job_name(file, name or _slug(disease) * (disease != "each")), jobs_folder(context)
    destination = folder / f"{name}.toml"
    if destination.exists() and disease != "each":
        raise InputError(f"{destination} exists, and is never overwritten; delete it, or choose another --name")
    answerer = _ask_at_terminal if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() else nobody
    try:
        today = datetime.now().astimezone().date()
        draft, *others = propose(file.absolute(), today, answerer, frequency, boundaries, encoding, disease, name)
    except (SourceDownError, OSError) as error:
        raise InputError(str(error)) from None
    if others:
        _write_several([draft, *others], folder, file, boundaries, given or "")
        return
    located = _boundary_keys(draft, boundaries, folder) if boundaries else {}
    title, extends = re.sub("[-_]+", " ", name).capitalize(), (folder / OFFICE).exists()
    _write(destination, text := job_text(draft, title, _path_from(folder, file), located, extends=extends))
    typer.echo(text)
    check = f"warn check {shlex.quote(str(destination))}"
    if needed := _still_needed(draft) or _show_summary(draft, destination):
        raise InputError(f"Wrote {destination}, but it needs an edit: {needed}\nThen run: {check}")
    typer.echo(f"Wrote {destination}. Compare these totals with your own. Next, run: {check}", err=True)


def _write_several(drafts: list["JobDraft"], folder: Path, file: Path, boundaries: Path | None, prefix: str) -> None:
    """One job for each disease. Files that exist are left as they are."""
    from warn.onboarding.job_text import OFFICE, job_text, office_text

    fullest = max(drafts, key=lambda draft: len(draft.districts))
    located = _boundary_keys(fullest, boundaries, folder) if boundaries else {}
    if not (folder / OFFICE).exists():
        _write(folder / OFFICE, office_text(located))
        located = {}
    lines, faults = [], []
    for number, draft in enumerate(drafts, 1):
        destination = folder / f"{_slug(f'{prefix} {draft.disease}') or number}.toml"
        if destination.exists():
            lines.append(f"{destination} exists, so {draft.disease} got no new job.")
            continue
        _write(destination, job_text(draft, plain(draft.disease), _path_from(folder, file), located, extends=True))
        if needed := _still_needed(draft) or _add_totals(draft, destination, lines):
            faults.append(f"{destination} needs an edit: {needed}")
    section("Jobs", lines)
    if faults:
        raise InputError("\n".join(faults))
    said = f"Compare these totals with your own. Then add your channels to {folder / OFFICE}, and run: warn check JOB"
    typer.echo(said, err=True)


def _write(destination: Path, text: str) -> None:
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with destination.open("x", encoding="utf-8") as job:
            job.write(text)
    except OSError as error:
        raise InputError(f"{destination} was not written ({error.strerror}); choose a folder with --jobs") from None


def _add_totals(draft: "JobDraft", path: Path, lines: list[str]) -> str:
    """Add a line on what a job gives as it was written. Returns the problem if it gives nothing."""
    from warn.intake.pull import trial_pull
    from warn.onboarding import findings

    job = load_job(path)
    trial = trial_pull(job, job.now(), draft.batch_for(job))
    lines += [f"{path}: {findings.in_brief(trial.panel)}"] if trial.panel else []
    return "; ".join(problem.message for problem in trial.problems)


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-_").lower()[:80]


def _job_name(file: Path, name: str | None) -> str:
    stem = re.split(r"[*?]", file.stem)[0] or file.absolute().parent.name
    name = name or _slug(stem)
    if not re.fullmatch(r"[^\W_][\w-]*", name):
        raise InputError(f"{name!r} cannot name a job; give --name with letters, digits and hyphens")
    return name


def _ask_at_terminal(question: Question) -> Sequence[Choice]:
    """There is no default answer, so that a quick Enter cannot choose a wrong reading."""
    typer.secho(f"\n{plain(question.text)}", bold=True)
    numbered = {str(number): choice for number, choice in enumerate(question.choices, 1)}
    for number, choice in numbered.items():
        typer.echo(f"  {number}. {plain(str(choice))}")
    typer.echo("  0. None of these, or I do not know yet")
    while True:
        typed = re.findall(r"[^\s,+]+", typer.prompt("Number, or several like 1+2" if question.several else "Number"))
        chosen = [numbered[number] for number in typed if number in numbered]
        all_are_choices = len(chosen) == len(typed) > 0
        if typed == ["0"] or (all_are_choices and (len(chosen) == 1 or question.can_add(chosen))):
            return chosen
        typer.echo("That is not one of the answers.")


def _still_needed(draft: "JobDraft") -> str:
    if questions := draft.open_questions:
        asked = "".join(f"\n  {question.key}: {plain(question.text)}" for question in questions)
        asked += f"\nWith the first answers, it stops here: {draft.fault}" if draft.fault else ""
        return f"it will not run until these are answered, in the file or by `warn init` at a terminal:{asked}"
    if draft.fault:
        return str(draft.fault)
    return "" if draft.target else "no column looks like cases; map one as disease_cases, or add a source of cases"


def _show_summary(draft: "JobDraft", path: Path) -> str:
    """Read the job as it was written, and show what it gives. Returns the problem if it gives nothing."""
    from warn.intake.pull import trial_pull
    from warn.onboarding import findings

    job = load_job(path)
    trial = trial_pull(job, job.now(), draft.batch_for(job))
    if trial.panel:
        section("Data", list(findings.extent(trial.panel))[:2])
        section("Totals", findings.totals(trial.panel))
        read = [*(draft.settings.headings(draft.target or "") or [draft.target]), *draft.settings.headings(DEATHS)]
        unread = [f"{name} ({total})" if total else name for name, total in draft.counts.items() if name not in read]
        notes = [f"Columns of counts: {some(unread, 20)}."] if unread and draft.settings.columns else []
        notes += [note for pulled in trial.pulled for note in pulled.left_out]
        section("Left out", notes, "Nothing.")
        if trial.doubts:
            section("Doubts", (doubt.explained(job.name) for doubt in trial.doubts))
    return "; ".join(problem.message for problem in trial.problems)


def _boundary_keys(draft: "JobDraft", path: Path, folder: Path) -> dict[str, str]:
    from warn.geo.locate import propose_id

    keys = {"path": _path_from(folder, path)}
    try:
        return (
            keys | {"id": propose_id(draft.districts, path)} if draft.districts and not draft.open_questions else keys
        )
    except InputError as error:
        draft.fault = error
        return keys


def _path_from(folder: Path, path: Path) -> str:
    """The path is relative if it would be moved together with the jobs folder, and otherwise it is absolute."""
    whole = path.parent.resolve() / path.name
    near = whole.is_relative_to(folder.resolve().parent)
    return os.path.relpath(whole, folder.resolve()) if near else str(whole)
