"""Reading one variable's cells, and refusing values that it cannot have."""

import re

import numpy as np
import pandas as pd

from warn.tables.numbers import CODES, Floats, NumberReader, fault
from warn.tables.vocabulary import is_count

COORDINATES = {"latitude": 90, "longitude": 180}
_CODE_MARGIN = 5
_THOUSANDS = re.compile(r"(?i)(x ?|\(|in )1[ ,.]?000\b|['’(]000s?\b|thousands|ribu|\b(miles|milliers|milhares)\b")


def read_variable(name: str, column: "pd.Series", heading: "str | pd.Categorical", reader: NumberReader) -> Floats:
    whole = is_count(name) or name == "population"
    if name == "population" and isinstance(heading, str) and _THOUSANDS.search(heading):
        values = 1000 * reader.read(column, heading, whole=False)
    else:
        values = reader.read(column, heading, whole)
    checks = []
    if name == "population":
        checks.append((values <= 0, "cannot be a population; correct it, or leave the cell empty"))
    elif whole:
        checks.append((values < 0, "is a negative count; correct it, or list it under missing"))
    elif name in COORDINATES:
        checks.append((np.abs(values) > COORDINATES[name], f"is not a {name} in degrees; correct it"))
    elif (coded := np.isin(values, CODES)).any() and (others := np.abs(values[~coded & ~np.isnan(values)])).size:
        far = coded & (np.abs(values) > _CODE_MARGIN * others.max())
        codes = ", ".join(f'"{code:g}"' for code in np.unique(values[far]))
        checks.append((far, f"looks like a code for no measurement; list it with missing = [{codes}]"))
    if name == "disease_cases":
        fix = "is not a whole number of cases; correct it or, if it is a rate, give the variable another name"
        checks.append((np.abs(values - values.round()) > 1e-6, fix))
    for wrong, problem in checks:
        if wrong.any():
            raise fault(column, heading, int(wrong.argmax()), problem)
    return values
