"""Typed columns, as Parquet and Arrow files hold them."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_cli.errors import InputError
from kmeans_cli.ingest.formats import grid
from kmeans_cli.ingest.formats.cells import Kind, Style
from kmeans_cli.ingest.formats.tables import (
    CHUNK_VALUES,
    Chunk,
    Column,
    Piece,
    Request,
    Table,
    column_names,
    require_width,
    sample_length,
)
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.sources import Source
from kmeans_cli.store.arrays import from_strings, from_utf8, to_numpy

_BATCH_VALUES = 2**24
_CHUNK_BYTES = 2**26
_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


class ColumnarTable(Table):
    """A reader of such a format defines `first_rows` and `batches`."""

    def __init__(self, source: Source, format: str, options: InputOptions) -> None:
        super().__init__(source, format)
        self._style = Style(options.decimal or ".", options.decimal is not None)
        self.open()
        try:
            with self._explained():
                self._examine(self.first_rows())
        except BaseException:
            self.close()
            raise

    def open(self) -> None:
        self.file: IO[bytes] = self.source.open_seekable()

    def first_rows(self) -> pa.RecordBatch | None:
        """Some rows from the start, with all columns."""
        raise NotImplementedError

    def batches(self, columns: list[int], length: int) -> Iterator[pa.RecordBatch]:
        """The given columns, best in batches of `length` rows."""
        raise NotImplementedError

    def _examine(self, top: pa.RecordBatch | None) -> None:
        if top is None:
            return
        require_width(self.source.name, top.num_columns)
        top.validate(full=True)
        self._top = top = top.slice(0, sample_length(top.num_columns))
        self.sample_rows = len(top)
        self.columns = list(map(_column, column_names(top.schema.names), top.schema, top.columns))
        for at in _pandas_index(top.schema):
            self.columns[at] = dataclasses.replace(self.columns[at], index=True)
        require_width(self.source.name, max((it.size for it in self.columns), default=0))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            message = f"{self.source.name} is cut off, damaged or not {self.facts['Format']}"
            raise InputError(f"{message} ({reason}).", "Copy or export the file again.") from None

    def sample(self, position: int) -> Sequence[str]:
        with self._explained():
            return as_labels(self._top.column(position)).to_pylist()

    def pieces(self, request: Request) -> Iterator[Piece]:
        wanted = sorted({*request.numbers, *request.labels, *request.kept}) or [0]
        width = sum(self.columns[position].size for position in wanted)
        # Each column of a batch has a cost of its own, so a wide table is not read by the chunk.
        length = min(2**16, max(1, CHUNK_VALUES // width, min(1024, _BATCH_VALUES // width)))
        types = self._top.schema.types
        convert = Converter(
            {at: (self.columns[at], types[at]) for at in wanted}, request, self._style
        )
        with self._explained():
            for batch in filter(len, self.batches(wanted, length)):
                batch.validate(full=True)
                # Long text shortens a chunk too: Arrow's strings hold 2 GiB at most.
                size = batch.get_total_buffer_size()  # In pyarrow 21, nbytes fails on views.
                fitting = len(batch) * _CHUNK_BYTES // max(1, size)
                step = max(1, min(length, CHUNK_VALUES // width, fitting))
                for start in range(0, len(batch), step):
                    yield functools.partial(convert, batch.slice(start, step))

    def close(self) -> None:
        self.file.close()


def _pandas_index(schema: pa.Schema) -> list[int]:
    """The columns that were a data frame's index."""
    try:
        index = json.loads((schema.metadata or {})[b"pandas"])["index_columns"]
        return [at for at, name in enumerate(schema.names) if name in index]
    except (KeyError, ValueError, TypeError, RecursionError):
        return []


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _plain(array: pa.Array) -> pa.Array:
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if not isinstance(array, pa.DictionaryArray):
        return array
    values = array.dictionary  # Arrow cannot take from polars' string views.
    return (values.cast(pa.large_string()) if _is_text(values.type) else values).take(array.indices)


def _column(name: str, field: pa.Field, top: pa.Array) -> Column:
    extension = getattr(field.type, "extension_name", None)  # Known only where pandas is loaded.
    if extension == "pandas.period" or b"pandas.period" in (field.metadata or {}).values():
        return Column(name, Kind.DATE)  # It is stored as a count.
    top = _plain(top)
    kind = top.type
    if isinstance(kind, _LISTS) and _is_number(kind.value_type):
        size = next(filter(None, pc.list_value_length(top).to_pylist()), 0)
        if not size:
            return Column(name, Kind.OTHER)
        short = kind.value_type in (pa.float32(), pa.float16())
        return Column(name, Kind.NUMBER, size, vector=True, float32=short)
    if _is_number(kind):
        return Column(name, Kind.NUMBER, float32=kind in (pa.float32(), pa.float16()))
    if _is_text(kind) or pa.types.is_null(kind):
        return Column(name)
    return Column(name, Kind.DATE if pa.types.is_temporal(kind) else Kind.OTHER)


