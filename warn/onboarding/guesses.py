"""Guessing what each column holds, for `warn init`."""

import re
from collections.abc import Collection

from warn.core.districts import fold
from warn.core.variables import RAIN_WORDS
from warn.tables.cells import vocabulary
from warn.tables.cells.dates import part_of_year
from warn.tables.cells.grid import present
from warn.tables.cells.numbers import BLANKS
from warn.tables.layouts.header import Table, names_period
from warn.tables.layouts.roles import holds_numbers, usual_time_columns
from warn.tables.settings import TableSettings

CASES = "disease_cases"
# Tried in order against each heading; the first variable that fits takes it.
_VARIABLES = {
    "": r"death|meninggal|kematian|obito|muerte|defunc|deces|^cfr|propor|label|density|kepadatan",
    "incidence": r"inciden|insiden|^ir$",
    "population": r"popula|poblac|penduduk|habitant|^pop$",
    "rainfall": RAIN_WORDS + r"|prect|^rr$",
    "mean_temperature": r"^(?!.*(min|max))(.*temp(?!at|o)|suhu|tavg$|tmean$|t2m$)",
    "mean_relative_humidity": r"humid|humed|umidade|kelemba|^rh",
    "latitude": r"^(lat|latitud|latitude|lintang)$",
    "longitude": r"^(lon|lng|long|longitud|longitude|bujur)$",
    CASES: r"cases|kasus|casos|penderita|confirm|positi|notific|suspe|sospech|dengue|dbd|malaria"
    r"|\b(cas|case)\b|^(count|total|jumlah|jml|value)$",
}
_NOT_NEW_CASES = re.compile(
    r"[ck]umul|\b(cum|ytd|to date|est|estim\w*|rate|per|percent|test\w*|examin\w*|attendances?|previous|last)\b"
)
_SEVERE = re.compile(r"sever|grave|hospital|import")
_SEX_OR_AGE = re.compile(
    r"\b(males?|females?|laki|perempuan|hombres|mujeres|masculin\w*|fem[ie]nin\w*|hommes|femmes|under|over)\b"
    r"|[<>≤≥] ?=? ?\d|\d ?\+|\b\d\d? ?- ?\d\d?(?!\d)",
    re.IGNORECASE,
)
_SEXES = ({"m", "f"}, {"l", "p"}, {"h", "f"}, {"h", "m"})
_ONSET = re.compile(r"onset|sintoma|sinpri|symptom|sakit")
_OTHER_DATE = re.compile(r"birth|lahir|nasc|nacim|naiss|^dob$|entered|updated|created")
_TOPIC = re.compile(
    r"^(data|label|variable|measure)$|dataelement|indicator|disease|penyakit|enfermedad|agravo|maladie|event"
)
STRATA = re.compile(
    r"sex|gender|kelamin|^age|umur|idade|edad|faixa|village|desa|kelurahan|facility|puskesmas|categoryoption"
    r"|subcounty|^ward|barangay"
)


def is_numeric(table: Table, position: int) -> bool:
    return holds_numbers(table.cells[position], TableSettings())


def _spaced(text: str) -> str:
    return " ".join(vocabulary.words_in(text))


def mentions(text: str, variable: str) -> bool:
    return any(re.search(_VARIABLES[variable], form) for form in (fold(text), _spaced(text)))


def variable_of(heading: str) -> str | None:
    """Empty for a column that is known and not wanted, such as deaths."""
    return next((name for name in _VARIABLES if mentions(heading, name)), None)


def time_columns(table: Table) -> dict[str, int]:
    """By their names; or else the column that holds periods, which in a line list is best the onset."""
    found = {key: at for key, at in usual_time_columns(table, "weekly").items() if at is not None}
    if found.keys() - {"year"}:
        return {"time_period": found["time_period"]} if "time_period" in found else found
    dated = []
    for position, heading in enumerate(table.folded):
        cells = [cell for cell in table.text(position)[:50] if cell]
        periods = sum(
            (names_period(cell) and not part_of_year(cell)) or (len(cell) == 6 and cell[:2] in ("19", "20"))
            for cell in cells
        )
        if 2 * periods > len(cells) and not _OTHER_DATE.search(heading) and position not in found.values():
            dated.append(position)
        elif words := set(vocabulary.words_in(table.header[position])):
            keys = {"year": vocabulary.YEAR, "month": vocabulary.MONTH, "week": vocabulary.WEEK}
            found = {key: position for key, names in keys.items() if words & set(names) and len(words) < 4} | found
    if dated:
        return {"time_period": max(dated, key=lambda position: bool(_ONSET.search(table.folded[position])))}
    return {key: at for key, at in found.items() if key != "month" or "week" not in found}


