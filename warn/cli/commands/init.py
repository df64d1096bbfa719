"""warn init"""

import os
import re
import shlex
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from warn.cli.commands.common import jobs_folder
from warn.core.periods import Frequency
from warn.errors import InputError, SourceDownError

if TYPE_CHECKING:
    from warn.onboarding.propose import Proposal


def init(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of cases, a folder of them or a quoted glob.")],
    boundaries: Annotated[Path | None, typer.Option(metavar="FILE", help="GeoJSON or a shapefile, for a map.")] = None,
    name: Annotated[str | None, typer.Option(help="The job's name, if not the file's.")] = None,
    frequency: Annotated[Frequency | None, typer.Option(help="Longer periods than the file's own.")] = None,
) -> None:
    """Read a file, propose how to map it, and write a commented job."""
    from warn.onboarding.job_text import job_text

    name = (
        name or re.sub(r"\W+", "-", re.split(r"[*?]", file.stem)[0] or file.absolute().parent.name).strip("-_").lower()
    )
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"{name!r} cannot name a job; give --name with letters, digits and hyphens")
    folder = jobs_folder(context)
    destination = folder / f"{name}.toml"
    proposal = _propose(file.absolute())
    if frequency:
        proposal.calendar = replace(proposal.calendar, frequency=frequency)
    located = _boundary_keys(proposal, boundaries, folder) if boundaries else {}
    text = job_text(proposal, re.sub("[-_]+", " ", name).capitalize(), _from(folder, file), located)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with destination.open("x", encoding="utf-8") as job:
            job.write(text)
    except OSError as error:
        fix = "choose another --name" if destination.exists() else "choose another folder with --jobs"
        raise InputError(f"{destination} was not written ({error.strerror}); {fix}") from None
    typer.echo(text)
    check = f"warn check {shlex.quote(str(destination))}"
    if proposal.fault or not proposal.target:
        why = proposal.fault or "no column looks like cases; map one as disease_cases, or add a source of cases"
        raise InputError(f"Wrote {destination}, but it needs an edit: {why}\nThen run: {check}")
    typer.echo(f"Wrote {destination}. Next, run: {check}", err=True)


def _propose(path: Path) -> "Proposal":
    from warn.onboarding.propose import propose
    from warn.tables.files.discovery import find_files
    from warn.tables.limits import check_bytes

    try:
        largest = max(find_files(path), key=lambda file: file.size)
        check_bytes(largest.size, largest.name)
        return propose(largest.path.read_bytes(), largest.name, datetime.now().astimezone().date())
    except (SourceDownError, OSError) as error:
        raise InputError(str(error)) from None


def _boundary_keys(proposal: "Proposal", path: Path, folder: Path) -> dict[str, str]:
    from warn.geo.locate import propose_id

    keys = {"path": _from(folder, path)}
    try:
        return keys | {"id": propose_id(proposal.districts, path)} if proposal.districts else keys
    except InputError as error:
        proposal.fault = error
        return keys


def _from(folder: Path, path: Path) -> str:
    """Relative where the two would be moved together, and otherwise absolute."""
    whole = path.parent.resolve() / path.name
    near = whole.is_relative_to(folder.resolve().parent)
    return os.path.relpath(whole, folder.resolve()) if near else str(whole)
