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


class FeatureModel(Model):
    features: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Variables by name, and "season". Unset: all of them."""


class WindowModel(FeatureModel):
    """Learns period t + h from periods t − k + 1 … t of all districts together, with one fit for each horizon h."""

    window: AnyWindow = 3
    categorical: tuple[str, ...] = ()
    max_rows: RowLimit = 50_000


def with_indicators(estimator: Any, categorical: list[int]) -> Any:
    """The estimator behind one column for each category, since codes have no order."""
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    if not categorical:
        return estimator
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=50)
    return make_pipeline(make_column_transformer((encoder, categorical), remainder="passthrough"), estimator)
