from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warn.core.periods import Calendar
from warn.errors import InputError

calendars = st.builds(Calendar, st.sampled_from(["monthly", "weekly", "yearly"]), st.sampled_from(["monday", "sunday"]))
days = st.dates(date(1950, 1, 1), date(2080, 1, 1))
steps = st.integers(-40, 40)


@given(calendars, days)
def test_periods_tile_the_days(calendar, day):
    period = calendar.containing(day)
    assert calendar.first_day(period) <= day <= calendar.last_day(period)
    assert calendar.first_day(calendar.shift(period, 1)) == calendar.last_day(period) + timedelta(1)
    assert calendar.last_finished(day) == calendar.shift(period, -1)


@given(calendars, days, steps, st.frozensets(st.integers(1950, 2080), max_size=60))
def test_shift_distance_and_order_agree_whichever_years_have_a_week_53(calendar, day, count, long_years):
    calendar = calendar.including(f"{year}-W53" for year in long_years)
    period = calendar.containing(day)
    moved = calendar.shift(period, count)
    assert calendar.shift(moved, -count) == period
    assert calendar.distance(period, moved) == count
    assert (moved > period) == (count > 0)
    assert calendar.last_day(calendar.last_finished(day)) < day


@given(days)
def test_weeks_are_iso_weeks(day):
    assert Calendar("weekly").containing(day) == "{}-W{:02d}".format(*day.isocalendar())


def test_a_week_53_that_iso_lacks_keeps_its_year_and_shows_that_weeks_start_on_sunday():
    calendar = Calendar("weekly").including(["2025-W53"])
    assert calendar.span("2025-W52", "2026-W01") == ["2025-W52", "2025-W53", "2026-W01"]
    assert calendar.last_finished(date(2026, 1, 7)) == "2025-W53"
    assert calendar.last_day("2026-W01") == date(2026, 1, 10)


@pytest.mark.parametrize("text", ["2024-13", "20244-01", "2024", "2024-W08", "1024-01", ""])
def test_a_period_of_another_form_is_refused_with_an_example(text):
    with pytest.raises(InputError, match="2024-03"):
        Calendar("monthly").parse(text)
