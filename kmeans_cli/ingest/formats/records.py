"""NumPy's structured arrays, whose fields are named and typed columns."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from kmeans_cli.ingest.formats.columnar import ColumnarTable
from kmeans_cli.ingest.formats.tables import native, sample_length
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.sources import Source
from kmeans_cli.store.arrays import from_numpy, from_strings


class RecordsTable(ColumnarTable):
    def __init__(self, source: Source, records: np.ndarray, options: InputOptions) -> None:
        self._records, self._fields = records, list(records.dtype.names or ())
        super().__init__(source, "NumPy structured array", options)
        self.most_portions = len(records)

    def open(self) -> None:
        """The records are mapped already."""

    def first_rows(self) -> pa.RecordBatch | None:
        top = self._records[: sample_length(len(self._fields))]
        return _batch(top, self._fields) if len(top) else None

    def batches(self, columns: list[int], length: int) -> Iterator[pa.RecordBatch]:
        rows, names = self.portion.among(len(self._records)), [self._fields[at] for at in columns]
        for start in rows[::length]:
            yield _batch(self._records[start : min(start + length, rows.stop)], names)

    def close(self) -> None:
        """There is no open file."""


def _batch(records: np.ndarray, names: list[str]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([_column(records[name]) for name in names], names)


def _column(field: np.ndarray) -> pa.Array:
    if field.dtype.kind in "biuf":
        shape = (len(field), math.prod(field.shape[1:]))[: field.ndim]
        return from_numpy(native(field).reshape(shape))
    cells = field.tolist()
    return from_strings(
        [it.decode(errors="replace") if type(it) is bytes else str(it) for it in cells]
    )
