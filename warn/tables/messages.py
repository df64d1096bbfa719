"""Error messages that say where a fault in a table is, and how to fix it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from warn.base.text import clipped
from warn.errors import InputError


class TableError(InputError):
    """A problem and where it is. `where` goes from the outside in, as in ("cases.xlsx", "sheet '2024'", "row 7")."""

    def __init__(self, problem: str, *where: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.where = where

    def __str__(self) -> str:
        return f"{', '.join(self.where)}: {self.problem}" if self.where else self.problem


class AmbiguousError(TableError):
    """A table can be read in more than one way. A pull shows the message, and `warn init` asks the question.

    `choices` gives, for each answer, the keys that the source needs. A key inside a table is written "columns.week".
    """

    def __init__(self, problem: str, question: str, choices: Mapping[str, Mapping[str, object]], *where: str) -> None:
        super().__init__(problem, *where)
        self.question = question
        self.choices = choices


@contextmanager
def in_file(name: str) -> Iterator[None]:
    """Put the name of a file or sheet before the message of any InputError."""
    try:
        yield
    except TableError as error:
        error.where = (name, *error.where)
        raise
    except InputError as error:
        raise TableError(str(error), name) from None


def quote(text: object) -> str:
    return repr(clipped(str(text), 80))
