"""Reads days, weeks, months and years as people write them.

Each is read into a label (2024-03-05, 2024-W08, 2024-03, 2024) whose form shows its unit.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from warn.core.batch import Request
from warn.core.periods import FIRST_YEAR, LAST_YEAR, Calendar
from warn.errors import InputError
from warn.tables.cells.vocabulary import MONTH, MONTHS, WEEK, YEAR, words_in
from warn.tables.messages import AmbiguousError, quote
from warn.tables.settings import DateOrder

TimeUnit = Literal["daily", "weekly", "monthly", "yearly"]
UNITS: tuple[TimeUnit, ...] = ("daily", "weekly", "monthly", "yearly")
Spelling = tuple[str, list[int]]
"""The shape of a written period, with one letter for each word or number, and the number of each.

Y is a year, n is one or two digits, 5 is five digits, M is a month's name, W is a word for "week", m is a word for
"month", and ? is anything else. So "Week 8 2024" has the shape WnY.
"""

_CLOCK = re.compile(r"[T ,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)? ?(Z|UTC|[+-]\d\d:?(\d\d)?)?", re.IGNORECASE)
_UTC = re.compile(r"\d{4}-\d\d-\d\d[T ](?!00:00)[\d:.]+(Z|\+00:00)")
_WEEKDAYS = "mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday"
_FILLERS = {*f"de del of st nd rd th er ke to a al au s d x epi epidemiologica {_WEEKDAYS}".split(), *YEAR}
_WEEK_WORDS = {*WEEK, "w", "ew", "sunw", "satw", "wedw", "thuw"}
_DATES = {"Ynn": "ymd", "YMn": "ymd", "nMY": "dmy", "MnY": "mdy", "nMn": "dmy", "Mnn": "mdy"}
_EITHER_ORDER = ("nnY", "nnn")
_ORDERS: dict[DateOrder, str] = {"day-first": "dmy", "month-first": "mdy"}
_OTHER_ORDER = {"dmy": "mdy", "mdy": "dmy"}
_EXCEL_EPOCH, _EXCEL_DAYS = date(1899, 12, 30), range(29221, 73051)  # 1980 to 2099


def unit_of(label: str) -> TimeUnit:
    return "weekly" if "W" in label else "daily" if len(label) == 10 else "monthly" if len(label) == 7 else "yearly"


def spell(text: str) -> Spelling:
    shape, numbers = "", []
    # CHAP writes a Sunday week as 2023-S01. DHIS2's 2023S1 is half a year, which cannot be read.
    text = re.sub(r"(?i)^(\d{4}-?)?S ?(?=\d\d$)", r"\1W", _CLOCK.sub(" ", text[:80]).strip().removesuffix(".0"))
    for word in words_in("?" if re.fullmatch(r"(?i)\d{4}-?S\d", text) else text):
        if word.isascii() and word.isdigit():
            parts = [word[:4], word[4:6], word[6:]] if len(word) in (6, 8) else [word]
            for part in filter(None, parts):
                shape += {1: "n", 2: "n", 4: "Y", 5: "5"}.get(len(part), "?")
                numbers.append(int(part))
        elif word not in _FILLERS:
            shape += "M" if word in MONTHS else "W" if word in _WEEK_WORDS else "m" if word in (*MONTH, "m") else "?"
            numbers.append(MONTHS.get(word, 0))
    return shape, numbers


def split_heading(text: str) -> tuple[str, str]:
    """Split a heading such as "Cases Jan 2024" into its other words ("cases") and its period ("jan 2024")."""
    words = words_in(text)
    other = [word for word in words if not word.isdigit() and spell(word)[0] == "?"]
    return " ".join(other), " ".join(word for word in words if word not in other)


def label_of(year: int, number: int, unit: TimeUnit) -> str:
    """The label of a period, or "" if there is no such period. Any year may have a week 53."""
    if unit == "daily" or not FIRST_YEAR <= year <= LAST_YEAR or not 1 <= number <= (53 if unit == "weekly" else 12):
        return ""
    return Calendar(unit).label(year, number)


def part_of_year(text: str, bare: TimeUnit | None = None) -> tuple[TimeUnit, int] | None:
    """A month or week that is written without its year. `bare` is the unit of a number on its own."""
    shape, numbers = spell(text)
    if shape in ("M", "mn") or (shape in ("nM", "Mn") and numbers[0] == numbers[1]):
        return "monthly", numbers[-1]
    if shape in ("Wn", "nW"):
        return "weekly", max(numbers)
    return (bare, numbers[0]) if shape == "n" and bare else None


def names_period(cell: str) -> bool:
    """Whether a cell is a period, and could not be a count."""
    if re.fullmatch(r"[+-]?[\d ]*[.,]?\d*", cell[:80]):
        return False
    shape, _ = spell(cell)
    return bool(part_of_year(cell)) or (len(shape) > 1 and "?" not in shape and shape not in ("nn", "W", "m"))


def read_periods(texts: Mapping[str, int], request: Request, order: DateOrder | None) -> dict[str, str]:
    """The label of each text that can be read, given how often each is used. All labels have the same unit."""
    local = {text: _local_day(text, request.timezone) for text in texts}
    spellings = {text: spell(text) for text in dict.fromkeys(local.values())}
    bare = _unit_of_bare_numbers(list(spellings.values()), request.calendar)
    fields = _ORDERS[order] if order else _decide_order(spellings, request.calendar)
    read = {text: _label(spelling, bare, fields, request.calendar) for text, spelling in spellings.items()}
    labels = {text: read[day] for text, day in local.items() if read[day]}
    if not labels:
        return {}
    units: Counter[TimeUnit] = Counter()
    for text, label in labels.items():
        units[unit_of(label)] += texts[text]
    unit = units.most_common(1)[0][0]
    # A spreadsheet turns some typed months into dates on the first of the month.
    if set(units) == {"daily", "monthly"} and all(
        len(label) == 7 or label.endswith("-01") for label in labels.values()
    ):
        return {text: label[:7] for text, label in labels.items()}
    return {text: label for text, label in labels.items() if unit_of(label) == unit}


def date_order_of(texts: Iterable[str], calendar: Calendar) -> DateOrder | None:
    """The order that these dates show, or None if they do not need one."""
    spellings = {text: spell(text) for text in texts}
    if not any(n[0] != n[1] for found in spellings.values() for s, n in _halves(found) if s in _EITHER_ORDER):
        return None
    return "day-first" if _decide_order(spellings, calendar) == "dmy" else "month-first"


def _local_day(text: str, timezone: str) -> str:
    """Remove the time of day. A UTC time is first moved to the job's time zone, where it may be another day."""
    if _UTC.fullmatch(text):
        try:
            return datetime.fromisoformat(text).astimezone(ZoneInfo(timezone)).date().isoformat()
        except (ValueError, OverflowError):
            return ""
    return _CLOCK.sub(" ", text) if ":" in text else text


