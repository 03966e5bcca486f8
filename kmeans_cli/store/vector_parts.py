"""Cutting a stream of record batches into parts, and writing each part as one batch."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import xxhash

from kmeans_cli import blocks
from kmeans_cli.store.arrays import from_numpy, to_numpy

_SPARSE_PART_BYTES = 2**26
_DENSE_PART_BYTES = 2**27  # Only long ids or kept text fill a part to this size.


def cut_into_parts(records: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """Regroup rows so that every dense block lies inside one part and needs no copy."""
    waiting: list[pa.RecordBatch] = []
    count = size = 0
    for record in records:
        sparse = "indices" in record.schema.names
        length = blocks.most_rows(1 if sparse else record.schema.field("vector").type.list_size)
        share = record.nbytes / max(1, len(record))
        while len(record):
            piece, record = record[: length - count], record[length - count :]
            waiting.append(piece)
            count, size = count + len(piece), size + share * len(piece)
            if count == length or size > (_SPARSE_PART_BYTES if sparse else _DENSE_PART_BYTES):
                yield waiting
                waiting, size = [], 0
                count = 0 if sparse else count % length
    if waiting:
        yield waiting


def write_joined(path: Path, pieces: list[pa.RecordBatch]) -> str:
    """Returns the file's checksum, as `manifest.checksum` would.

    Joining dense vectors in memory would cost as much as writing them. So Arrow is given a stand-in
    that is never touched, and when it comes to write that, the pieces are written in its place.
    """
    schema = pieces[0].schema
    if "vector" in schema.names:
        vectors = [to_numpy(piece["vector"]) for piece in pieces]
        stand_in = np.empty(sum(part.size for part in vectors), vectors[0].dtype)
        column = pa.FixedSizeListArray.from_arrays(from_numpy(stand_in), vectors[0].shape[1])
        others = pa.concat_batches([piece.drop_columns(["vector"]) for piece in pieces])
        record = others.add_column(schema.names.index("vector"), "vector", column)
    else:
        vectors, stand_in, record = [], np.empty(0), pa.concat_batches(pieces)
    with path.open("wb") as file:
        sink = _Sink(file, stand_in, vectors)
        with pa.ipc.new_file(sink, record.schema) as writer:
            writer.write_batch(record)
    if sink.waiting:
        raise RuntimeError(f"pyarrow {pa.__version__} did not write the vectors in one piece")
    return sink.hash.hexdigest()


class _Sink(io.RawIOBase):
    def __init__(self, file: IO[bytes], stand_in: np.ndarray, waiting: list[np.ndarray]) -> None:
        self._file, self._place = file, (stand_in.ctypes.data, stand_in.nbytes)
        self.waiting = waiting
        self.hash = xxhash.xxh3_128()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        parts = [data]
        if isinstance(data, pa.Buffer) and (data.address, data.size) == self._place:
            parts, self.waiting = self.waiting, []
        for part in parts:
            self.hash.update(part)
            self._file.write(part)
        return len(data)
