"""The papers' two-way analysis of variance, without replication."""

from dataclasses import dataclass

from scipy.special import fdtrc

from warn.base.arrays import Floats


@dataclass(frozen=True)
class Effect:
    sum_of_squares: float
    degrees: int
    f: float | None = None
    """None for the error term, and when there is no error to compare with."""
    p: float | None = None


def two_way_anova(table: Floats) -> tuple[Effect, Effect, Effect]:
    """The effects of the rows and of the columns, and the error. Needs two or more of each."""
    centred = table - table.mean()
    rows, columns = centred.mean(axis=1, keepdims=True), centred.mean(axis=0, keepdims=True)
    error = Effect(float(((centred - rows - columns) ** 2).sum()), (rows.size - 1) * (columns.size - 1))

    def effect(means: Floats) -> Effect:
        squares, degrees = float((means**2).mean() * table.size), means.size - 1
        if error.sum_of_squares < 1e-20:
            return Effect(squares, degrees)
        f = squares / degrees / (error.sum_of_squares / error.degrees)
        return Effect(squares, degrees, f, float(fdtrc(degrees, error.degrees, f)))

    return effect(rows), effect(columns), error