def _unit_of_bare_numbers(spellings: list[Spelling], calendar: Calendar) -> TimeUnit:
    """Whether 202403 is a month or a week. One mistyped 13 does not turn months into weeks."""
    pairs = [sorted(numbers) for shape, numbers in spellings if shape in ("Yn", "nY")]
    late = {number for number, _ in pairs if 12 < number <= 53}
    return "weekly" if len(late) > (0 if calendar.frequency == "weekly" else 3) else "monthly"


def _day(numbers: list[int], fields: str) -> date | None:
    year, month, day = (numbers[fields.index(field)] for field in "ymd")
    try:
        return date(full_year(year), month, day) if FIRST_YEAR <= full_year(year) <= LAST_YEAR else None
    except ValueError:
        return None


def full_year(year: int) -> int:
    return year if year > 99 else year + (2000 if year < 70 else 1900)


def _halves(spelling: Spelling) -> list[Spelling]:
    """Split a range of dates into its two ends. A single date gives one item, and a week's number is dropped."""
    shape, numbers = spelling
    if len(shape) == 8 and shape.startswith("Wn"):
        shape, numbers = shape[2:], numbers[2:]
    return [(shape[start : start + 3], numbers[start : start + 3]) for start in range(0, len(shape), 3)]


def _decide_order(spellings: dict[str, Spelling], calendar: Calendar) -> str:
    """Choose the order in which the dates are evenly spaced, or else the order in which more of them exist."""
    either = {text: [n for s, n in _halves(spelling) if s in _EITHER_ORDER] for text, spelling in spellings.items()}
    dates = [numbers for found in either.values() for numbers in found]
    unclear = next((text for text, found in either.items() if any(n[0] != n[1] for n in found)), None)
    if unclear is None:
        return "dmy"
    converted = [numbers for shape, numbers in spellings.values() if shape == "Ynn"]
    if len(converted) > 3 and all(n[2] <= 12 for n in converted) and all(max(n[:2]) > 12 for n in dates):
        raise InputError(
            f"dates after the 12th, like {quote(unclear)}, are text and the others are not, as when a spreadsheet "
            "has swapped days and months; export it again without opening it"
        )
    if "-" in unclear and all(n[2] <= 31 and n[0] > 1 for n in dates) and len({n[0] for n in dates}) < 15:
        raise InputError(f"the year in {quote(unclear)} may come first or last; write years in full, or set date_order")
    days = {fields: [_day(numbers, fields) for numbers in dates] for fields in _ORDERS.values()}
    failures = {fields: found.count(None) for fields, found in days.items()}
    fitting = [fields for fields in days if failures[fields] == min(failures.values())]
    even = [fields for fields in days if _is_even({day for day in days[fields] if day}, calendar)]
    # Dates that only one order can read. A single one is taken for a typing mistake, and is refused by its row.
    only = {
        fields: [n for n in dates if _day(n, fields) and not _day(n, other)] for fields, other in _OTHER_ORDER.items()
    }
    if min(map(len, only.values())) > 1:
        first, second = (next(text for text, found in either.items() if only[fields][0] in found) for fields in only)
        raise InputError(
            f"its dates mix day-first ones, like {quote(first)}, with month-first ones, like {quote(second)}; "
            "write them all in one order, such as 2024-03-05"
        )
    # One mistyped date must not reverse the order of a whole column of months.
    for candidates in (even, fitting):
        if len(candidates) == 1 and failures[candidates[0]] <= min(failures.values()) + 1:
            return candidates[0]
    raise AmbiguousError(
        f'{quote(unclear)} may have the day or the month first; set date_order = "day-first" or "month-first"',
        f"In {quote(unclear)}, which comes first?",
        {"The day": {"date_order": "day-first"}, "The month": {"date_order": "month-first"}},
    )


