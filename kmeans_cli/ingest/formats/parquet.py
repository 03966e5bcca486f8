"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from kmeans_cli.ingest.formats.columnar import ColumnarTable
from kmeans_cli.ingest.formats.tables import sample_length
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.sources import Source


class ParquetTable(ColumnarTable):
    def first_rows(self) -> pa.RecordBatch | None:
        # Without a buffer size, a whole row group is read at once, however large it is.
        ahead = 2**20 if isinstance(self.file, pa.NativeFile) else 2**16  # A request is slow.
        self._parquet = pq.ParquetFile(
            self.file, buffer_size=ahead, pre_buffer=False, page_checksum_verification=True
        )
        self._names = self._parquet.schema_arrow.names
        self.most_portions = self._parquet.num_row_groups
        length = sample_length(len(self._names))
        return next(filter(len, self._parquet.iter_batches(length, use_threads=False)), None)

    def batches(self, columns: list[int], length: int) -> Iterator[pa.RecordBatch]:
        names = [self._names[position] for position in columns]
        by_name = len(set(self._names)) == len(self._names) and "." not in "".join(names)
        groups = list(self.portion.among(self.most_portions))
        chosen = names if by_name and len(names) < len(self._names) else None
        threads = len(names) < 1000  # Each column is a task, which must be worth its cost.
        for batch in self._parquet.iter_batches(length, groups, chosen, use_threads=threads):
            yield batch.select(chosen or columns)


def open_table(source: Source, options: InputOptions) -> ParquetTable:
    return ParquetTable(source, "Parquet", options)
