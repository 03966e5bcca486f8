"""clusteredPoints: a Parquet part for each block, with row, id, cluster and distance."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from kmeans_cli.store import manifest
from kmeans_cli.store.arrays import from_numpy, to_numpy
from kmeans_cli.store.parquet import read_table, write_table
from kmeans_cli.store.vectors import Vectors

KIND = "points"


def write_points(
    path: Path, vectors: Vectors, start: int, clusters: np.ndarray, columns: dict[str, np.ndarray]
) -> str:
    """Write the part for the vectors from `start` on, and return its checksum."""
    stop = start + len(clusters)
    table = _with_ids(vectors.describe(start, stop)).append_column("cluster", from_numpy(clusters))
    for name, values in columns.items():
        table = table.append_column(name, from_numpy(values))
    if (unscored := vectors.unscored()) is not None:
        # Rows without a vector go into the part of the vector before them, with cluster -1.
        low = _row_at(vectors, start) if start else 0
        high = _row_at(vectors, stop) if stop < vectors.count else np.iinfo(np.int64).max
        between = _with_ids(
            unscored[slice(*np.searchsorted(to_numpy(unscored["row"]), [low, high]))]
        )
        between = between.append_column("cluster", from_numpy(np.full(len(between), -1)))
        table = pa.concat_tables([table, between], promote_options="default").sort_by("row")
    write_table(path, table.combine_chunks())
    return manifest.checksum(path)


def _with_ids(described: pa.Table) -> pa.Table:
    ids = (
        described["id"] if "id" in described.column_names else pa.nulls(len(described), pa.string())
    )
    return described.select(["row"]).append_column("id", ids)


def _row_at(vectors: Vectors, position: int) -> int:
    return vectors.describe(position, position + 1)["row"][0].as_py()


def read_points(directory: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """The parts in input order. Rows with a distance match the vectors one to one, in order."""
    stored = manifest.read(directory, KIND)
    return (read_table(stored.verified(name), columns) for name in stored.files)
