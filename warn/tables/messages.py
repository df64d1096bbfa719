"""Error messages that say where a fault in a table is, and how to fix it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from warn.base.text import clipped
from warn.errors import InputError


class AmbiguousError(InputError):
    """A table can be read in more than one way. A pull shows the message, and `warn init` asks the question.

    `choices` gives, for each answer, the keys that the source needs. A key inside a table is written "columns.week".
    """

    def __init__(self, message: str, question: str, choices: Mapping[str, Mapping[str, object]]) -> None:
        super().__init__(message)
        self.question = question
        self.choices = choices


@contextmanager
def in_file(name: str) -> Iterator[None]:
    """Put the name of a file or sheet before the message of any InputError."""
    try:
        yield
    except InputError as error:
        error.args = (located(name, error),)
        raise


def located(name: str, problem: object) -> str:
    return f"{name}{', ' if str(problem).startswith(('row', 'sheet ')) else ': '}{problem}"


def quote(text: object) -> str:
    return repr(clipped(str(text), 80))
