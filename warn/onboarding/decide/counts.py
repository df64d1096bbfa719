"""Decides which columns hold the cases and the other variables, or that each row is one case."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from warn.core.districts import fold
from warn.onboarding import headings
from warn.onboarding.decide.deaths import decide_deaths, decide_outcome
from warn.onboarding.decide.periods import days_of, holds_weeks
from warn.onboarding.decide.sums import Addends, overlapping_ages
from warn.onboarding.draft import CASES, CASES_KEY, DASHES, JobDraft
from warn.onboarding.evidence import ColumnEvidence, are_whole, groups_of
from warn.onboarding.headings import says, variable_of
from warn.onboarding.questions import Choice, Question
from warn.tables.cells.dates import spell
from warn.tables.cells.numbers import CODES
from warn.tables.cells.values import keys_for_mark
from warn.tables.cells.vocabulary import is_total, words_in
from warn.tables.layouts.roles import is_numbering, is_time

_LINE_LIST = Choice("None: each row is one case", {"layout": "line-list"})
_NO_COUNT = Question("layout", "No column looks like a count of cases. What holds them?", [_LINE_LIST])
_WORDS_FOR_NONE = {"nil", "nihil", "néant"}
_PLAIN_HEADING = r"^(new|total|all|no|number|nombre|numero|jumlah|n)? ?(of|de)? ?(cases|casos|kasus|cas|penderita)$"
_EXACT_AGES = 15
"""A column with this many different ages has ages in years, and not age groups."""
MOST_TOPICS = 100
"""A topic is what a row is about, such as a disease or an indicator. A column with more values is something else."""
_MOSTLY_ONES = 0.9
MANY_ONES = 10
"""A table with this many counts of 1 has zeros too. If it prints none, it shows them in another way."""


@dataclass(frozen=True)
class RowPattern:
    """What the rows show about whether they are counts or single cases."""

    repeat: bool
    """Some district has several rows in one period."""
    are_uneven: bool
    """Some districts and periods have more rows than others."""
    are_regular: bool
    """Every district has the same number of rows in every period. Cases never come that steadily."""
    describe_people: bool
    have_ages: bool
    """There are ages in years, and not only a few age groups."""

    @classmethod
    def of(cls, others: list[ColumnEvidence], time: list[ColumnEvidence], places: list[ColumnEvidence]) -> "RowPattern":
        rows_in_each = np.bincount(groups_of([*time, *places], 1))
        every_pair = math.prod(int(groups_of(group, 1).max()) + 1 for group in (time, places))
        uneven = bool(np.ptp(rows_in_each))
        return cls(
            repeat=bool(rows_in_each.max() > 1),
            are_uneven=uneven,
            are_regular=not uneven and len(rows_in_each) == every_pair > 3,
            describe_people=any(column.says(headings.PART_OF_DISTRICT) for column in others),
            have_ages=any(c.says(headings.AGE) and c.is_numeric and c.distinct >= _EXACT_AGES for c in others),
        )


def amounts_among(columns: list[ColumnEvidence], places: list[ColumnEvidence]) -> list[ColumnEvidence]:
    """The columns of numbers that are not codes, years, ages or row numbers."""
    return [column for column in columns if column.is_numeric and _is_amount(column, columns, places)]


def _is_amount(column: ColumnEvidence, others: list[ColumnEvidence], places: list[ColumnEvidence]) -> bool:
    if is_time(column.heading) or is_numbering(column.heading):
        return column.says(f"{_PLAIN_HEADING}|^(n|num|numero)$") and not column.is_row_number
    if variable_of(column.heading) is not None or headings.names_sex_or_age(column.heading):
        return not column.holds_periods or variable_of(column.heading) == "population"
    if column.holds_years or column.holds_periods:
        return False
    return not column.says(f"{headings.PART_OF_DISTRICT}|{headings.CODE}") and not _is_code(column, others, places)


def _is_code(column: ColumnEvidence, others: list[ColumnEvidence], places: list[ColumnEvidence]) -> bool:
    """Whether numbers count the rows, never change within a district, or stand for the names in another column."""
    rows = len(column.cells)
    if (rows > 20 and column.is_row_number) or any(rows >= 3 * p.distinct and p.determines(column) for p in places[:1]):
        return True
    names = (other for other in others if not other.is_numeric and other.distinct == column.distinct)
    return 1 < column.distinct <= rows / 10 and any(map(column.matches, names))


def variables_among(amounts: list[ColumnEvidence]) -> dict[str, ColumnEvidence]:
    """For each variable, the column with its exact name or else the first that fits. The largest is the population."""
    found = {}
    for name in headings.VARIABLES:
        fitting = [column for column in amounts if variable_of(column.heading) == name]
        if name == "population":
            fitting = [
                column for column in fitting if not column.says(rf"\b(per|rate|percent)\b|{headings.NAMES_CASES}")
            ]
            fitting.sort(key=lambda column: -column.known_numbers.sum())
        if fitting:
            found[name] = max(fitting, key=lambda column: fold(column.heading) == fold(name))
    return found


def decide_values(
    draft: JobDraft, columns: list[ColumnEvidence], time: list[ColumnEvidence], places: list[ColumnEvidence]
) -> list[ColumnEvidence]:
    """Decide a long table's variables from its remaining columns. Returns the columns that were mapped."""
    amounts = [column for column in amounts_among(columns, places) if not _is_another_week(column, time)]
    variables = variables_among(amounts)
    topics = [column for column in columns if column.says(headings.TOPIC) and column.distinct <= MOST_TOPICS]
    counts = [column for column in amounts if _may_be_cases(column, topics)]
    counts.sort(key=lambda column: (not column.is_whole, column.is_small_code or column.distinct <= 3))
    deaths = [c for c in amounts if variable_of(c.heading) == headings.NOT_WANTED and c.is_whole]
    draft.counts = {column.name: f"{column.known_numbers.sum():,.0f}" for column in (*counts, *deaths)}
    rows = RowPattern.of(columns, time, places)
    _decide_target(draft, _Candidates(counts, deaths, variables, rows, time, places))
    if draft.settings.layout == "line-list":
        draft.counts = {}
        decide_outcome(draft, columns)
        return []
    return _map_values(draft, counts, variables, amounts)


