"""Rows of text cells to chunks: the plain path of delimited text, and of sheets and JSON."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from kmeans_cli.blocks import Matrix
from kmeans_cli.ingest.formats import cells
from kmeans_cli.ingest.formats.cells import Kind, Style
from kmeans_cli.ingest.formats.layout import Layout, Row, ragged
from kmeans_cli.ingest.formats.tables import (
    Chunk,
    Column,
    Fault,
    Request,
    Table,
    column_names,
    require_width,
    sample_length,
)
from kmeans_cli.store.arrays import from_strings

TOTALS = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt|totale|totaal|合计|总计|合計", re.I)


def adopt(table: Table, layout: Layout, rows: Iterable[Row]) -> list[list[str]]:
    """Give the table the layout's columns. Returns the sample, column by column."""
    require_width(table.source.name, layout.width)
    table.named, table.header_line = layout.names is not None, layout.header_line
    table.first_line, table.typed_by_hand = layout.start + 1, True
    table.columns = [Column(name) for name in column_names(layout.names or [""] * layout.width)]
    table.facts["Header"] = f"{table.unit} {layout.header_line}" if table.named else "none"
    if layout.titles:
        above = (layout.header_line or table.first_line) - 1
        skipped = f"{table.unit}s 1 to {above}" if above > 1 else f"{table.unit} 1"
        table.facts["Skipped"] = skipped
        table.notes.append(f"skipped {skipped}, above the table. --skip-rows overrides this.")
    if layout.units_line:
        table.notes.append(f"skipped {table.unit} {layout.units_line}, which holds units.")
    found: list[list[str]] = []
    wanted = sample_length(layout.width)
    for row in rows:
        if len(found) == wanted:
            break
        try:
            if row.line >= layout.start and is_data(row.line, row.cells, layout):
                found.append(row.cells[: layout.width])
        except Fault:
            if not found:
                raise
    table.sample_rows = len(found)
    return [list(column) for column in zip(*found, strict=True)]


def is_data(line: int, row: list[str], layout: Layout) -> bool:
    """False for an empty row, a comment, or the header again, as `cat` leaves it."""
    if not any(row) or layout.is_comment(row):
        return False
    if len(row) != layout.width:
        if not "".join(row).strip(" \t\x1a") or row[0].startswith("```"):
            return False
        if len(row) < layout.width or "".join(row[layout.width :]).strip():
            raise ragged(line, layout.width, row)
    names = layout.names
    if names and row[layout.width - 1].endswith(names[-1]):
        again = [row[0].lstrip("\ufeff"), *row[1 : layout.width]] == names
        return not (again and any(cells.kind_of(names[at]) is Kind.TEXT for at in layout.numeric))
    return True


def to_chunk(
    rows: Sequence[Sequence[str]], lines: Sequence[int], span: int, request: Request, style: Style
) -> Chunk:
    picked = itertools.chain.from_iterable(map(_picker(request.numbers), rows))
    numbers = to_numbers(list(picked), lines, request.numbers, request, style)
    return with_text(numbers, rows, lines, span, request)


def with_text(
    numbers: Matrix,
    rows: Sequence[Sequence[str] | dict[int, str]],
    lines: Sequence[int],
    span: int,
    request: Request,
) -> Chunk:
    labels = [from_strings([row[at].strip(" ") for row in rows]) for at in request.labels]
    kept = [from_strings([row[at] for row in rows]) for at in request.kept]
    return Chunk(numbers, labels, kept, span, np.array(lines, np.int64))


def _picker(positions: Sequence[int]) -> Callable[[Sequence[str]], Sequence[str]]:
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return lambda row: [row[at] for at in positions]


def to_numbers(
    flat: Sequence[str],
    lines: Sequence[int],
    columns: Sequence[int],
    request: Request,
    style: Style,
) -> np.ndarray:
    """`flat` holds, row after row, a cell for each of `columns`."""
    values, word = cells.numbers(flat, style)
    if word is not None and not request.lenient:
        row, place = divmod(word, len(columns))
        raise not_a_number(lines[row], columns[place], flat[word], style)
    return values.reshape(len(lines), len(columns))


def not_a_number(line: int, column: int | None, cell: str, style: Style) -> Fault:
    shown = cells.shown(cell)
    if cells.kind_of(cell) is Kind.NUMBER:
        problem = f"it is not clear whether '.' or ',' is the decimal mark in {shown}."
        if style.settled:
            problem = f"{shown} is not a number with '{style.decimal}' as the decimal mark."
        return Fault(
            line, column, problem, "Say which with --decimal, and use one mark throughout."
        )
    hint = (
        "Correct the cell, or give the column a role with --ignore, --id or --categorical."
        if line > 1 or column is None
        else "Correct the cell, or say where the data starts "
        "with --header and --skip-rows. --ignore, --id or --categorical gives the column a role."
    )
    if TOTALS.fullmatch(cell.strip()):
        hint = "Delete the row of totals."
    return Fault(line, column, f"{shown} is not a number.", hint)
