"""Which columns of a wide table are periods."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from warn.base.text import some
from warn.core.batch import Request
from warn.errors import InputError
from warn.tables.faults import quote
from warn.tables.grid import where
from warn.tables.header import Table, loosely, names_period
from warn.tables.numbers import looks_numeric
from warn.tables.roles import Roles
from warn.tables.settings import TableSettings
from warn.tables.spellings import Unit, label_of, part_of_year, read_periods, spell, split_heading
from warn.tables.times import NOT_A_PERIOD
from warn.tables.vocabulary import is_total, words_in

_QUARTER = {"q", "t", "tw", "trim", "triwulan", "trimestre", "quarter", "semester", "semestre"}


def find_period_columns(
    table: Table, roles: Roles, settings: TableSettings, request: Request
) -> tuple[dict[int, str], dict[int, tuple[Unit, int]], list[str]]:
    """Those headed by a whole period, or else by a month or week with no year; and notes on the rest."""
    variable = settings.variable or request.target
    headings = {at: table.header[at] for at in roles.unread(table) if not is_total(table.header[at])}
    periods, parts = _period_headings(headings, settings, request)
    passed: set[int] = set()
    if table.measures or not (periods or parts):
        measures = measures_of(table, roles.unread(table))
        headings = chosen_columns(measures, settings.headings(variable), variable)
        passed = {position for columns in measures.values() for position in columns} - set(headings)
        periods, parts = _period_headings(headings, settings, request)
    elif settings.headings(variable):
        raise InputError(f"it has one column for each period; remove {variable} from columns")
    if not periods and not parts:
        raise table.lacks("there are no periods", 'if the districts are the columns, set layout = "districts"')
    return periods, parts, _other_columns(table, sorted(periods or parts), roles, passed)


def measures_of(table: Table, positions: Iterable[int]) -> dict[str, dict[int, str]]:
    """What is counted under each period, from a second header row or as in "Cases Jan"; with its columns' periods."""
    measures: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for position in positions:
        heading = table.header[position]
        words, period = (table.measures[position], heading) if table.measures else split_heading(heading)
        if words and spell(period)[0].strip("Wm?") and not is_total(period):
            measures[words][position] = period
    return {words: columns for words, columns in measures.items() if len(columns) > 1}


def chosen_columns(measures: dict[str, dict[int, str]], wanted: tuple[str, ...], variable: str) -> dict[int, str]:
    """The heading of each column of the wanted measures, or of the only one."""
    known = {loosely(words): columns for words, columns in measures.items()}
    chosen = list(map(loosely, wanted)) or list(known)
    if measures and (set(chosen) - set(known) or (not wanted and len(known) > 1)):
        fix = f"map columns.{variable} to one of them, or to a list of those to add up"
        raise InputError(f"it has columns for each of {some(map(quote, measures))}; {fix}")
    return {position: period for words in chosen for position, period in known.get(words, {}).items()}


def _period_headings(
    headings: dict[int, str], settings: TableSettings, request: Request
) -> tuple[dict[int, str], dict[int, tuple[Unit, int]]]:
    bare = [int(heading) for heading in headings.values() if spell(heading)[0] == "n" and heading.isdecimal()]
    unit: Unit = "weekly" if request.calendar.frequency == "weekly" or max(bare, default=0) > 31 else "monthly"
    parts = {at: part for at, heading in headings.items() if (part := part_of_year(heading, unit))}
    read = read_periods(Counter(headings.values()), request, settings.date_order)
    periods = {position: read[heading] for position, heading in headings.items() if heading in read}
    if len(periods) > len(parts):
        return periods, {}
    for position, (unit, number) in parts.items():
        if not label_of(2000, number, unit):
            raise InputError(f"the heading {quote(headings[position])} is not a month or a week; correct it")
    return {}, parts


def _other_columns(table: Table, positions: list[int], roles: Roles, passed: set[int]) -> list[str]:
    """Numbers among the periods under some other heading are a mistyped period or a second header row."""
    read, unread = {*positions, *passed, *roles.keys.values(), *roles.variables.values()}, []
    for position, heading in enumerate(table.header):
        if position in read or position < positions[0] - 1 or not where(table.text(position), looks_numeric).any():
            continue
        summary = is_total(heading) or _QUARTER & set(words_in(heading)) or spell(heading)[0] == "Y"
        misspelt = names_period(heading) or spell(heading)[0] == "5"
        if not summary and (positions[0] < position < positions[-1] or misspelt):
            if not heading:
                raise InputError(f"column {position + 1} has numbers but no heading; keep one column for each period")
            raise InputError(f"the heading {quote(heading)} {NOT_A_PERIOD}")
        unread.append(quote(heading) if heading else f"column {position + 1}")
    return [f"Not read as periods: {some(unread)}."] if unread else []
