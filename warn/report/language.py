"""Words, numbers and dates in the reader's language."""

import gettext
import io
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import cache
from importlib.resources import files

from babel import Locale, dates, lists, numbers, units

from warn.base.settings import Language
from warn.base.text import clipped, plain
from warn.core.periods import Calendar, number_of, year_of

LONGEST_NAME = 80


def one_line(text: str, limit: int = LONGEST_NAME) -> str:
    return clipped(plain(text), limit)


def without_title(subject: str, heading: str) -> str:
    """A bulletin's subject, for a place that already shows the job's heading."""
    return subject.removeprefix(f"{one_line(heading)}: ")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


@cache
def _catalogue(language: Language) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    with (files("warn") / "locale" / f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


class Words:
    """Placeholders are written %(name)s. With braces, a template could read the attributes of any object."""

    def __init__(self, language: Language, calendar: Calendar) -> None:
        self.language = language
        self._calendar = calendar
        self._locale = Locale.parse("en_GB" if language == "en" else language)
        self._catalogue = _catalogue(language)
        group, point = numbers.get_group_symbol(self._locale), numbers.get_decimal_symbol(self._locale)
        self._symbols = str.maketrans({",": group, ".": point})
        # Babel is slow, and thousands of districts share a few periods and small numbers.
        self.number, self.percent = cache(self._number), cache(self._percent)
        self.period, self.short_period = cache(self._period), cache(self._short_period)
        self.share, self.periods, self.days = cache(self._share), cache(self._periods), cache(self._days)

    def gettext(self, message: str, **values: object) -> str:
        return self._catalogue.gettext(message) % values

    def ngettext(self, one: str, several: str, count: int, **values: object) -> str:
        """The form that suits a count, which is its %(count)s."""
        return self._catalogue.ngettext(one, several, count) % {"count": self.number(count), **values}

    def _number(self, value: float, decimals: int = 0) -> str:
        """Babel's own formatting would take a second for a nation's numbers, so only its symbols are used."""
        # Adding zero turns -0.0 into 0.0.
        whole, point, fraction = f"{round(value, decimals) + 0.0:,.{decimals}f}".partition(".")
        return (whole + (point + fraction).rstrip(".0")).translate(self._symbols)

    def _percent(self, share: float) -> str:
        return numbers.format_percent(share, locale=self._locale)

    def chance(self, probability: float) -> str:
        """No forecast is certain, so none is shown as 0% or 100%."""
        if probability > 0.99:
            return ">" + self.percent(0.99)
        return "<" + self.percent(0.01) if probability < 0.01 else self.percent(round(probability, 2))

    def compact(self, value: float) -> str:
        """For an axis, which has room for five digits."""
        if abs(value) < 100_000:
            return self.number(value, 4)
        return numbers.format_compact_decimal(value, locale=self._locale, fraction_digits=1)

    def _days(self, count: int) -> str:
        return units.format_unit(count, "duration-day", locale=self._locale)

    def _periods(self, count: int) -> str:
        """Such as "2 months"."""
        return units.format_unit(count, f"duration-{self._calendar.frequency.removesuffix('ly')}", locale=self._locale)

    def _share(self, part: int, whole: int) -> str:
        return self.gettext("%(part)s of %(whole)s", part=self.number(part), whole=self.number(whole))

    def more(self, count: int) -> str:
        return self.gettext("and %(number)s more", number=self.number(count))

    def first_few(self, names: Sequence[str], most: int) -> str:
        """Such as "A, B, C and 4 more"."""
        listed = ", ".join(names[:most])
        return f"{listed} {self.more(len(names) - most)}" if len(names) > most else listed

    def series(self, items: Sequence[str]) -> str:
        return lists.format_list(items, locale=self._locale)

    def day(self, day: date) -> str:
        return dates.format_date(day, "long", locale=self._locale)

    def moment(self, moment: datetime) -> str:
        return f"{self.day(moment.date())}, {moment:%H:%M %Z}".strip()

    def _period(self, period: str) -> str:
        """Always with its year, so that it is still right after New Year."""
        if self._calendar.frequency == "weekly":
            return self.gettext("week %(week)s of %(year)s", week=number_of(period), year=year_of(period))
        if self._calendar.frequency == "monthly":
            return dates.format_skeleton("yMMMM", self._calendar.first_day(period), locale=self._locale)
        return period

    def _short_period(self, period: str) -> str:
        if self._calendar.frequency == "weekly":
            return self.gettext("W%(week)s %(year)s", week=number_of(period), year=year_of(period))
        if self._calendar.frequency == "monthly":
            return dates.format_date(self._calendar.first_day(period), "MMM y", locale=self._locale)
        return period

    def quarter(self, period: str) -> str:
        """The quarter of the year that holds most of a period. Yearly data has only years."""
        if self._calendar.frequency == "yearly":
            return period
        return dates.format_date(self._calendar.first_day(period) + timedelta(3), "QQQ y", locale=self._locale)

    def risk(self, name: str) -> str:
        """A class's name. The office's own names are left as they are."""
        standard = {"low": self.gettext("low"), "medium": self.gettext("medium"), "high": self.gettext("high")}
        return standard.get(name, one_line(name))
