"""Cluster directories: one Parquet file with a row for each cluster, by rising id."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from kmeans_cli.store import manifest

KIND = "clusters"
_PART = manifest.part_name(0, "parquet")
_ARRAYS = "_arrays.npz"
_OF_MEASURE = "measure."


@dataclass(frozen=True)
class Clusters:
    ids: np.ndarray  # (k,) int64, rising
    n: np.ndarray  # (k,) members: whole numbers, or for a soft method sums of memberships
    centers: np.ndarray  # (k, width)
    radii: np.ndarray  # (k, width)
    converged: np.ndarray  # (k,) bool
    extra: dict[str, np.ndarray] = field(default_factory=dict)  # a method's own numbers, each (k,)

    @classmethod
    def at(cls, centers: np.ndarray, ids: np.ndarray | None = None) -> Clusters:
        """Seeds: centers without members."""
        ids = np.arange(len(centers)) if ids is None else np.asarray(ids, np.int64)
        order = np.argsort(ids)
        centers = np.ascontiguousarray(centers, np.float64)[order]
        nobody = np.zeros(len(ids), np.int64)
        return cls(ids[order], nobody, centers, np.zeros(centers.shape), nobody > 0)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class StoredModel:
    """All that a method needs to be restored."""

    method: str
    clusters: Clusters
    measure: dict[str, Any]
    parameters: dict[str, Any] = field(default_factory=dict)  # JSON values
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


def write_clusters(
    directory: Path, model: StoredModel, details: dict[str, Any] | None = None
) -> None:
    # Arrow is imported late, so that clustering an array in Python does not wait for it.
    import pyarrow as pa

    from kmeans_cli.store.arrays import from_numpy
    from kmeans_cli.store.parquet import write_table

    directory.mkdir(parents=True, exist_ok=True)
    held = model.clusters
    columns = {"id": held.ids, "n": held.n, "center": held.centers, "radius": held.radii}
    columns |= {"converged": held.converged} | held.extra
    table = pa.Table.from_arrays([from_numpy(c) for c in columns.values()], names=list(columns))
    write_table(directory / _PART, table)
    large = {key: value for key, value in model.measure.items() if isinstance(value, np.ndarray)}
    measure = {key: value for key, value in model.measure.items() if key not in large}
    if arrays := model.arrays | {_OF_MEASURE + key: value for key, value in large.items()}:
        np.savez(directory / _ARRAYS, allow_pickle=False, **arrays)
    described = {"method": model.method, "measure": measure, "parameters": model.parameters}
    manifest.seal(directory, KIND, described | (details or {}), [_PART] + [_ARRAYS] * bool(arrays))


def read_clusters(directory: Path) -> StoredModel:
    from kmeans_cli.store.arrays import to_numpy
    from kmeans_cli.store.parquet import read_table

    stored = manifest.read(directory, KIND)
    table = read_table(stored.verified(_PART))
    columns = {name: to_numpy(table[name]) for name in table.column_names}
    ids, n, centers, radii, converged = map(
        columns.pop, ("id", "n", "center", "radius", "converged")
    )
    arrays = {}
    if _ARRAYS in stored.files:
        with np.load(stored.verified(_ARRAYS)) as archive:
            arrays = dict(archive)
    details = stored.details
    of_measure = [key for key in arrays if key.startswith(_OF_MEASURE)]
    measure = details["measure"] | {
        key.removeprefix(_OF_MEASURE): arrays.pop(key) for key in of_measure
    }
    clusters = Clusters(ids, n, centers, radii, converged, columns)
    return StoredModel(details["method"], clusters, measure, details["parameters"], arrays)