def variables(table: Table, amounts: list[int]) -> dict[str, int]:
    """The first column for each variable, unless one has its very name."""
    found = {name: at for name in _VARIABLES for at in amounts if name and table.folded[at] == fold(name)}
    for position in amounts:
        if (name := variable_of(table.header[position])) and position not in found.values():
            found.setdefault(name, position)
    return found


def all_cases(headings: Collection[str]) -> list[str]:
    """Of several counts, the one most like all new cases; or else the sexes or ages that add up to it."""
    living = [heading for heading in headings if variable_of(heading) != ""] or list(headings)
    new = [heading for heading in living if not _NOT_NEW_CASES.search(_spaced(heading))] or living
    totals = [heading for heading in new if vocabulary.is_total(heading) or fold(heading) in (fold(CASES), "t")]
    parts = [heading for heading in new if _SEX_OR_AGE.search(heading)]
    # Under a month, P and M are patients and deaths in Indonesia, and L and P are the sexes.
    if len(new) == 2 and {_spaced(heading).rpartition(" ")[2] for heading in new} in _SEXES:
        return new
    whole = totals or [heading for heading in new if heading not in parts]
    if not whole:
        return _alike(parts)
    return [max(whole, key=lambda heading: (not _SEVERE.search(fold(heading)), variable_of(heading) == CASES))]


def _alike(parts: list[str]) -> list[str]:
    """The parts of the same count as the first: "Suspected <5" goes with "Suspected 5+", not "Confirmed 5+"."""
    rest = [re.sub(r"\d|\by(ea)?r?s?\b|\W", "", _spaced(_SEX_OR_AGE.sub(" ", heading))) for heading in parts]
    return [heading for heading, words in zip(parts, rest, strict=True) if words == rest[0]]


def location_column(table: Table, taken: set[int]) -> int | None:
    free = [position for position in range(len(table.header)) if position not in taken]
    for name in vocabulary.LOCATION:
        named = [at for at in free if name == table.folded[at] or name in vocabulary.words_in(table.header[at])[:3]]
        if named := [at for at in named if name == "location" or set(present(table.text(at))) - set(BLANKS)]:
            return min(named, key=lambda at: is_numeric(table, at) and table.folded[at] != name)
    # Otherwise the text with the most values that recur: not a patient's name, a compass point or a note at the side.
    sizes = {}
    for position in free:
        counts = present(table.text(position))
        recurring = 1 < len(counts) <= len(table.cells) / 2 and counts.get("", 0) < len(table.cells) / 10
        if (
            recurring
            and max(map(len, counts)) > 2
            and not is_numeric(table, position)
            and not names_period(max(counts))
        ):
            sizes[position] = len(counts)
    return max(sizes, key=sizes.__getitem__, default=None)


def name_column(table: Table, location: int, taken: set[int]) -> int | None:
    """The names that go with a column of codes, one to one."""
    named = table.find("location_name", "organisationunitname")
    codes = present(table.text(location))
    if named is not None or not all(re.search(r"\d", code) for code in codes if code):
        return None if named == location else named
    for position in sorted(set(range(len(table.header))) - taken - {location}):
        names = present(table.text(position))
        pairs = len(table.cells[[location, position]].drop_duplicates()) if len(names) == len(codes) > 1 else 0
        if pairs == len(codes) and not any(re.search(r"\d", name) for name in names):
            return position
    return None


def one_resolution(table: Table) -> dict[str, list[str]]:
    """`where`, for a table that mixes months with years, or provinces with the country: the commonest."""
    chosen: dict[str, list[str]] = {}
    for position in (at for at, heading in enumerate(table.folded) if heading in vocabulary.RESOLUTION):
        if len(counts := present(table.text(position))) > 1:
            chosen[table.header[position]] = [max(counts, key=counts.__getitem__)]
            table = table.filtered({table.header[position]: tuple(chosen[table.header[position]])})
    return chosen


def one_topic(table: Table, positions: list[int], listed: bool) -> dict[str, list[str]]:
    """`where`, for a table of several diseases or indicators. A line list keeps every grade of its disease."""
    for position in positions:
        counts = {cell: count for cell, count in present(table.text(position)).items() if cell}
        if _TOPIC.search(table.folded[position]) and len(counts) > 1 and not any(map(names_period, counts)):
            common = sorted(counts, key=lambda cell: -counts[cell])
            if not listed:
                return {table.header[position]: all_cases(common)[:1]}
            grades = [cell for cell in common if cell.lower().split()[0] == common[0].lower().split()[0]]
            return {table.header[position]: grades} if grades != common else {}
    return {}