def _is_even(days: set[date], calendar: Calendar) -> bool:
    """Whether the days are whole weeks apart, or are the first days of months in more than one year."""
    months = {(day.year, day.month) for day in days if day.day == 1}
    if len(months) >= len(days) - 1 and len({year for year, _ in months}) > 1 and len(months) > 3:
        return calendar.frequency != "weekly"
    return len(days) > 3 and len({day.weekday() for day in days}) == 1


def _label(spelling: Spelling, bare: TimeUnit, fields: str, calendar: Calendar) -> str:
    shape, numbers = spelling
    values = dict(zip(shape, numbers, strict=True))
    if shape == "Y" or (shape == "YY" and numbers[0] == numbers[1]):  # The World Bank writes 2012 [YR2012].
        return label_of(values["Y"], 1, "yearly")
    if shape == "WnYY" and numbers[2] == numbers[3]:  # DHIS2 names a Sunday week "W1 2019Sun 2019".
        shape = "WnY"
    if shape in ("Yn", "nY", "Ymn", "mnY", "YWn", "WnY", "WYn", "nWY"):
        return label_of(values["Y"], values["n"], "weekly" if "W" in shape else "monthly" if "m" in shape else bare)
    if shape in ("YM", "MY", "Mn"):
        return label_of(values.get("Y") or full_year(values.get("n", 0)), values["M"], "monthly")
    if shape == "5":
        return (_EXCEL_EPOCH + timedelta(numbers[0])).isoformat() if numbers[0] in _EXCEL_DAYS else ""
    halves = _halves(spelling)
    days = [_day(n, _DATES.get(s, fields)) for s, n in halves if s in _DATES or s in _EITHER_ORDER]
    known = [day for day in days if day]
    return _label_of_range(known[0], known[-1], calendar) if len(known) == len(halves) in (1, 2) else ""


def _label_of_range(first: date, last: date, calendar: Calendar) -> str:
    if first == last:
        return first.isoformat()
    if (last - first).days == 6:
        return Calendar("weekly", calendar.week_start).containing(first + timedelta(3))
    for longer in (Calendar("monthly"), Calendar("yearly")):
        period = longer.containing(first)
        if (longer.first_day(period), longer.last_day(period)) == (first, last):
            return period
    return ""
