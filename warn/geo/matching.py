"""Which boundary belongs to which district."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from warn.core.district_index import DistrictIndex
from warn.core.districts import District, fold, spelling
from warn.errors import InputError
from warn.geo.boundaries import TOP_LEVEL_ID

Properties = Sequence[Mapping[str, str | int]]

_LEADING_CODE = re.compile(r"^(\d{4,})[ -]+[^\W\d].*")
_ROW_NUMBERS = re.compile(r"fid|gid|ogc_fid|objectid(_\d+)?|cartodb_id", re.IGNORECASE)
_NAME_LIKE = re.compile(r"nam[ae]|nom|^nm_|^adm\d_[a-z]{2}$", re.IGNORECASE)


class Matcher:
    def __init__(self, districts: Sequence[District], aliases: Mapping[str, str]) -> None:
        self.districts = districts
        index = DistrictIndex(aliases=aliases)
        self.aliases = {d.location: set(index.aliases_of(d.location, d.name)) for d in districts}
        self.codes = {d.location: {d.location, _LEADING_CODE.sub(r"\1", d.location)} for d in districts}
        self.spellings = [
            set(map(spelling, (*self.codes[d.location], d.name, *self.aliases[d.location]))) for d in districts
        ]

    def with_short_codes(self, features: Properties) -> Properties:
        """Brazil's boundaries have seven-digit codes, which its health systems write without the check digit."""
        for name, values in _columns(features).items():
            checked = sum(map(_has_check_digit, values)) >= 0.9 * len(features)
            if checked and self.count(str(value)[:6] for value in values) > self.count(values):
                return [{f"{name} (6 digits)": str(feature.get(name, ""))[:6], **feature} for feature in features]
        return features

    def count(self, values: Iterable[str | int]) -> int:
        """How many districts are among these codes or names."""
        known = {spelling(str(value)) for value in set(values)}
        return sum(not known.isdisjoint(spellings) for spellings in self.spellings)

    def id_property(self, features: Properties, stated: str | None = None) -> str:
        """The property that identifies districts: the stated one, or the one that matches best."""
        columns = _columns(features)
        if stated is not None:
            wanted = stated.removeprefix("properties.").casefold()
            named = [name for name in columns if wanted == ("id" if name == TOP_LEVEL_ID else name.casefold())]
            if not named:
                raise InputError(f"has no property {stated!r}; set boundaries.id to one of {_examples(columns)}")
            return max(named, key=lambda name: self.count(columns[name]))
        locations = {district.location for district in self.districts}

        def fit(name: str) -> tuple[float, int]:
            # Row numbers match any data whose codes count from 1, so they are the last resort.
            weight = 0 if _ROW_NUMBERS.fullmatch(name) else 0.4 if _counts_rows(columns[name]) else 1
            return weight * self.count(columns[name]), len(locations.intersection(map(str, columns[name])))

        best = max(columns, key=fit, default=None)
        if best is None or not fit(best)[0]:
            raise InputError(
                f"has no property that matches the data's districts, such as {self.districts[0].location!r}; "
                f"set boundaries.id and add [aliases]. Its properties are {_examples(columns) or 'empty'}"
            )
        return _telling_namesakes_apart(features, best, columns)

    def names(self, groups: Mapping[str, Properties]) -> dict[str, str]:
        """The name of each boundary, from the property that holds names, if there is one."""
        shared = {
            key: {name: value for name, value in group[0].items() if all(f.get(name) == value for f in group[1:])}
            for key, group in groups.items()
        }
        # A province's name or a kind of unit is shared by many boundaries, and names none of them.
        columns = {
            name: values
            for name, values in _columns(list(shared.values())).items()
            if 2 * len(set(values)) > len(groups) and 2 * sum(map(_is_name, values)) > len(values)
        }

        def fit(name: str) -> tuple[int, bool, int]:
            return self.count(columns[name]), bool(_NAME_LIKE.search(name)), len(set(columns[name]))

        best = max(columns, key=fit, default=None)
        if best is None or not any(fit(best)[:2]):
            return {}
        return {key: str(properties[best]) for key, properties in shared.items() if best in properties}

    def match(self, keys: Iterable[str], names: Mapping[str, str]) -> dict[str, str]:
        """The key of each district's boundary: by code, then by name, then by alias."""
        codes = {key: {key} for key in keys}
        labels = {key: {key, names.get(key, key)} for key in codes}
        stages = (
            (self.codes, codes),
            ({d.location: {d.location, d.name} for d in self.districts}, labels),
            (self.aliases, labels),
        )
        matched: dict[str, str] = {}
        for ours, theirs in stages:
            for form in (str, spelling):
                # Taken boundaries still count as rivals: being the last namesake left is no proof.
                waiting = {location: texts for location, texts in ours.items() if location not in matched}
                taken = set(matched.values())
                matched |= {one: key for one, key in _sole_pairs(waiting, theirs, form).items() if key not in taken}
        return matched


