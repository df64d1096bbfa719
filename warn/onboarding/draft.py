"""The job that `warn init` is writing: what is decided so far, what is still open, and what the files give with it."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd
from pydantic import ValidationError

from warn.base.text import counted
from warn.core.batch import Batch, Request
from warn.core.districts import District, fold
from warn.core.periods import Calendar
from warn.errors import InputError
from warn.job.loading import describe_errors
from warn.job.settings import Job
from warn.onboarding.questions import Answerer, Choice, JobKeys, Question
from warn.tables.causes import TWO_VALUES
from warn.tables.cells.time_units import UNITS, TimeUnit
from warn.tables.faults import readable
from warn.tables.files.discovery import FoundFile
from warn.tables.files.formats import open_grids
from warn.tables.files.grid import CellGrid
from warn.tables.files.versions import day_saved
from warn.tables.messages import AmbiguousError, in_file
from warn.tables.read import join, read_file
from warn.tables.settings import TableSettings
from warn.tables.steps.spellings import respell_together
from warn.tables.steps.units import dates_in, in_own_unit, own_unit
from warn.tables.tidy import Groups, TidyTable, concatenate

CASES = "disease_cases"
CASES_KEY = f"columns.{CASES}"
CALENDAR_KEYS = ("frequency", "week_start")
SCHEME = "risk.scheme"
"""This and the calendar's keys belong to the job. All other keys belong to its source."""
EACH = "each"
"""As the wanted disease: a job for each one in the files."""
_JOB_FOR_EACH = Choice("Each of them, in a job of its own", {})
DASHES = {"-", "–", "—", "--"}
_MOST_PREVIEWS = 12