class Converter:
    """Makes chunks of batches that hold the given columns, each with its position and type."""

    def __init__(
        self, columns: dict[int, tuple[Column, pa.DataType]], request: Request, style: Style
    ) -> None:
        self._request, self._style = request, style
        self._places = {position: place for place, position in enumerate(columns)}
        self._numbers = [self._places[position] for position in request.numbers]
        self._columns = [columns[position][0] for position in request.numbers]
        self._dtype = np.dtype("f4" if all(it.float32 for it in self._columns) else "f8")
        types = {columns[position][1] for position in request.numbers}
        self._tensor = bool(types) and all(
            pa.types.is_integer(it) or it in (pa.float32(), pa.float64()) for it in types
        )

    def __call__(self, batch: pa.RecordBatch) -> Chunk:
        labels = [as_labels(batch.column(self._places[at])) for at in self._request.labels]
        kept = [_plain(batch.column(self._places[at])) for at in self._request.kept]
        kept = [_as_string(array) if _is_text(array.type) else array for array in kept]
        return Chunk(self._matrix(batch.select(self._numbers)), labels, kept, len(batch))

    def _matrix(self, batch: pa.RecordBatch) -> np.ndarray:
        if self._tensor:
            return np.asarray(batch.to_tensor(null_to_nan=True).to_numpy(), self._dtype)
        parts = list(map(self._part, self._request.numbers, self._columns, batch.columns))
        nothing = np.empty((len(batch), 0), self._dtype)
        return parts[0] if len(parts) == 1 else np.hstack([nothing, *parts])

    def _part(self, position: int, column: Column, array: pa.Array) -> np.ndarray:
        array, request = _plain(array), self._request
        if column.vector:
            return _vectors(array, column.size, self._dtype, position, request.lenient)
        if _is_number(array.type) or pa.types.is_boolean(array.type):
            return _floats(array, self._dtype)[:, None]
        cells = as_labels(array).to_pylist()
        return grid.to_numbers(cells, range(len(cells)), [position], request, self._style)


def _as_string(array: pa.Array) -> pa.Array:
    """Arrow refuses to cast a slice that lies past 2 GiB of its parent's text, but not a copy."""
    return (pa.concat_arrays([array]) if array.offset else array).cast(pa.string())


def _floats(array: pa.Array, dtype: np.dtype) -> np.ndarray:
    if pa.types.is_decimal(array.type):
        array = array.cast(pa.string())  # Arrow's direct cast is not correctly rounded.
    array = array.cast(pa.from_numpy_dtype(dtype), safe=False)
    if not array.null_count:
        return to_numpy(array)
    values = np.full(len(array), np.nan, dtype)
    values[to_numpy(array.is_valid())] = to_numpy(array.drop_null())
    return values


def _vectors(array: pa.Array, size: int, dtype: np.dtype, column: int, lenient: bool) -> np.ndarray:
    lengths = _floats(pc.list_value_length(array), np.dtype(np.float64))
    values = _floats(array.flatten(), dtype)
    if (fitting := lengths == size).all():
        return values.reshape(len(array), size)
    if (wrong := ~fitting & (lengths > 0)).any() and not lenient:
        row = int(wrong.argmax())
        raise grid.wrong_length(row, column, size, int(lengths[row]))
    full = np.full((len(array), size), np.nan, dtype)
    full[fitting] = values[fitting.repeat(np.nan_to_num(lengths).astype(int))].reshape(-1, size)
    return full


def as_labels(array: pa.Array) -> pa.Array:
    return pc.utf8_trim(as_text(array), " ")


def as_text(array: pa.Array) -> pa.Array:
    """Any column as strings, with "" for null and NaN."""
    array = _plain(array)
    try:
        text = _as_string(array)
    except pa.ArrowException:  # Lists, structs, and bytes that are no text.
        return from_strings(list(map(_spelled, array.to_pylist())))
    if text.null_count or pa.types.is_floating(array.type):
        nothing = from_utf8(np.zeros(len(text) + 1, np.int32), b"")
        text = pc.if_else(array.is_null(nan_is_null=True), nothing, text)
    return text


def _spelled(value: object) -> str:
    if isinstance(value, bytes):
        return value.hex()
    return "" if value is None else json.dumps(value, default=str, ensure_ascii=False)