def _is_another_week(column: ColumnEvidence, time: list[ColumnEvidence]) -> bool:
    """Whether a column numbers the weeks by another calendar, and is not a count under a heading like "This week".

    A week's number is the same in all rows of a period, and a count is not.
    """
    unnamed = variable_of(column.heading) is None and column.distinct >= 52 and column.known_numbers.max() <= 53
    if not time or not (unnamed or holds_weeks(column)):
        return False
    return bool(groups_of([*time, column]).max() == groups_of(time).max() < len(column.cells) / 2)


def _may_be_cases(column: ColumnEvidence, topics: list[ColumnEvidence]) -> bool:
    """One column may hold counts in the rows of one topic, and rates in those of another."""
    if (variable := variable_of(column.heading)) is not None:
        return variable == CASES
    return column.is_whole or any(
        are_whole(column.numbers[topic.cells == value]) for topic in topics for value in topic.rows_of
    )


@dataclass(frozen=True)
class _Candidates:
    """What a long table has that could be forecast."""

    counts: list[ColumnEvidence]
    deaths: list[ColumnEvidence]
    variables: dict[str, ColumnEvidence]
    rows: RowPattern
    time: list[ColumnEvidence]
    places: list[ColumnEvidence]

    @property
    def named(self) -> list[ColumnEvidence]:
        """The counts whose headings say that they are cases."""
        return [column for column in self.counts if variable_of(column.heading) == CASES]

    @property
    def has_measurements(self) -> bool:
        return bool(self.variables.keys() - {"latitude", "longitude"}) and not self.rows.describe_people

    @property
    def may_be_list(self) -> bool:
        return bool(self.time) and not self.has_measurements and not self.rows.are_regular

    @property
    def ones(self) -> list[ColumnEvidence]:
        """The counts that only mark each row of a line list as one case, so that a pivot table can add them."""
        if not (self.may_be_list and self.rows.repeat):
            return []
        share = _MOSTLY_ONES if self.rows.have_ages else 1
        return [column for column in self.named if column.rows_of.get("1", 0) >= share * len(column.cells)]

    @property
    def has_only_a_rate(self) -> bool:
        rate = self.variables.get("incidence")
        return bool(rate and not self.named and (not self.counts or rate.says("100000")) and not self.rows.repeat)

    @property
    def has_only_weather(self) -> bool:
        return self.has_measurements and not self.named and not self.places

    @property
    def has_no_count(self) -> bool:
        """Beside exact ages, an unnamed column of numbers is more likely a fact about a patient."""
        unlikely = self.rows.have_ages and not self.named and not any(map(_could_be_tally, self.counts))
        return not self.counts or unlikely


def _decide_target(draft: JobDraft, found: _Candidates) -> None:
    rows = found.rows
    if found.has_only_a_rate:
        draft.target = "incidence"
    elif found.has_only_weather:
        draft.target = None
    elif found.may_be_list and found.has_no_count:
        if rows.are_uneven or rows.describe_people or _has_days(draft, found.time[0]):
            draft.keys |= _LINE_LIST.keys
        else:
            draft.ask(_NO_COUNT)
    elif found.counts:
        _decide_among_counts(draft, found)
    elif found.time and not found.has_measurements:
        draft.ask(_NO_COUNT)
    else:
        draft.target = None


