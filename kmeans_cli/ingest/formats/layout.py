"""Where a table stands in a grid of cells, and which of the lines in it are comments."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kmeans_cli.ingest.formats.cells import SPREADSHEET_ERRORS, Kind, kind_of
from kmeans_cli.ingest.formats.tables import Fault


class Row(NamedTuple):
    line: int  # Lines before it.
    end: int  # Lines up to its end.
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    width: int
    start: int  # Lines before the data.
    numeric: frozenset[int]  # The columns that hold mostly numbers.
    names: list[str] | None = None
    header_line: int | None = None
    titles: int = 0  # Lines of text that were skipped, comments aside.
    units_line: int | None = None
    vectors: dict[int, int] = field(default_factory=dict)  # Columns of lists, with their length.
    numbers_as_names: bool = False  # The header was told from a point by a guess.

    @functools.cached_property
    def telling_name(self) -> str | None:
        """A word by which the header is known where it is repeated among the rows."""
        names = self.names if self.names and self.numeric else []
        words = [names[at] for at in self.numeric if names] + names
        return next((word for word in words if kind_of(word) is Kind.TEXT), None)

    def is_comment(self, cells: Sequence[str]) -> bool:
        """A line that starts with # is a comment, unless it reads as a row: #12,0.5,0.7."""
        if not hashed(cells):
            return False
        if len(cells) < self.width:
            return True
        kinds = {kind_of(cells[at]) for at in self.numeric if at and at not in self.vectors}
        wordy = Kind.TEXT in kinds or filled(cells) > self.width
        if 0 in self.numeric:
            return wordy or not re.fullmatch(r"#[A-Za-z]?[-+.]?\d\S*", cells[0].strip())
        return wordy and (Kind.NUMBER not in kinds or cells[0].startswith("# "))


def ragged(line: int, expected: int, cells: Sequence[str]) -> Fault:
    problem = f"expected {expected:,} value{'s' * (expected != 1)}, found {len(cells):,}."
    hint = "Correct that line, or set --delimiter or --skip-rows if the table was misjudged."
    return Fault(line, None, problem, hint)


def hashed(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and cells[0].strip().lower() not in SPREADSHEET_ERRORS


def filled(cells: Sequence[str]) -> int:
    """The length without empty cells at the end."""
    length = len(cells)
    while length and not cells[length - 1].strip():
        length -= 1
    return length
