"""Decides which rows to read, and what to do with several rows for one district and period."""

from dataclasses import replace

import numpy as np
import pandas as pd

from warn.base.arrays import Floats, Ints
from warn.onboarding import headings
from warn.onboarding.decide.counts import MANY_ONES, MOST_TOPICS
from warn.onboarding.decide.sums import Addends, overlapping_ages
from warn.onboarding.draft import CASES, JobDraft
from warn.onboarding.evidence import ColumnEvidence, groups_of
from warn.onboarding.headings import says, variable_of
from warn.onboarding.questions import Choice, JobKeys, Question
from warn.tables.cells.labels import count_distinct
from warn.tables.cells.vocabulary import is_total, words_in
from warn.tables.layouts.totals import label_of_totals

_MOST_CHOICES, _MOST_STATUSES = 30, 12


def decide_topic(
    draft: JobDraft, keys: list[ColumnEvidence], columns: list[ColumnEvidence], counts: Floats | None
) -> bool:
    """Choose the rows of one column that mixes diseases, or cases with non-cases. Returns whether there was one.

    `keys` are the columns of the district and the period. A line list has no `counts`.
    """
    decided = [column for column in columns if _where(column) in draft.keys]
    for column in sorted(columns, key=lambda column: column.is_numeric):
        if column in decided or column.distinct < 2 or column.holds_periods or any(map(column.matches, decided)):
            continue
        key, values = _where(column), list(column.rows_of)
        is_list, has_few = draft.settings.layout == "line-list", column.distinct <= _MOST_STATUSES
        everything = Choice("All of them", {key: {"not": []}})
        text = f"Which rows of {column.name} should be read?"
        if has_few and (rejected := [value for value in values if says(value, headings.NOT_A_CASE)]):
            choices = [Choice("No, leave them out", {key: {"not": rejected}}), Choice("Yes", everything.keys)]
            draft.ask(Question(key, f"Are rows with {', '.join(rejected)} under {column.name} cases?", choices))
        elif is_list and has_few and column.is_numeric and column.says(headings.CASE_STATUS):
            draft.ask(Question(key, text, [everything, *_each_value(column)], several=True))
        elif _is_topic(column) and not (is_list and _are_grades(values)):
            cases = [value for value in values if variable_of(value) in (CASES, None)]
            if len(cases) == 1 and variable_of(cases[0]) == CASES:
                draft.keys[key] = cases
            else:
                addends = None if counts is None else Addends.of_values(column, groups_of(keys, len(counts)), counts)
                sums = [everything] if addends is None or addends.can_add(values) else []
                draft.ask(Question(key, text, [*_each_topic(column, addends), *sums], several=True))
        if key in draft.keys:
            return True
    return False


def _are_grades(values: list[str]) -> bool:
    """Whether the values are forms of one disease, such as "Dengue" and "Dengue grave"."""
    firsts = {word for value in values for word in words_in(value)[:1]}
    return len(firsts) == 1 and says(min(firsts), "dengue|malaria|cholera")


def _is_topic(column: ColumnEvidence) -> bool:
    """Whether a column says what each row is about, such as a disease or an indicator."""
    if column.is_numeric and (column.is_small_code or column.says(headings.NAMES_CASES) or column.distinct > 20):
        return False  # This is a yes or no about a patient, or a count.
    diseases = [value for value in list(column.rows_of)[:_MOST_CHOICES] if says(value, headings.DISEASE)]
    return column.distinct <= 0.6 * len(column.cells) and (column.says(headings.TOPIC) or bool(diseases))


def _where(column: ColumnEvidence) -> str:
    return f"where.{column.name}"


def _each_topic(column: ColumnEvidence, addends: Addends | None) -> list[Choice]:
    """Each value that is not a total, a rate or the deaths may be a disease."""
    choices = _each_value(column, addends, most=MOST_TOPICS)
    values = (choice.keys[_where(column)] for choice in choices)
    diseases = [
        v[0] if len(v) == 1 and not is_total(v[0]) and variable_of(v[0]) in (CASES, None) else "" for v in values
    ]
    return [replace(choice, disease=disease) for choice, disease in zip(choices, diseases, strict=True)]


def _each_value(
    column: ColumnEvidence, addends: Addends | None = None, more: JobKeys | None = None, most: int = _MOST_CHOICES
) -> list[Choice]:
    values = sorted(column.rows_of, key=lambda value: (not is_total(value), variable_of(value) != CASES))
    choices = [Choice(f"Only {value}", {_where(column): [value]} | (more or {})) for value in values[:most]]
    first = words_in(values[0])[:1]
    grades = [value for value in values if words_in(value)[:1] == first]
    if 1 < len(grades) < len(values) and (addends is None or addends.can_add(grades)):
        choices.append(Choice(" + ".join(grades), {_where(column): grades} | (more or {})))
    return choices


