"""Inputs of several blocks, which are still quick to make."""

from pathlib import Path

import numpy as np


def points(rows=20_000, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(9, columns))
    return (means[rng.integers(9, size=rows)] * 2 + rng.normal(size=(rows, columns))).round(5)


def lines(values):
    return [",".join(map(str, row)) for row in values.tolist()]


def write_dense(path="dense.csv", rows=20_000):
    Path(path).write_text("\n".join(lines(points(rows))) + "\n")
    return path


def write_sparse(path="sparse.svm", rows=14_000):
    """Later rows reach further, so that workers see different widths."""
    rng = np.random.default_rng(1)
    indices = rng.integers(1, 9, size=(rows, 5)).cumsum(axis=1) + np.arange(rows)[:, None] // 500
    values = rng.integers(1, 6, size=(rows, 5))
    text = (
        "0 " + " ".join(map("{}:{}".format, *row))
        for row in zip(indices.tolist(), values.tolist(), strict=True)
    )
    Path(path).write_text("\n".join(text) + "\n")
    return path
