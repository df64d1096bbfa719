"""Jobs list causes under `checked`, so each must stay as it was released. All the tables are simulated."""

import pytest

from tests.tables.shorthand import HEADER, read

ROWS = "".join(f"{place},2024-0{month},{month + 4}\n" for place in "AB" for month in range(1, 7))
WIDE = {"layout": "wide"}
WHERE = {"where": {"kind": "Dengue"}}


def long(row):
    return HEADER + row + "\n" + ROWS


def with_column(heading, usual, row):
    return f"{HEADER.strip()},{heading}\n" + ROWS.replace("\n", f",{usual}\n") + row + "\n"


def by_year(part):
    return f"{part},2023,2024\n1,5,6\n99,5,6\n2,7,8\n3,9,4\n"


CAUSES = [
    ("has more cells than the header", long("C,2024-01,1,2"), {}),
    ("has fewer cells than the others", with_column("rainfall", 3, "C,2024-01,4"), {}),
    ("has fewer cells than the others", "location,2024-01,2024-02\nA,1,2\nB,3\nC,5,9\n", WIDE),
    ("has values but no district", long(",2024-01,4"), {}),
    ("is not the name of a place", long("#REF!,2024-01,4"), {}),
    ("is not a period like the others", long("C,2024-13,4"), {}),
    ("is not a period like the others", "date,A,B\n2024-01,1,2\n2024-13,3,4\n2024-03,5,6\n", {"layout": "districts"}),
    ("is not a year", "location,year,Jan,Feb\nA,2023,1,2\nA,20x4,3,4\nB,2023,5,9\n", WIDE),
    ("is not a month", by_year("month"), WIDE),
    ("is not a week", by_year("week"), WIDE | {"frequency": "weekly"}),
    ("a period is over a year from now, yet has cases", long("C,2042-01,4"), {}),
    ("a period is over 30 years before the next data", long("C,1924-01,4"), {}),
    (
        "this case has no district or no date",
        "location,date\nA,2024-01-01\nA,\nA,2024-01-31\n",
        {"layout": "line-list"},
    ),
    ("two values", long("A,2024-01,99"), {}),
    ("no value for where", with_column("kind", "Dengue", "C,2024-01,4,#REF!"), WHERE),
    ("typo Denge", with_column("kind", "Dengue", "C,2024-01,4,Denge"), WHERE),
    ("disease_cases not a number", long("C,2024-01,many"), {}),
    ("disease_cases negative", long("C,2024-01,-4"), {}),
    ("disease_cases fraction", long("C,2024-01,4.5"), {}),
    ("population impossible", with_column("population", 900, "C,2024-01,4,0"), {}),
    ("latitude impossible", with_column("latitude", 9, "C,2024-01,4,95"), {}),
    ("rainfall code", with_column("rainfall", 3, "C,2024-01,4,9999"), {}),
    ("dated ahead", long("C,2025-09,4"), {}),
    ("cut short", HEADER + ROWS + "C,2024-0", {}),
]


@pytest.mark.parametrize(("cause", "text", "keys"), CAUSES, ids=[cause for cause, *_ in CAUSES])
def test_a_cause_keeps_its_released_words(cause, text, keys):
    assert [doubt.cause for doubt in read(text, **keys).doubts] == [cause]
