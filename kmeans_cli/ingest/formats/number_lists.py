"""Cells of text that hold a whole vector: `(1.0, 2.0)`, `[1. 2.]` or `0.5,0.25`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from kmeans_cli.ingest.formats.cells import Kind, kind_of

_NUMBER = r"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?+\d++)?+|nan|inf)"
_COMMAS = rf"{_NUMBER}(?:\s*+[,;]\s*+{_NUMBER})++"
_BLANKS = rf"{_NUMBER}(?:\s++{_NUMBER})++"
_BRACKETED = rf"[(\[{{]++\s*+(?:{_COMMAS}|{_BLANKS})\s*+[)\]}}]++,?"
# Between blanks, whole numbers are more often a telephone number, and `7 0.5` is a key and a value.
_BARE = rf"{_COMMAS}|(?=[^.]*+\.)(?!\d++ \S++$){_BLANKS}"
_FRAGMENT = re.compile(rf"[(\[{{<]+{_NUMBER}|{_NUMBER}[)\]}}>;]+,?")
_KEY_AND_VALUE = re.compile(r"\w+(?:: ?| )-?\d+\.\d+")

BRACKETED = re.compile(_BRACKETED, re.I)
LIST = re.compile(f"{_BRACKETED}|{_BARE}", re.I)


def items(cell: str) -> list[str]:
    inner = cell.strip().removesuffix(",").lstrip("([{").rstrip(")]}")
    return inner.replace(";", ",").split(",") if "," in inner or ";" in inner else inner.split()


def vector_size(cells: Sequence[str], alone: bool) -> int:
    """The length of the lists that fill a column, or 0. `alone`: the table has no other column."""
    lists = [cell for cell in map(str.strip, cells) if LIST.fullmatch(cell)]
    if not lists:
        return 0
    # 1,5 is a number, and so is an accountant's (1,500) that stands beside other cells.
    plain = sum(kind_of(it) is Kind.NUMBER and not (alone and it[0] == "(") for it in lists)
    size, count = Counter(len(items(cell)) for cell in lists).most_common(1)[0]
    filled = sum(kind_of(cell) is not Kind.EMPTY for cell in cells)
    return size if 2 * plain <= len(lists) and 3 * count >= 2 * (filled - 1) else 0


def is_fragment(cell: str, keyed: bool = False) -> bool:
    """An end of a list that the separator cut apart: `(1.0`, `3.0]`, or if `keyed`, `a:1.0`."""
    cell = cell.strip()
    return bool(_FRAGMENT.fullmatch(cell) or (keyed and _KEY_AND_VALUE.fullmatch(cell)))
