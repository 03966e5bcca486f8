"""Helpers that make small inputs and look at output directories from outside."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq


def write_blobs(path, rows=300, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(5, columns))[rng.integers(5, size=rows)] * 2 + rng.normal(
        size=(rows, columns)
    )
    np.savetxt(path, points, fmt="%.5f")
    return np.loadtxt(path, ndmin=2)


def contents(directory, pattern="*"):
    """Every matching file's bytes, apart from a running or killed job's own."""
    directory = Path(directory)
    return {
        name: path.read_bytes()
        for path in directory.rglob(pattern)
        if path.is_file()
        and not (name := str(path.relative_to(directory))).startswith(("_temporary", "_lock"))
    }


def tables(directory):
    """The cluster and point files."""
    return contents(directory, "*.parquet")


def summary(directory):
    return json.loads((Path(directory) / "summary.json").read_text())


def final_clusters(directory):
    (final,) = Path(directory).glob("clusters-*-final")
    return pq.read_table(final).to_pydict()


def points(directory):
    return pq.read_table(Path(directory) / "clusteredPoints").to_pydict()