def _decide_among_counts(draft: JobDraft, found: _Candidates) -> None:
    rows, named = found.rows, found.named
    like_list = found.may_be_list and (rows.are_uneven or rows.describe_people) and not any(map(_is_plain_count, named))
    if named:
        doubted = like_list or any(column.holds_years for column in named)
    elif not any(column.is_whole for column in found.counts):
        doubted = False  # Counts among rates are a table of indicators, whose rows are chosen next.
    else:
        doubted = found.has_measurements or not rows.are_regular or rows.repeat
    more = [Choice(f"{c}; each row is a case", _LINE_LIST.keys | {CASES_KEY: c.name}) for c in found.ones]
    if rows.have_ages and len(more) == len(named) == 1 and named[0].says(_PLAIN_HEADING):
        draft.keys |= more[0].keys
        return
    more = [_LINE_LIST, *more] if found.may_be_list else []
    counts = {column.name: str(column) for column in found.counts if column not in found.ones}
    decide_cases(
        draft,
        counts,
        doubted or bool(found.ones),
        more,
        list_first=bool(found.ones) or (like_list and rows.have_ages),
        addends=lambda: Addends.of_columns([*found.counts, *found.deaths], found.places),
    )


def _map_values(
    draft: JobDraft, counts: list[ColumnEvidence], variables: dict[str, ColumnEvidence], amounts: list[ColumnEvidence]
) -> list[ColumnEvidence]:
    if draft.target == CASES:
        variables.pop("incidence", None)
    draft.keys |= {f"columns.{name}": column.name for name, column in variables.items()}
    chosen = [column for column in counts if column.name in draft.settings.headings(CASES)]
    deaths = decide_deaths(draft, amounts, chosen)
    decide_marks(draft, chosen + deaths, [column for name, column in variables.items() if name != "population"])
    return [*chosen, *variables.values(), *deaths]


def _is_plain_count(column: ColumnEvidence) -> bool:
    """In a list of patients, "confirmed", "type of case" and "case number" are codes. They are not counts."""
    if column.distinct == len(column.cells) > 20:
        return False
    return column.says(_PLAIN_HEADING) or (
        column.says(f"{headings.NAMES_CASES}|^(value|count)$") and not column.is_small_code
    )


def _has_days(draft: JobDraft, column: ColumnEvidence) -> bool:
    """Whether a column's dates are single days, and do not stand for weeks or months."""
    days = days_of(draft, column).values()
    if not days:  # The dates have a fault, which the reading will report.
        return column.mostly(lambda value: spell(value)[0] == "nnY")
    return len({day.weekday() for day in days}) > 1 and len({day.day for day in days}) > 4


def _could_be_tally(column: ColumnEvidence) -> bool:
    """Whether this could be a count in a table by exact age, where most counts are 1, fewer are 2 and some are 3."""
    return list(column.rows_of)[:2] == ["1", "2"] and "3" in column.rows_of


def decide_cases(
    draft: JobDraft,
    counts: dict[str, str],
    doubted: bool = False,
    more: Iterable[Choice] = (),
    list_first: bool = False,
    addends: Callable[[], Addends] = Addends,
) -> None:
    """Choose among `counts`, which holds each heading with its description.

    If the choice is `doubted`, it is asked even when the headings allow only one. `more` are further choices, which
    `list_first` puts first. `addends` is slow, so it is called only for a question.
    """
    certain = _all_cases(counts)
    if certain and not doubted:
        draft.keys[CASES_KEY] = _one_or_list(certain)
        return
    found = addends()

    def rank(heading: str) -> tuple[bool, ...]:
        is_other = says(heading, headings.NOT_NEW_CASES) or heading in found.not_counts
        return is_other, variable_of(heading) != CASES, heading not in found.parts_of

    likely = sorted(counts, key=rank)
    ways = [*([certain] if certain else []), *([heading] for heading in likely), *_possible_sums(likely, found)]
    # Beside a column that names a disease, the other counts may be diseases too.
    has_disease = any(says(heading, headings.DISEASE) for heading in counts)
    diseases = [heading for heading in counts if has_disease and not rank(heading)[0] and not is_total(heading)]
    choices = [
        Choice(
            counts[way[0]] if len(way) == 1 else " + ".join(way),
            {CASES_KEY: _one_or_list(way)},
            disease=way[0] if len(way) == 1 and way[0] in diseases else "",
        )
        for at, way in enumerate(ways)
        if way not in ways[:at]
    ]
    choices = [*more, *choices] if list_first else [*choices, *more]
    draft.ask(Question(CASES_KEY, "Which column holds the new cases?", choices, several=len(counts) > 1))


