"""Arrow IPC files (Feather) and streams."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from kmeans_cli.ingest.formats.columnar import ColumnarTable
from kmeans_cli.ingest.formats.tables import sample_length
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.sources import Source, mapped

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class ArrowTable(ColumnarTable):
    def _all(self) -> Iterator[pa.RecordBatch]:
        self.file.seek(0)
        if self.file.read(6) == b"ARROW1":
            remote = isinstance(self.file, pa.NativeFile)
            reader = pa.ipc.open_file(self.file if remote else pa.py_buffer(mapped(self.file)))
            self.most_portions = reader.num_record_batches
            return map(reader.get_batch, self.portion.among(self.most_portions))
        contents = pa.py_buffer(mapped(self.file))
        if contents[-8:].to_pybytes() != _END_OF_STREAM:  # Arrow would stop without a word.
            raise ValueError("the stream's end mark is missing")
        return iter(pa.ipc.open_stream(contents))

    def first_rows(self) -> pa.RecordBatch | None:
        top: list[pa.RecordBatch] = []
        for batch in filter(len, self._all()):
            batch.validate(full=True)
            top.append(batch.slice(0, wanted := sample_length(batch.num_columns)))
            if sum(map(len, top)) >= wanted:
                break
        return pa.concat_batches(top) if top else None

    def batches(self, columns: list[int], length: int) -> Iterator[pa.RecordBatch]:
        return (batch.select(columns) for batch in self._all())


def open_table(source: Source, options: InputOptions) -> ArrowTable:
    return ArrowTable(source, "Arrow", options)