def _sole_pairs(
    ours: Mapping[str, set[str]], theirs: Mapping[str, set[str]], form: Callable[[str], Hashable]
) -> dict[str, str]:
    """The pairs in which each side agrees with the other alone."""
    keys: defaultdict[Hashable, set[str]] = defaultdict(set)
    for key, texts in theirs.items():
        for text in texts:
            keys[form(text)].add(key)
    options = {location: {key for text in texts for key in keys[form(text)]} for location, texts in ours.items()}
    claims = Counter(key for found in options.values() for key in found)
    return {location: key for location, found in options.items() for key in found if len(found) == claims[key] == 1}


def likely_matches(districts: Iterable[District], names: Mapping[str, str]) -> dict[str, str | None]:
    """For each district, the name of the most similar of these boundaries; their keys, if several have that name."""
    from rapidfuzz import fuzz, process

    folded = {key: fold(name) for key, name in names.items()}
    likely: dict[str, str | None] = {}
    for district in districts:
        found = process.extract(fold(district.name), folded, scorer=fuzz.ratio, score_cutoff=60)
        best = [key for _, score, key in found if score == found[0][1]]
        likely[district.location] = names[best[0]] if len(best) == 1 else " or ".join(best) or None
    return likely


def _columns(features: Properties) -> dict[str, list[str | int]]:
    columns: defaultdict[str, list[str | int]] = defaultdict(list)
    for feature in features:
        for name, value in feature.items():
            columns[name].append(value)
    return dict(columns)


def _has_check_digit(value: str | int) -> bool:
    """Luhn's test."""
    if not re.fullmatch(r"[0-9]{7}", code := str(value)):
        return False
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(code)) % 10 == 0


def _is_name(value: str | int) -> bool:
    text = str(value)
    return 2 * sum(map(str.isdigit, text)) < len(text)


def _counts_rows(values: Sequence[str | int]) -> bool:
    texts = [str(value) for value in values]
    return any(texts == [str(row + first) for row in range(len(values))] for first in (0, 1))


def _telling_namesakes_apart(features: Properties, name: str, columns: Mapping[str, list[str | int]]) -> str:
    """A code in place of a name that a few districts share, which would merge them as if they were parts of one."""
    uses = Counter(columns[name])
    repeated = [value for value, count in uses.items() if count > 1]
    if not repeated or 2 * len(repeated) > len(uses) or not all(map(_is_name, repeated)):
        return name
    if any(len(set(values)) == len(uses) and not any(map(_is_name, values)) for values in columns.values()):
        return name  # They share a code as well, so they are parts after all.
    codes = [
        other
        for other, values in columns.items()
        if len(set(values)) == len(features) and not _ROW_NUMBERS.fullmatch(other) and not _counts_rows(values)
    ]
    return codes[0] if codes else name


def _examples(columns: Mapping[str, list[str | int]]) -> str:
    return ", ".join(f"{name[:40]} ({str(values[0])[:40]!r})" for name, values in list(columns.items())[:20])
