"""The settings of every t−k model."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from warn.plan import Model

Count = Annotated[int, Field(ge=1, strict=True)]
RowLimit = Annotated[int, Field(ge=100, strict=True)]
Window = int | Literal["horizon"]

SEASON = "season"
LONGEST_WINDOW = 104


def number_or(*words: str, most: int) -> PlainValidator:
    """Gives one message for a wrong value, where a union would give one for each of its members."""

    def check(value: Any) -> Any:
        if value in words or (type(value) is int and 1 <= value <= most):
            return value
        raise ValueError(f"must be a whole number from 1 to {most}, or " + ", ".join(f'"{word}"' for word in words))

    return PlainValidator(check)


AnyWindow = Annotated[Window, number_or("horizon", most=LONGEST_WINDOW)]


class WindowModel(Model):
    """Learns period t + h from periods t − k + 1 … t of all districts together, with one fit for each horizon h."""

    window: AnyWindow = 3
    features: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Variables by name, and "season". Unset: all of them."""
    categorical: tuple[str, ...] = ()
    max_rows: RowLimit = 50_000
