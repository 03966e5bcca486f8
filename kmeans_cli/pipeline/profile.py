"""The profile of a stored result's clusters."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kmeans_cli.blocks import Block
from kmeans_cli.engine.dataset import Dataset, Engine
from kmeans_cli.errors import StoreError
from kmeans_cli.methods.moments import moments_of
from kmeans_cli.pipeline.labelled import Labelled
from kmeans_cli.report.profile import Profile
from kmeans_cli.report.units import Units
from kmeans_cli.store.result import Result


def profile_of(result: Result, units: Units, engine: Engine) -> Profile:
    """k-means stores its members' means. Medoids, noise and weights take a pass over the rows."""
    clusters, summary = result.model.clusters, result.summary
    stored = replace(Profile.of_clusters(clusters, units), sizes=np.array(summary["sizes"], int))
    plain = summary["method"] == "kmeans" and not summary["outliers"]
    try:
        vectors = result.vectors
    except StoreError:
        if plain and not summary["settings"]["reading"].get("row_weight"):
            return stored
        raise
    unscored = len(vectors.unscored() or ())
    if plain and vectors.read(0, 1).weights is None:
        return replace(stored, unscored=unscored)
    k = len(clusters)
    moments = Dataset(vectors, engine).total(partial(_moments, Labelled(result), k)).complete()
    means = moments.means(np.vstack([clusters.centers, np.zeros(units.width)]))
    columns = np.append(clusters.ids, -1), moments.counts, moments.weights, means, moments.radii()
    ids, sizes, weights, means, spreads = (c[: k + bool(moments.counts[k])] for c in columns)
    return Profile(units, ids, sizes, weights, means, spreads, unscored)


def _moments(labelled: Labelled, k: int, block: Block) -> Any:
    return moments_of(block, labelled(block).positions % (k + 1), k + 1)
