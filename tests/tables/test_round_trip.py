"""A random panel, saved with a random mix of habits, reads back exactly."""

import csv
import io
import random
from datetime import date

import pytest

from tests.tables.shorthand import cases, workbook
from tests.tables.test_fuzz import TRIES
from warn.core.periods import Calendar

NAMES = [
    "São João",
    "Peñalolén",
    "Île-à-Vache",
    "Bogor, Kota",
    "St. Mary's",
    "0102",
    "12",
    "May Pen",
    "Mars",
    "SE",
    "Ward 3",
]
SPELLINGS = {
    "monthly": ["%Y-%m", "%Y%m", "%b-%y", "%B %Y", "%m/%Y", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"],
    "weekly": ["%G-W%V", "%GW%V", "Week %V %G", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%Y-%m-%d 00:00:00"],
    "yearly": ["%Y", "%Y-%m-%d"],
}


def lay_out(truth, layout, spelled, number, chance):
    places, periods = (list(dict.fromkeys(keys)) for keys in zip(*truth, strict=True))
    if layout == "long":
        rows = [[place, spelled(period), number(value)] for (place, period), value in truth.items()]
        chance.shuffle(rows)
        return [["Location", "Time period", "Disease cases"], *rows]
    if layout == "wide":
        rows = [[place, *(number(truth[place, period]) for period in periods)] for place in places]
        return [[chance.choice(["", "District"]), *map(spelled, periods)], *rows]
    rows = [[spelled(period), *(number(truth[place, period]) for place in places)] for period in periods]
    return [[chance.choice(["", "Period"]), *places], *rows]


def save(rows, separator, chance):
    if chance.random() < 0.1:
        return workbook(Data=rows), {}
    if chance.random() < 0.5:
        rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
    text = io.StringIO()
    quoting, ending = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), chance.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return text.getvalue().encode(encoding), {"encoding": encoding} if encoding == "cp1252" else {}


@pytest.mark.parametrize("layout", ["long", "wide", "districts"])
@pytest.mark.parametrize("frequency", SPELLINGS)
def test_round_trip(layout, frequency):
    chance, calendar = random.Random(layout + frequency), Calendar(frequency)
    for _ in range(TRIES // 4):
        last = calendar.containing(date(2021, chance.randint(1, 12), 9))
        periods = calendar.span(calendar.shift(last, -chance.randint(13, 20)), last)
        scale = chance.choice([3, 40, 3000])
        places = chance.sample(NAMES, chance.randint(2, 6))
        truth = {(place, period): chance.randrange(scale) for place in places for period in periods}
        form, (separator, mark) = chance.choice(SPELLINGS[frequency]), chance.choice([",,", ";.", "\t ", ",_", ";_"])

        def number(value, mark=mark):
            return f"{value:,}".replace(",", mark.strip("_"))

        rows = lay_out(
            truth, layout, lambda period, form=form: calendar.first_day(period).strftime(form), number, chance
        )
        above = chance.choice([[], [["Dengue, 2020-2021"], []], [["Report"], ["Printed:", "12 March 2022"]]])
        below = chance.choice([[], [[], ["Source: Ministry; provisional"]], [["Total", *["7"] * (len(rows[0]) - 1)]]])
        content, keys = save([*above, *rows, *below], separator, chance)
        assert cases(content, frequency, layout=layout, **keys) == truth, [*above, *rows[:3], *below]
