"""Numbers and dates that were left as text. As levels, they would lose their order."""

from __future__ import annotations

import re

from gramian._checks.errors import InputError
from gramian._tables.cells import Cells, parse_date

_NEARLY_ALL, _FEWEST_VALUES = 0.9, 10
_NUMBER = re.compile(r"[-+]?(\d[\d,]*\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"[0-3]?\d", r"(19|20)\d\d"
_DATE_FORMS = (
    rf"{_YEAR}[-/](0?[1-9]|1[0-2])([-/]{_DAY})?",
    rf"{_YEAR}\.{_DAY}\.{_DAY}",
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}",
    rf"{_DAY}/({_DAY}/\d\d|{_YEAR})",
    rf"({_DAY}[- ]?)?{_MONTH}[- ]?({_DAY},? )?({_YEAR}|\d\d)",
)
_DATE = re.compile(rf"({'|'.join(_DATE_FORMS)})([ T]\d\d?:.*)?", re.IGNORECASE)


def refuse_unparsed(cells: Cells) -> None:
    """Raise an InputError if nearly all of a column of text is dates, or measurements."""
    texts = [text.strip() for text in cells.labels()]
    if cells.is_categorical or len(set(texts)) < _FEWEST_VALUES:
        return
    if sum(bool(_DATE.fullmatch(text)) for text in texts) >= _NEARLY_ALL * len(texts):
        kind, is_read, converter = "dates", _is_iso_date, "to_datetime"
    elif _are_measurements(texts):
        kind, is_read, converter = "numbers", _is_number, "to_numeric"
    else:
        return
    example = next((text for text in cells.labels() if not is_read(text)), texts[0])
    raise InputError(
        f"Column {cells.name!r} of X looks like {kind}, but holds text such as {example!r}. "
        f"Convert it, as pandas.{converter} does, and mark unknown cells as missing. If its "
        "values are only labels, give it a categorical type."
    )


def _are_measurements(texts: list[str]) -> bool:
    """Tell them from codes, which repeat or have one width, and from serial numbers."""
    numbers = list(filter(_is_number, texts))
    if len(numbers) < _NEARLY_ALL * len(texts) or 2 * len(set(numbers)) <= len(numbers):
        return False
    has_one_width, are_serial = len(set(map(len, numbers))) == 1, len(set(numbers)) == len(texts)
    return not (all(map(str.isdigit, numbers)) and (has_one_width or are_serial))


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def _is_iso_date(text: str) -> bool:
    try:
        parse_date(text)
    except ValueError:
        return False
    return True
