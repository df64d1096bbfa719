"""The keys that say how to read a table, shared by every source that reads one."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from warn.base.settings import Settings
from warn.core.variables import is_count


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def _as_texts(value: Any) -> Any:
    return tuple(map(_as_text, value if isinstance(value, list | tuple) else [value]))


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
Layout = Literal["long", "wide", "districts", "line-list"]
DateOrder = Literal["day-first", "month-first"]
SHEET_NAME = "<sheet>"
"""As columns.location: each sheet is a district."""


class TableSettings(Settings):
    columns: dict[str, Text | tuple[str, ...]] = Field(default_factory=dict)
    where: dict[str, Texts] = Field(default_factory=dict)
    layout: Layout = "long"
    variable: str | None = None
    sheet: Text | None = None
    combine: Literal["sum", "mean", "last"] | None = None
    missing: Texts = ()
    zero: Texts = ()
    absent: Literal["missing", "zero"] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    year: Annotated[int, Field(ge=1900, le=2100)] | None = None
    summed: Texts = ()
    coverage: Annotated[float, Field(ge=0.5, le=1)] = 1

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if both := set(self.missing) & set(self.zero):
            raise ValueError(f"{min(both)!r} is under both missing and zero; keep one")
        if self.variable and self.layout == "long":
            raise ValueError('variable needs a layout such as "wide"; in a long table, name variables under columns')
        for key, names in self.columns.items():
            if isinstance(names, tuple) and not (names and is_count(key)):
                raise ValueError(f"columns.{key} takes one heading; only counts, such as disease_cases, are added up")
        return self

    def headings(self, key: str) -> tuple[str, ...]:
        """The headings that are mapped to a key; several are parts to add up."""
        return tuple(filter(None, _as_texts(self.columns.get(key, ""))))

    @property
    def absent_is_zero(self) -> bool:
        return self.absent == "zero" if self.absent else self.layout == "line-list"

    @property
    def meaning(self) -> str:
        """The keys that choose which values are read, for a source's identity."""
        keys = self.model_dump(include={"columns", "where", "layout", "variable", "sheet", "year", "date_order"})
        return json.dumps(keys, sort_keys=True)
