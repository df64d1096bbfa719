"""Days and weeks that do not yet fill the job's period are counts so far, which can raise an alert."""

from datetime import UTC, date, datetime, timedelta

import pytest

import warn
from tests.faults.offices import save
from tests.office import Scripted

pytestmark = pytest.mark.usefixtures("blank_charts")

FIRST_DAY = date(2019, 1, 1)


def days_until(last):
    return [FIRST_DAY + timedelta(days) for days in range((last - FIRST_DAY).days + 1)]


def line_list(last, more):
    rows = [f"A,{last}\n"] * more + [f"{place},{day}\n" for day in days_until(last) for place in "AB"]
    return "".join(["location,date\n", *rows])


def table(last, more, step):
    days = days_until(last)[::-step]
    rows = [f"{place},{day},{1 + more * ((place, day) == ('A', last))}\n" for day in days for place in "AB"]
    return "".join(["location,date,disease_cases\n", *rows])


class Desk:
    def __init__(self, folder, **source):
        self.folder, self.inbox = folder, []
        self.job = warn.make_job(
            "desk",
            source=[{"type": "file", "path": str(folder / "exports"), **source}],
            channel=[warn.CallbackChannel(function=lambda message, _: self.inbox.append(message), name="desk")],
            risk={"scheme": "value", "thresholds": [50, 100]},
            model=Scripted(script={}),
        )

    def news(self, text, name="cases.csv"):
        """The file is saved long after its last day, so its date does not show that a period is unfinished."""
        save(self.folder / "exports" / name, text, datetime.now(UTC))
        self.inbox.clear()
        assert not warn.run_cycle(self.job, self.folder / "state").problems
        [self.data] = [message.data for message in self.inbox if message.type == "bulletin.issued"]
        return [
            (news["kind"], news["to"], news["so_far"]) for news in self.data["escalations"] + self.data["corrections"]
        ]


@pytest.mark.parametrize(
    ("export", "source"),
    [
        (line_list, {"layout": "line-list"}),
        (lambda last, more: table(last, more, 1), {}),
        (lambda last, more: table(last, more, 7), {}),
    ],
    ids=["line list", "days", "weeks"],
)
def test_a_rise_in_the_first_days_of_a_month_is_announced_at_once_and_can_be_corrected(tmp_path, export, source):
    desk, last = Desk(tmp_path, **source), date(2019, 6, 10)
    assert desk.news(export(last, 200)) == [("observed", "high", True)]
    assert (desk.data["origin"], desk.data["alert_levels"]) == ("2019-05", {"A": "high"})
    assert desk.news(export(last, 0)) == [("correction", "low", True)]


def test_a_count_so_far_gives_way_to_a_whole_month_from_another_file(tmp_path):
    desk = Desk(tmp_path)
    months = "".join(f"{place},2019-0{month},70\n" for month in range(1, 7) for place in "AB")
    save(tmp_path / "exports/a.csv", f"location,date,disease_cases\n{months}", datetime(2020, 1, 1, tzinfo=UTC))
    desk.news(table(date(2019, 6, 10), 0, 1), "b.csv")
    assert (desk.data["origin"], desk.data["alert_levels"]) == ("2019-06", {"A": "medium", "B": "medium"})
