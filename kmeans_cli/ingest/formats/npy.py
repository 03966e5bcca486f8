"""NumPy's .npy files: a matrix with a row for each point, or one column."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from tokenize import TokenError

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from kmeans_cli.errors import InputError
from kmeans_cli.ingest.formats.cells import Kind
from kmeans_cli.ingest.formats.tables import (
    CHUNK_VALUES,
    Chunk,
    Column,
    Piece,
    Request,
    Table,
    column_names,
    native,
    require_width,
    sample_length,
)
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.sources import Source, mapped
from kmeans_cli.store.arrays import from_numpy


class ArrayTable(Table):
    named = False

    def __init__(self, source: Source, array: np.ndarray | _FetchedRows) -> None:
        super().__init__(source, f"NumPy array of {array.dtype.name}")
        self._array = array
        short = array.dtype.kind == "f" and array.dtype.itemsize <= 4
        names = column_names([""] * array.shape[1])
        self.columns = [Column(name, Kind.NUMBER, float32=short) for name in names]
        self.sample_rows = min(len(array), sample_length(len(names))) if names else 0
        self._top, self.most_portions = array[0 : self.sample_rows].copy(), len(array)

    def sample(self, position: int) -> Sequence[str]:
        return _spelled(self._top[:, position]).to_pylist()

    def pieces(self, request: Request) -> Iterator[Piece]:
        length = max(1, CHUNK_VALUES // len(self.columns))
        dtype = np.dtype(np.float32 if self.columns[0].float32 else np.float64)
        rows = self.portion.among(len(self._array))
        for start in rows[::length]:
            piece = self._array[start : min(start + length, rows.stop)]
            yield functools.partial(_convert, piece, dtype, request)

    def close(self) -> None:
        vars(self).pop("_array", None)


@dataclass(frozen=True)
class _FetchedRows:
    """An array in a file that cannot be mapped, read a run of rows at a time."""

    source: Source
    offset: int
    shape: tuple[int, int]
    dtype: np.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, run: slice) -> np.ndarray:
        rows = np.empty((run.stop - run.start, self.shape[1]), self.dtype)
        start = self.offset + run.start * self.shape[1] * self.dtype.itemsize
        if self.source.read_into(rows.reshape(-1).view(np.uint8), start) != rows.nbytes:
            raise InputError(f"{self.source.name} is cut off.", "Save it again with numpy.save.")
        return rows


def open_table(source: Source, options: InputOptions) -> Table:
    with source.open_seekable() as file:
        try:
            first_version = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
            shape, by_columns, dtype = read_header(file)
            offset = file.tell()
            if dtype.names and len(shape) == 1 and shape[0] >= 0 and not dtype.hasobject:
                from kmeans_cli.ingest.formats.records import (
                    RecordsTable,  # Late, as in `_spelled`.
                )

                records = np.frombuffer(mapped(file), dtype, shape[0], offset)
                return RecordsTable(source, records, options)
            if dtype.kind not in "biuf" or len(shape) not in (1, 2):
                message = f"{source.name} holds an array of {dtype.name} with shape {shape}."
                raise InputError(message, "Save a 2-D array of numbers, with a row for each point.")
            if min(shape) < 0:
                raise ValueError("its shape is negative")
            require_width(source.name, math.prod(shape[1:]))
            shape = shape[0], math.prod(shape[1:])
            if isinstance(file, pa.NativeFile) and not by_columns:
                return ArrayTable(source, _FetchedRows(source, offset, shape, dtype))
            values = np.frombuffer(mapped(file), dtype, math.prod(shape), offset)
            return ArrayTable(source, values.reshape(shape, order="F" if by_columns else "C"))
        except InputError:
            raise
        except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
            message = f"{source.name} is cut off, damaged or not a .npy file ({error})."
            raise InputError(message, "Save it again with numpy.save.") from None


def _convert(rows: np.ndarray, dtype: np.dtype, request: Request) -> Chunk:
    whole = request.numbers == tuple(range(rows.shape[1]))
    with np.errstate(all="ignore"):
        numbers = np.array(rows if whole else rows[:, request.numbers], dtype, order="C")
    labels = [_spelled(rows[:, position]) for position in request.labels]
    kept = [from_numpy(native(rows[:, position])) for position in request.kept]
    return Chunk(numbers, labels, kept, len(rows))


def _spelled(column: np.ndarray) -> pa.Array:
    from kmeans_cli.ingest.formats.columnar import as_labels  # Late: it loads pyarrow.compute.

    return as_labels(from_numpy(native(column)))
