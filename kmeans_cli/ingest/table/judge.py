"""What a column holds, by its name and its first rows: numbers, ids, dates or text."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence

from kmeans_cli.ingest.formats.cells import Kind, Style, column_kind, kind_of, number
from kmeans_cli.ingest.formats.number_lists import is_fragment
from kmeans_cli.ingest.formats.tables import Table

_OWNERS = (
    "account|card|client|customer|cust|doc|employee|invoice|item|member|movie|order|part|patient"
    "|phone|policy|product|row|sample|serial|store|student|ticket|transaction|user"
)
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|identifier|编号"
    rf"|({_OWNERS})[\W_]?(id|no\.?|nr\.?|num|number|#|key|code))|.*[a-z]I[dD]"
)
_SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|level_\d|\.\.\.1")
_INDEX = re.compile(r"#|index|idx|row[\W_]?names?|序号", re.I)
_COUNTER = re.compile(r"no\.?|nr\.?|row", re.I)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)|(date|dt) .*|day|.*ed at")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_AMOUNT_NAME = re.compile(r".*\b(per|to|by|on|at|since|until|before|after) .*")  # spend_to_date
_LEAST_DATE = 20_000  # Spreadsheets count days from 1900; other numbered dates are larger still.
_LONGEST_ID = 100
_MANY_ROWS = 20  # A measured index in whole numbers would repeat within these.


class Judge:
    """Reads the first rows of each column, once."""

    def __init__(self, table: Table, sample: Callable[[int], Sequence[str]]) -> None:
        self.table = table
        self.sample = functools.cache(sample)
        self.kind = functools.cache(self._kind)

    def _kind(self, position: int) -> Kind:
        kind = self.table.columns[position].kind or column_kind(self.sample(position))
        return Kind.MIXED if kind is Kind.TEXT and self._cut_apart(position) else kind

    def _cut_apart(self, position: int) -> bool:
        """The ends of a list, such as `(1.0` and `3.0)`, are numbers that must not go unused."""
        keyed = position == 0 and not self.table.named
        return all(is_fragment(cell, keyed) for cell in self.sample(position) or [""])

    def identifies(self, position: int) -> int:
        """How plainly the column is an id: 3 is the plainest, and 0 is not at all."""
        column, kind = self.table.columns[position], self.kind(position)
        name = column.name if self.table.named else ""
        if column.vector or kind in (Kind.EMPTY, Kind.DATE):
            return 0
        if column.index:
            return 2 if _SAVED_INDEX.fullmatch(name) else 3
        if _ID_NAME.fullmatch(name):
            return 0 if self._measured(position) else 3
        if kind is Kind.NUMBER:
            return self._numbers_rows(position, name)
        if kind is Kind.OTHER or self._cut_apart(position) or not self.distinct(position):
            return 0
        cells = self.sample(position)
        worded = sum(kind_of(cell) is Kind.TEXT or _padded(cell) for cell in cells)
        short = sum(map(len, cells)) <= _LONGEST_ID * len(cells)
        return int(short and (kind is Kind.TEXT or 2 * worded > len(cells)))

    def _numbers_rows(self, position: int, name: str) -> int:
        """A saved row index, or codes such as 00731."""
        columns = self.table.columns
        unnamed = name and all(columns[at].name == f"column {at + 1}" for at in range(position + 1))
        if (unnamed or _SAVED_INDEX.fullmatch(name)) and not self._measured(position):
            return 2  # It may well repeat, as it does after pandas.concat.
        key = position == 0 and not name and len(columns) == 2 and columns[1].vector
        shuffled = _INDEX.fullmatch(name) and len(self.sample(position)) >= _MANY_ROWS
        if key or shuffled:
            return 2 * (self.distinct(position) and not self._measured(position))
        if _INDEX.fullmatch(name) or _COUNTER.fullmatch(name):
            values = self._values(position)
            return 2 * any(values == list(range(at, at + len(values))) for at in (0, 1))
        if self.table.columns[position].kind is None and (name or position == 0):
            cells = self.sample(position)
            if any(map(_padded, cells)) and len(self.table.columns) > 1:
                lengths = {len(cell.strip()) if cell.strip().isdigit() else 0 for cell in cells}
                return int(len(lengths) == 1 and min(lengths) > 2)
        return 0

    def _values(self, position: int) -> list[float | None]:
        return [number(cell, Style()) for cell in self.sample(position)]

    def _measured(self, position: int) -> bool:
        """Fractions are no ids, whatever the column is called: ID may be an inner diameter."""
        values = self._values(position) if self.kind(position) is Kind.NUMBER else []
        return any(value is not None and value % 1 > 0 for value in values)

    def distinct(self, position: int) -> bool:
        cells = [cell.strip() for cell in self.sample(position)]
        return len(set(cells)) == len(cells) and (all(cells) or len(cells) > 10)

    def dated(self, position: int) -> bool:
        column = self.table.columns[position]
        words = _WORD_BREAK.sub(" ", column.name).lower()
        if column.vector or not _DATE_NAME.fullmatch(words) or _AMOUNT_NAME.fullmatch(words):
            return False
        return all(
            value is not None and not value < _LEAST_DATE for value in self._values(position)
        )


def _padded(cell: str) -> bool:
    return cell[:1] == "0" and cell.rstrip().isdigit() and len(cell.rstrip()) > 1