@dataclass(frozen=True)
class TrialReading:
    settings: TableSettings
    request: Request
    files: list[TidyTable]
    unit: TimeUnit
    """The files' own unit of time."""
    batch: Batch

    @property
    def calendar(self) -> Calendar:
        return self.request.calendar

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows of all files, before totals and the roll-up. Where exports overlap, the last value is taken."""
        rows = readable(concatenate(respell_together(self.files)).rows)
        if len(self.files) == 1:
            return rows
        groups = Groups(rows)
        return groups.one_row_each(groups.values.last())


@dataclass
class JobDraft:
    files: list[FoundFile]
    today: date
    answerer: Answerer
    boundary_names: list[set[Hashable]] = field(default_factory=list)
    """For each property of the boundary file, the spellings of its values."""
    wanted: str = ""
    """The disease that the user named, or EACH."""
    answers: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """By a question's key and text, the labels that were chosen. The jobs of one export share them."""
    disease: str = ""
    other_diseases: list[str] = field(default_factory=list)
    """Those that are to get jobs of their own."""
    is_one_of_several: bool = False
    keys: JobKeys = field(default_factory=dict)
    """For an open question these hold its most likely answer, so that the later decisions can be made."""
    unanswered: list[Question] = field(default_factory=list)
    target: str | None = CASES
    """None when the files have nothing to forecast."""
    counts: dict[str, str] = field(default_factory=dict)
    """Each column that could hold cases, with a description of its values."""
    prints_no_zero: bool = False
    """Whether the rows have many counts of 1, and no 0 or blank."""
    districts: list[District] = field(default_factory=list)
    fault: InputError | None = None
    """Why the files cannot be read with these keys."""
    _last_reading: TrialReading | None = None
    _grids: dict[tuple[str, str | None], list[CellGrid]] = field(default_factory=dict)

    @property
    def open_questions(self) -> list[Question]:
        return [question for question in self.unanswered if not question.optional]

    @property
    def sample(self) -> FoundFile:
        """The file whose columns are examined."""
        return max(self.files, key=lambda file: file.size)

    @property
    def settings(self) -> TableSettings:
        return _settings(self.keys)

    @property
    def request(self) -> Request:
        return self._request(self.keys)

    def ask(self, question: Question, preview: bool = True) -> None:
        """Set the keys of the answer. `preview` reads the files with each choice, to show the total that it gives."""
        touched = {key for choice in question.choices for key in choice.keys}
        current = {key: value for key, value in self.keys.items() if key in touched}
        question = replace(question, choices=[replace(each, keys=current | each.keys) for each in question.choices])
        chosen = self._known_answer(question)
        if chosen is None:
            question = self._previewed(question) if preview else question
            chosen = self._answer(question)
        if chosen:
            self.keys |= question.keys_of(chosen)
            self.disease = (chosen[0].disease if len(chosen) == 1 else "") or self.disease
        else:
            self.unanswered.append(question)
            if not question.optional:
                self.keys |= question.choices[0].keys

    def for_disease(self, disease: str) -> "JobDraft":
        """A new draft of the same files. It does not open them again, and asks nothing that was asked before."""
        shared = (self.files, self.today, self.answerer, self.boundary_names, disease, self.answers)
        return JobDraft(*shared, is_one_of_several=True, _grids=self._grids)

    def _known_answer(self, question: Question) -> Sequence[Choice] | None:
        if self.wanted and (diseases := question.diseases):
            if self.wanted == EACH:
                return self._first_of_several(diseases)
            own = [each for each in diseases if each.disease == self.wanted]
            return own or [each for each in diseases if fold(each.disease) == fold(self.wanted)] or None
        labels = self.answers.get((question.key, question.text)) if self.is_one_of_several else None
        chosen = [choice for choice in question.choices if choice.label in (labels or ())]
        return chosen if labels is not None and len(chosen) == len(labels) else None

    def _answer(self, question: Question) -> Sequence[Choice]:
        offers = [_JOB_FOR_EACH] if question.diseases and not self.is_one_of_several else []
        chosen = self.answerer(replace(question, choices=[*question.choices, *offers]))
        if _JOB_FOR_EACH in chosen:
            return self._first_of_several(question.diseases)
        self.answers[question.key, question.text] = [choice.label for choice in chosen]
        return chosen

    def _first_of_several(self, diseases: Sequence[Choice]) -> Sequence[Choice]:
        self.is_one_of_several, self.wanted = True, diseases[0].disease
        self.other_diseases = [choice.disease for choice in diseases[1:]]
        return diseases[:1]

    def _previewed(self, question: Question) -> Question:
        first, rest = question.choices[:_MOST_PREVIEWS], question.choices[_MOST_PREVIEWS:]
        return replace(question, choices=[*(replace(each, outcome=self._outcome(each)) for each in first), *rest])

    def settle(self, error: AmbiguousError) -> None:
        """Ask the question that an ambiguous table raised. Raises the error if it has no choices, or was answered."""
        choices = [Choice(label, dict(keys)) for label, keys in error.choices.items()]
        if len(self.files) > 1:  # One year for a whole folder would put every file in that year.
            choices = [choice for choice in choices if not isinstance(choice.keys.get("year"), int)]
        if not choices or any(choice.keys.items() <= self.keys.items() for choice in choices):
            raise error
        if "era" in choices[0].keys:  # No other calendar has these years.
            self.keys |= choices[0].keys
        else:
            self.ask(Question(next(iter(choices[0].keys)), error.question, choices))

    def grids(self, file: FoundFile, settings: TableSettings) -> list[CellGrid]:
        """Only the sample's grids are kept, so that a large folder does not fill the memory."""
        if file != self.sample:
            return open_grids(file.path.read_bytes(), settings)
        if (key := (settings.encoding, settings.sheet)) not in self._grids:
            self._grids[key] = open_grids(file.path.read_bytes(), settings)
        return self._grids[key]

    def read(self, more: JobKeys | None = None) -> TrialReading:
        """Read every file as a pull would. With no frequency among the keys, the files' own is used."""
        keys = self.keys | (more or {})
        settings, request = _settings(keys), self._request(keys)
        if (last := self._last_reading) and (last.settings, last.request) == (settings, request):
            return last
        files = [self._read_file(file, settings, request) for file in self.files]
        dates = dates_in(files)
        unit = min((own_unit(file, dates, settings, request.calendar) for file in files), key=UNITS.index)
        own = self._request({"frequency": "monthly" if unit == "daily" else unit} | keys)
        batch = join([in_own_unit(file, dates, settings, own) for file in files], settings, own)
        reading = TrialReading(settings, own, files, unit, batch)
        self._last_reading = reading if own == request else None
        return reading

    def batch_for(self, job: Job) -> Batch | None:
        """The last reading, if the job as it was written asks for that very reading."""
        if not (last := self._last_reading):
            return None
        written = job.sources[0].model_dump(include=set(TableSettings.model_fields))
        request = Request(job.calendar, self.today, job.timezone, job.risk.target)
        return last.batch if (written, request) == (last.settings.model_dump(), last.request) else None

    def _read_file(self, file: FoundFile, settings: TableSettings, request: Request) -> TidyTable:
        with in_file(file.name):
            grids = self.grids(file, settings)
        tidy, _ = read_file(grids, file.name, settings, request, {})
        for fault in tidy.faults:  # A pull would go on without these rows, but now is the time to settle them.
            if isinstance(fault.error, AmbiguousError) or fault.cause == TWO_VALUES:
                with in_file(file.name):
                    raise fault.error
        return replace(tidy, saved_on=day_saved(file.modified_ns, request.timezone))

    def _request(self, keys: JobKeys) -> Request:
        calendar = Calendar(keys.get("frequency", "monthly"), keys.get("week_start", "monday"))
        return Request(calendar, self.today, target=self.target or CASES)

    def _outcome(self, choice: Choice) -> str:
        """The total that the files give with this choice, or "" if they cannot be read with it."""
        # Repeated rows, absent rows and dashes may not be decided yet, and must not keep the total from being shown.
        dashes = {} if "zero" in self.keys | choice.keys else {"missing": sorted(DASHES)}
        lenient = {"combine": "sum", "absent": "zero"} | dashes
        for keys in (choice.keys, lenient | self.keys | choice.keys):
            with suppress(InputError):
                table = self.read(keys).batch.table
                places = counted(table["location"].nunique(), "district")
                return f"{counted(table[CASES].sum(), 'case')} in {places}" if CASES in table else places
        return ""


def source_table(keys: JobKeys) -> dict[str, Any]:
    """The source's keys as a job file holds them."""
    source: dict[str, Any] = {}
    for key, value in keys.items():
        table, dot, name = key.partition(".")
        if key in (*CALENDAR_KEYS, SCHEME):
            continue
        if dot:
            source.setdefault(table, {})[name] = value
        else:
            source[key] = value
    return source


def _settings(keys: JobKeys) -> TableSettings:
    try:
        return TableSettings(**source_table(keys))
    except ValidationError as error:  # The keys are decided one at a time, and an odd file can make them disagree.
        raise InputError("; ".join(describe_errors(error))) from None
