"""The job says whether its target is a count, whatever the target's name. All the tables are simulated."""

from dataclasses import replace

import pytest

from tests.tables.shorthand import TODAY, values
from warn.core.batch import Request
from warn.core.periods import Calendar
from warn.errors import InputError
from warn.tables.read import read_table
from warn.tables.settings import TableSettings

HEADER = "location,time_period,n\n"
COUNTS = {"A": (30, 41, 25, 60), "B": (12, 7, 33, 21), "C": (5, 90, 14, 8)}
SUMS = tuple(map(sum, zip(*COUNTS.values(), strict=True)))


def rows(counts=COUNTS, end=""):
    return "".join(f"{place},2024-0{at},{n}{end}\n" for place in counts for at, n in enumerate(counts[place], 1))


def days(last=21):
    return "".join(f"{place},2024-01-{day:02d},{day + 10}\n" for place in "AB" for day in range(1, last + 1))


LONG = HEADER + rows()
BY_SEX = "location,time_period,n,sex\n" + rows(end=",male") + rows(end=",female")
WIDE = "location,2024-01,2024-02,2024-03\nA,1.234,5,400*\nB,-3,-,7\nC,8,9,10\n"
WIDE_BY_SEX = "location,sex,2024-01,2024-02\nA,male,30,41\nA,female,12,7\nA,total,42,48\n"
BY_KIND = "location,time_period,n,kind\n" + rows(end=",Cholera").replace("90,Cholera", "90,Colera")
WEEKLY, SUM = {"frequency": "weekly"}, {"combine": "sum"}

SHAPES = {
    "long": (LONG + "D,2024-01,-4\n", {}),
    "wide": (WIDE, {"layout": "wide", "zero": "-", "columns": {}}),
    "wide with a total of groups": (WIDE_BY_SEX, {"layout": "wide", "columns": {}} | SUM),
    "districts": ("date,A,B\n2024-01,1.234,>40\n2024-02,3,4\n", {"layout": "districts", "columns": {}}),
    "line list": ("location,date\nA,2024-01-01\nA,2024-01-3x\nA,2024-01-31\n", {"layout": "line-list", "columns": {}}),
    "line list with counts": ("location,date,n\nA,2024-01-01,2\nA,2024-01-31,3\n", {"layout": "line-list"}),
    "days": (HEADER + days(), WEEKLY),
    "days with a gap": (HEADER + days().replace("A,2024-01-09,19\n", ""), WEEKLY),
    "days with a bad cell": (HEADER + days().replace(",19\n", ",19*\n"), WEEKLY),
    "days that stop inside a week": (HEADER + days(17), WEEKLY),
    "absent is zero": (HEADER + days().replace("A,2024-01-09,19\n", ""), WEEKLY | {"absent": "zero"}),
    "running totals": (HEADER + days(), WEEKLY | {"cumulative": "since-start"}),
    "a total under a place's name": (LONG + rows({"Region": SUMS}), {}),
    "a place with a total's name": (LONG + rows({"Nacional": (1, 2, 3, 4)}), {}),
    "a total with no period": (HEADER + rows({"A": COUNTS["A"]}) + "A,,156\n" + rows({"B": COUNTS["B"]}), {}),
    "dashes": (LONG + "D,2024-01,-\n", {}),
    "thousands": (LONG + "D,2024-01,1.234\n", {}),
    "bad cells": (LONG + "D,2024-01,400*\nD,2024-02,9999\n", {}),
    "rows that conflict": (LONG + "A,2024-01,99\n", {}),
    "a period ahead": (LONG + "A,2025-09,9\n", {}),
    "parts": (BY_SEX + rows({place: [2 * n for n in COUNTS[place]] for place in COUNTS}, ",total"), SUM),
    "parts with a bad cell": (BY_SEX.replace("90,male", "90*,male"), SUM),
    "parts with a lost row": (BY_SEX.replace("2024-02,90,male", "2024-2x,90,male"), SUM),
    "parts that are cut short": (BY_SEX + "D,2024-0", SUM),
    "a typo under where": (BY_KIND, {"where": {"kind": "Cholera"}}),
    "several headings": ("location,time_period,n,m\n" + rows(end=",2").replace("90", "90*"), {"headings": ["n", "m"]}),
}


def read_as(target, count, text, frequency="monthly", headings="n", **keys):
    settings = TableSettings(**{"columns": {target: headings}} | keys)
    request = Request(Calendar(frequency), TODAY, target=target, target_is_count=count)
    return read_table(text.encode(), "export.csv", settings, request)


def outcome(target, count, text, keys):
    """All that a reading gives, without the target's name."""
    batch = read_as(target, count, text, **keys)
    return (batch.table.to_csv() + repr(replace(batch, table=None))).replace(target, "TARGET")


@pytest.mark.parametrize(("text", "keys"), SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("target", ["cholera", "mean_cholera_rate"])
def test_a_stated_count_is_read_as_a_named_one(target, text, keys):
    assert outcome(target, True, text, keys) == outcome("cholera_cases", None, text, keys)


@pytest.mark.parametrize("target", ["cases_smoothed", "disease_cases"])
def test_a_target_that_is_stated_to_be_no_count_may_hold_fractions(target):
    batch = read_as(target, False, HEADER + "A,2024-01,1.234\nA,2024-02,-0.125\n")
    assert (values(batch, target), batch.doubts) == ({("A", "2024-01"): 1.234, ("A", "2024-02"): -0.125}, ())


def test_other_variables_keep_the_kind_of_their_names():
    batch = read_as("cholera", False, "location,time_period,cholera,deaths\nA,2024-01,1.234,1.234\n", columns={})
    assert batch.table[["cholera", "deaths"]].to_numpy().tolist() == [[1.234, 1234]]


@pytest.mark.parametrize(("target", "count"), [("cholera", None), ("cases_smoothed", False)])
def test_a_refused_roll_up_offers_risk_count_unless_the_job_has_answered(target, count):
    with pytest.raises(InputError, match="could be added or averaged") as caught:
        read_as(target, count, HEADER + days(), "weekly")
    assert ("risk.count = true" in str(caught.value)) == (count is None)
    assert values(read_as(target, count, HEADER + days(), "weekly", summed=target), target)["A", "2024-W01"] == 98


@pytest.mark.parametrize(("target", "count"), [("cholera", None), ("cholera_cases", False)])
def test_only_a_count_is_added_up_from_several_headings(target, count):
    with pytest.raises(InputError, match=f"columns.{target} takes one heading"):
        read_as(target, count, "location,time_period,n,m\nA,2024-01,1,2\n", headings=["n", "m"])
