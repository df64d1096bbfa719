"""Works out how to read an export, for `warn init`. Each key is decided from evidence, or is a question."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

from warn.core.districts import District, fold, spelling
from warn.core.periods import Frequency
from warn.errors import InputError
from warn.geo.boundaries import read_boundaries
from warn.onboarding.decide.after_reading import check_cases, decide_absent
from warn.onboarding.decide.disease import decide_scheme
from warn.onboarding.decide.encoding import decide_encoding
from warn.onboarding.decide.layout import decide_layout
from warn.onboarding.decide.periods import week_start_of_labels
from warn.onboarding.draft import CASES, EACH, JobDraft, TrialReading
from warn.onboarding.questions import Answerer, Choice, Question, nobody
from warn.tables.cells.labels import cell_text
from warn.tables.faults import readable
from warn.tables.files.discovery import find_files
from warn.tables.files.grid import CellGrid
from warn.tables.limits import check_bytes
from warn.tables.messages import AmbiguousError, in_file
from warn.tables.tidy import TidyTable, periods_in, places_in

_WEATHER_COVERAGE = 0.7


def propose(
    path: Path,
    today: date,
    answerer: Answerer = nobody,
    frequency: Frequency | None = None,
    boundaries: Path | None = None,
    encoding: str | None = None,
    disease: str = "",
    name: str = "",
) -> list[JobDraft]:
    """One draft, or one for each disease if the user asks for that. `name` is the job's, and may tell the disease.

    Raises InputError if the files cannot be opened. A fault that an edit of the job may fix is in the draft.
    """
    given = {key: value for key, value in (("frequency", frequency), ("encoding", encoding)) if value}
    names, is_each = _boundary_names(boundaries) if boundaries else [], disease.casefold() == EACH
    draft = JobDraft(
        find_files(path), today, answerer, names, EACH if is_each else disease, disease="" if is_each else disease
    )
    _decide(draft, given, name)
    if is_each and not draft.is_one_of_several:
        raise InputError(f"no column of {draft.sample.name} seems to tell several diseases apart; leave out --disease")
    return [draft, *(_decide(draft.for_disease(other), given, name) for other in draft.other_diseases)]


def _decide(draft: JobDraft, given: Mapping[str, object], name: str) -> JobDraft:
    draft.keys |= given
    check_bytes(draft.sample.size, draft.sample.name)
    decide_encoding(draft)
    with in_file(draft.sample.name):
        grid = max(draft.grids(draft.sample, draft.settings), key=lambda grid: grid.cells.size)
        decide_layout(draft, replace(grid, file=draft.sample.name))
    _drop_needless_mapping(draft)
    try:
        variables = _decide_from_reading(draft, grid).batch.table.columns.tolist()
    except InputError as error:
        draft.fault, variables = error, list(draft.settings.columns)
    if draft.target == CASES:
        hints = (*draft.settings.headings(CASES), *map(str, draft.settings.where.values()), name, draft.sample.name)
        decide_scheme(draft, hints, "population" in variables)
    return draft


def _boundary_names(path: Path) -> list[set[Hashable]]:
    try:
        features = read_boundaries(path).properties
    except InputError:
        return []  # This is reported later, when the districts are matched.
    names = defaultdict(set)
    for feature in features:
        for name, value in feature.items():
            names[name].add(spelling(str(value)))
    return list(names.values())


def _drop_needless_mapping(draft: JobDraft) -> None:
    """A file with CHAP's headings needs no mapping, and without one its other numeric columns are covariates."""
    mapping = {key: value for key, value in draft.keys.items() if key.startswith("columns.")}
    usual = all(fold(key.removeprefix("columns.")) == fold(str(value)) for key, value in mapping.items())
    if usual and draft.keys.keys() - mapping.keys() <= {"frequency", "week_start", "encoding"} and not draft.unanswered:
        draft.keys = {key: value for key, value in draft.keys.items() if key not in mapping}


def _read(draft: JobDraft, more: dict[str, object] | None = None) -> TrialReading:
    """Read the files, and ask about each thing that the reader finds ambiguous."""
    while True:
        try:
            return draft.read(more)
        except AmbiguousError as error:
            draft.settle(error)


def _decide_from_reading(draft: JobDraft, grid: CellGrid) -> TrialReading:
    try:
        reading = _read(draft)
    except InputError:
        # Days with no row must not stop the first reading, which is what shows whether they are zeros.
        reading = _read(draft, {"absent": "zero", "coverage": 0.5})
    _decide_calendar(draft, reading, grid)
    if reading.unit == "daily" and any(map(_lacks_measurements, reading.files)):
        draft.keys["coverage"] = _WEATHER_COVERAGE
    decide_absent(draft, reading)
    reading = _read(draft)
    if CASES in reading.batch.table:
        check_cases(draft, reading)
    if draft.target == "incidence":
        text = "The classes begin at 55 and 100. Is the incidence per 100,000 people a year?"
        if reading.unit != "yearly" or "100000" not in fold(str(draft.keys.get("columns.incidence"))):
            draft.ask(Question("risk.thresholds", text, [Choice("Yes", {})]), preview=False)
    described = {district.location: district for district in reading.batch.districts}
    left_out = draft.settings.leave_out
    places = [place for place in places_in(reading.batch.table) if place not in left_out]
    draft.districts = [described.get(place) or District(place, place) for place in places]
    return reading


def _lacks_measurements(file: TidyTable) -> bool:
    return bool(readable(file.rows).drop(columns=CASES, errors="ignore").isna().any(axis=None))


def _decide_calendar(draft: JobDraft, reading: TrialReading, grid: CellGrid) -> None:
    draft.keys.setdefault("frequency", reading.calendar.frequency)
    if "weekly" in (reading.calendar.frequency, reading.unit):
        weeks = {period for period in periods_in(reading.rows) if "W" in period}
        top = " ".join([*(grid.header or ()), *map(cell_text, grid.cells.head(8).to_numpy().ravel().tolist())])
        draft.keys.setdefault("week_start", week_start_of_labels(weeks, top))
    else:
        draft.keys.pop("week_start", None)