def _all_cases(counts: Collection[str]) -> list[str]:
    """The headings that hold all new cases, if there is only one way to read them."""
    if exact := [heading for heading in counts if fold(heading) == fold(CASES)]:
        return exact
    other = f"{headings.NOT_NEW_CASES}|{headings.SOME_OF_THE_CASES}"
    new = [heading for heading in counts if variable_of(heading) in (CASES, None) and not says(heading, other)]
    if len(new) == 1 or headings.are_the_sexes(new):
        return new
    totals = [heading for heading in new if is_total(heading) or fold(heading) == "t"]
    rest = [heading for heading in new if heading not in totals]
    parts = rest if headings.are_the_sexes(rest) else list(filter(headings.names_sex_or_age, rest))
    wholes = [heading for heading in new if heading not in parts]
    if not wholes:
        return parts if _divide_one_count(parts) else []
    return wholes if len(wholes) == 1 and wholes == totals else _named_whole(wholes, parts)


def _divide_one_count(parts: list[str]) -> bool:
    """Whether these headings split one count by sex or by age, so that each case is under exactly one."""
    one_count = len(set(map(headings.without_sex_or_age, parts))) == 1
    # Columns by sex beside columns by age would count each case twice.
    one_division = len({any(map(str.isdigit, heading)) for heading in parts}) == 1
    return one_count and one_division and not overlapping_ages(parts)


def _named_whole(wholes: list[str], parts: list[str]) -> list[str]:
    """The one heading among `wholes` that clearly names all the cases, or none."""
    cases = [heading for heading in wholes if says(heading, headings.NAMES_CASES)]
    plain = [heading for heading in cases if says(heading, _PLAIN_HEADING)]
    only_named = len(cases) == 1 and sum(variable_of(heading) == CASES for heading in wholes) == 1
    # Beside "Malaria cases <5", the whole is "Malaria cases". A heading with more words may be one more part.
    stems = set(map(headings.without_sex_or_age, parts)) - {""}
    is_whole = only_named and stems <= {headings.without_sex_or_age(cases[0])}
    return plain if len(plain) == 1 else cases if is_whole else []


def _possible_sums(counts: list[str], addends: Addends) -> list[list[str]]:
    """Groups of headings that may be parts of one count: they share a word, or the table has nothing but counts."""
    parts = [heading for heading in counts if addends.is_part(heading) and not says(heading, _PLAIN_HEADING)]
    groups = defaultdict(list)
    for heading in parts:
        for word in {word for word in words_in(heading) if len(word) > 2}:
            groups[word].append(heading)
    if len(parts) == len(counts) or all(map(headings.names_sex_or_age, parts)):
        groups[""] = parts
    sums = [group for group in groups.values() if addends.can_add(group) and not overlapping_ages(group)]
    return sorted((group for group in sums if 1 < len(group) <= 24), key=lambda g: (-len(g), g))[:4]


def _one_or_list(texts: list[str]) -> str | list[str]:
    return texts[0] if len(texts) == 1 else texts


def decide_marks(draft: JobDraft, counts: list[ColumnEvidence], measurements: list[ColumnEvidence]) -> None:
    """Decide what the cells that are not numbers mean."""
    counted = {value for column in counts for value in column.words_among_numbers}
    measured = {value for column in measurements for value in column.rows_of}
    zero = {value.lower() for value in counted} & _WORDS_FOR_NONE
    missing = measured & (DASHES | {f"{code:g}" for code in CODES})
    if zero or any((column.known_numbers == 0).any() for column in counts):
        missing |= counted & DASHES
    elif sum((column.known_numbers == 1).sum() for column in counts) >= MANY_ONES:
        zero |= counted & DASHES - missing
    draft.keys |= {key: sorted(marks) for key, marks in (("missing", missing), ("zero", zero)) if marks}
    headers = {column.heading for column in counts}
    unknown = counted - missing - zero - headers
    marks = {v for v in unknown if v.lower() not in zero and len(v) < 6 and not is_total(v) and keys_for_mark(v)}
    if 0 < len(marks) <= 5:
        _ask_about_marks(draft, marks, missing, zero)


def _ask_about_marks(draft: JobDraft, marks: set[str], missing: set[str], zero: set[str]) -> None:
    choices = [Choice("The number is not known", {"missing": sorted(missing | marks)})]
    if may_be_zero := {mark for mark in marks if "zero" in keys_for_mark(mark)}:
        withheld = {"missing": sorted(missing | marks - may_be_zero)} if marks - may_be_zero else {}
        choices.append(Choice("There were no cases", {"zero": sorted(zero | may_be_zero)} | withheld))
    draft.ask(Question("missing", f"What does {', '.join(map(repr, sorted(marks)))} mean among the cases?", choices))
