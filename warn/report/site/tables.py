"""The site's tables. A nation has hundreds of thousands of cells, and most repeat, so each kind is rendered once.

Every text passes through `escape` here. The functions give HTML as plain strings, which are quicker to join.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from itertools import compress

from markupsafe import Markup

from warn.report.language import capital
from warn.report.view import Badge

TableRow = Sequence[str]
_remembered = lru_cache(maxsize=20_000)


@_remembered
def text_cell(text: str, order: float | str | None = None) -> str:
    """`order` is what the column is sorted by, where that is not the text."""
    return f"<td{_ordered(order)}>{escape(text)}"


@_remembered
def number_cell(text: str, order: float | None = None, remark: str = "") -> str:
    """A missing number is shown as a dash, and is sorted last."""
    return f'<td class="n"{_ordered(order if text else "")}>{escape(text or "–")}{_small(remark)}'


@_remembered
def badge_cell(badge: Badge, order: float | None = None, remark: str = "") -> str:
    return f"<td{_ordered(order)}>{chip(badge)}{_small(remark)}"


@_remembered
def link_cell(text: str, address: str | None, order: str | None = None) -> str:
    return f'<td{_ordered(order)}><a href="{escape(address)}">{escape(text)}</a>' if address else text_cell(text, order)


def name_cell(name: str, address: str, code: str = "") -> str:
    """The heading of a row. A search finds it by its `code` too."""
    return f'<th scope="row" data-code="{escape(code)}"><a href="{escape(address)}" dir="auto">{escape(name)}</a>'


@_remembered
def chip(badge: Badge) -> Markup:
    colours = f"background:{badge.colour};color:{badge.ink}"
    return Markup(f'<b class="chip" style="{colours}">{escape(capital(badge.name))}</b>')


def table(headings: Sequence[str], rows: Iterable[TableRow]) -> Markup:
    """It is empty if there are no rows.

    A column with an empty heading is left out, so `heading * condition` shows a column only if the condition holds.
    """
    body = list(rows)
    if not body:
        return Markup()
    if "" in headings:
        body = [list(compress(row, headings)) for row in body]
    head = _head(tuple(filter(None, headings)), tuple([cell.startswith('<td class="n"') for cell in body[0]]))
    lines = "<tr>".join(map("".join, body))
    return Markup(f'<div class="table"><table><thead><tr>{head}<tbody><tr>{lines}</table></div>')


@_remembered
def _head(headings: tuple[str, ...], are_numbers: tuple[bool, ...]) -> str:
    return "".join(
        f'<th scope="col"{" class=n" * is_number}>{escape(heading)}'
        for heading, is_number in zip(headings, are_numbers, strict=True)
    )


def _ordered(order: float | str | None) -> str:
    return "" if order is None else f' data-order="{escape(str(order))}"'


def _small(remark: str) -> str:
    return remark and f" <small>{escape(remark)}</small>"
