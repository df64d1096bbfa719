"""Shorthand for reading a small table and looking at the result."""

import io
import math
from datetime import date

import openpyxl
import pytest

from warn.core.batch import Request
from warn.core.periods import Calendar
from warn.errors import InputError
from warn.tables.read import read_table
from warn.tables.settings import TableSettings

TODAY = date(2025, 6, 15)
HEADER = "location,time_period,disease_cases\n"


def read(content, frequency="monthly", name="cases.csv", week_start="monday", timezone="UTC", **keys):
    content = content.encode() if isinstance(content, str) else content
    return read_table(content, name, TableSettings(**keys), Request(Calendar(frequency, week_start), TODAY, timezone))


def values(batch, variable="disease_cases"):
    rows = zip(batch.table["location"], batch.table["time_period"], batch.table[variable], strict=True)
    found = {(place, period): None if math.isnan(value) else value for place, period, value in rows}
    assert len(found) == len(batch.table)
    return found


def cases(content, *args, **keys):
    return values(read(content, *args, **keys))


def refusal(content, *args, **keys):
    with pytest.raises(InputError) as caught:
        read(content, *args, **keys)
    return str(caught.value)


def doubt(content, *args, **keys):
    [found] = read(content, *args, **keys).doubts
    return found.message


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