def decide_repeats(draft: JobDraft, keys: list[ColumnEvidence], others: list[ColumnEvidence], counts: Floats) -> None:
    """Explain the repeated rows one column at a time. `keys` are the columns of the district and the period."""
    rows = np.ones(len(counts), dtype=bool)
    for column in keys:
        rows &= column.filled & ~np.isin(column.cells.codes, _codes(column, list(filter(is_total, column.rows_of))))
    draft.prints_no_zero = bool((counts[rows] > 0).all() and (counts[rows] == 1).sum() >= MANY_ONES)
    others = [column for column in others if column.distinct > 1 and not _identifies_rows(column)]

    def repeats(columns: list[ColumnEvidence]) -> int:
        return int(rows.sum()) - count_distinct(groups_of(columns, len(rows))[rows])

    while left := repeats(keys):
        # Any column of counts tells some rows apart by chance. It is an explanation only if it tells them all apart.
        explaining = [c for c in others if repeats([*keys, c]) < (1 if c.name in draft.counts else left)]
        if not explaining:
            _ask_about_conflicts(draft, groups_of(keys, len(rows))[rows], counts[rows])
            return
        # Dates come first, because rows that revise each other must never be added.
        column = min(
            explaining,
            key=lambda c: (not c.holds_periods, c.name in draft.counts, c.is_numeric and not _is_part(c), c.distinct),
        )
        others.remove(column)
        if column.holds_periods:
            _ask_about_reports(draft, column)
        elif _where(column) not in draft.keys:
            _decide_parts(draft, column, groups_of(keys, len(rows)), counts * rows)
        elif "combine" not in draft.keys:  # Several of this column's values were chosen.
            draft.keys["combine"] = "sum"
        if isinstance(chosen := draft.keys.get(_where(column)), list):
            rows &= np.isin(column.cells.codes, _codes(column, chosen))
        keys = [*keys, column]


def _identifies_rows(column: ColumnEvidence) -> bool:
    """A row number or a record's id tells all rows apart, but says nothing about why they repeat."""
    is_id = column.distinct == len(column.cells) > _MOST_CHOICES and not (column.holds_periods or _is_part(column))
    return column.is_row_number or is_id


def _codes(column: ColumnEvidence, values: list[str]) -> list[int]:
    return column.cells.categories.get_indexer(pd.Index(values)).tolist()


def _is_part(column: ColumnEvidence) -> bool:
    return column.says(headings.PART_OF_DISTRICT) or bool(headings.place_word(column.heading))


def _decide_parts(draft: JobDraft, column: ColumnEvidence, cells: Ints, counts: Floats) -> None:
    """Decide whether to add the rows that this column tells apart, or to read only some, such as their total."""
    key, combine = _where(column), draft.keys.get("combine")
    add: JobKeys = {} if combine else {"combine": "sum"}
    total = next(filter(is_total, column.rows_of), None) or label_of_totals(column.cells, cells, counts, exactly=False)
    # The answer to an open question may change what the rows are, so nothing is then added without asking.
    known_parts = _is_part(column) and combine != "last" and not (add and draft.open_questions)
    if known_parts and total is None and not overlapping_ages(column.rows_of):
        draft.keys |= add
        return
    is_everywhere = total and set(cells[column.cells == total]) >= set(cells[counts > 0])
    if known_parts and total and is_everywhere:
        is_named = is_total(total) or overlapping_ages(column.rows_of)
        if is_named or label_of_totals(column.cells, cells, counts, exactly=True):
            draft.keys[key] = [total]
            return
    addends = Addends.of_values(column, cells, counts)
    choices = _each_value(column, addends, add)
    if combine != "last" and not addends.not_counts:
        without_total = [Choice(f"Add all but {total}", {key: {"not": [total]}} | add)] if total else []
        everything = [] if total and is_total(total) else [Choice("Add them all", add)]
        choices = [*without_total, *everything, *choices]
    if is_everywhere:
        choices.sort(key=lambda choice: choice.keys.get(key) != [total])
    text = f"A district has several rows in one period, one for each value of {column}. Which should be read?"
    draft.ask(Question("combine" if add else key, text, choices, several=combine != "last", list_key=key))


def _ask_about_reports(draft: JobDraft, column: ColumnEvidence) -> None:
    if "combine" in draft.keys:
        return
    choices = [
        Choice("Each replaces the one before", {"combine": "last", "latest_by": column.name}),
        Choice("Each has only further cases, so add them", {"combine": "sum"}),
    ]
    text = f"A district has several rows in one period, one for each date in {column}. What are they?"
    draft.ask(Question("combine", text, choices if draft.settings.layout == "long" else choices[1:]))


def _ask_about_conflicts(draft: JobDraft, cells: Ints, counts: Floats) -> None:
    """Rows that no column tells apart. If their counts are all the same, they are copies and are read once."""
    if "combine" in draft.keys or (pd.Series(counts).groupby(cells).nunique() <= 1).all():
        return
    choices = [
        Choice("Parts, so add them", {"combine": "sum"}),
        Choice("Corrections, so take the last", {"combine": "last"}),
    ]
    text = "A district has several rows in one period, and no column tells them apart. What are they?"
    draft.ask(Question("combine", text, choices))
