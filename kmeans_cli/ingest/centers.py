"""Starting centers that the user brings: a table in the data's units, or Mahout's files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kmeans_cli.engine.dataset import Engine
from kmeans_cli.errors import InputError
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.preparation import Preparation
from kmeans_cli.ingest.sources import find_sources
from kmeans_cli.ingest.vectorize import apply


@dataclass(frozen=True)
class Seeds:
    ids: np.ndarray  # (k,) int64, rising
    centers: np.ndarray  # (k, width) float64, in the space that is clustered
    measure: str | None = None  # Mahout's class name, where the file records one


def read_centers(
    path: Path, preparation: Preparation, options: InputOptions, engine: Engine
) -> Seeds:
    batches = apply(find_sources([str(path)]), preparation, options, engine)
    centers = np.concatenate([batch.block.dense() for batch in batches])
    if centers.shape[1] != preparation.width:
        raise InputError(f"{path} has {centers.shape[1]} columns, not {preparation.width}.")
    return Seeds(np.arange(len(centers)), centers)
