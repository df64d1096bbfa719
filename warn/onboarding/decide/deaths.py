"""Decides where the deaths are: in a column of counts, or in a line list's outcome."""

from warn.core.variables import DEATHS
from warn.onboarding import headings
from warn.onboarding.draft import JobDraft
from warn.onboarding.evidence import ColumnEvidence
from warn.onboarding.headings import says
from warn.onboarding.questions import Choice, JobKeys, Question
from warn.tables.cells.vocabulary import words_in

_KEY = f"columns.{DEATHS}"
_DIED = r"^(died|dead|death|deceased|fatal|expired|meninggal|mati\b|obito|falleci|muert|defunc|dece[sd])"
_YES = r"^(y|yes|true|1|ya|si|sim|oui)$"
_OUTCOME = r"outcome|evolu|desfecho|con ?fin|kondisi"
_MOST_OUTCOMES = 12


def decide_deaths(draft: JobDraft, amounts: list[ColumnEvidence], cases: list[ColumnEvidence]) -> list[ColumnEvidence]:
    """Map a table's column of deaths if there is no doubt about it, and else offer it. Returns what was mapped."""
    found = [c for c in amounts if c.says(headings.DEATH) and c.is_whole and not c.says(headings.NOT_NEW_CASES)]
    if cases and draft.disease == cases[0].name:  # Each disease has its own columns.
        own = {word for word in words_in(cases[0].heading) if not says(word, headings.NAMES_CASES)}
        found = [column for column in found if own <= set(words_in(column.heading))]
    if not found or not cases:
        return []
    ways = [found] if headings.are_the_sexes([column.heading for column in found]) else [[column] for column in found]
    marks = {mark for column in cases for mark in column.words_among_numbers}
    are_fewer = sum(c.known_numbers.sum() for c in found) < sum(c.known_numbers.sum() for c in cases)
    is_clear = len(ways) == 1 and are_fewer and all(set(column.words_among_numbers) <= marks for column in found)
    names = [[column.name for column in way] for way in ways]
    _map_or_offer(draft, [Choice(" + ".join(way), {_KEY: way if way[1:] else way[0]}) for way in names], is_clear)
    return [column for column in found if column.name in draft.settings.headings(DEATHS)]


def decide_outcome(draft: JobDraft, columns: list[ColumnEvidence]) -> None:
    """A line list tells a death by a word, by a yes or a date under a heading such as "Died", or by a code."""
    clear, possible = [], []
    for column in columns:
        values, names_death = list(column.rows_of), column.says(f"{headings.DEATH}|{_DIED}")
        if names_death and column.holds_periods:
            clear.append(Choice(f"any date under {column.name}", _died(column, {"not": [""]})))
        elif column.distinct <= _MOST_OUTCOMES:
            died = [value for value in values if says(value, _DIED) or (names_death and says(value, _YES))]
            clear += [_by_value(column, value) for value in died]
            if not died and column.is_numeric and column.says(_OUTCOME):
                possible += [_by_value(column, value) for value in reversed(values)]
    if clear or possible:
        _map_or_offer(draft, clear + possible, is_clear=len(clear) == 1)


def _by_value(column: ColumnEvidence, value: str) -> Choice:
    return Choice(f"{value} under {column.name}", _died(column, [value]), f"{column.rows_of[value]:,} rows")


def _died(column: ColumnEvidence, values: object) -> JobKeys:
    return {_KEY: column.name, "died": values}


def _map_or_offer(draft: JobDraft, choices: list[Choice], is_clear: bool) -> None:
    if is_clear:
        draft.keys |= choices[0].keys
    else:
        text = f"Does the file give the deaths, perhaps as {choices[0].label}?"
        draft.ask(Question(_KEY, text, choices, optional=True), preview=False)
