"""The seed generator: from k and the name of a method to starting centers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kmeans_cli.engine.dataset import Dataset
from kmeans_cli.errors import InputError, UsageError
from kmeans_cli.measures import Measure
from kmeans_cli.methods.draws import kmeans_plus_plus, random_rows
from kmeans_cli.methods.kmeans import KMeans
from kmeans_cli.methods.loop import Stopping
from kmeans_cli.store.clusters import Clusters

DEFAULT_INIT = "kmeans++"
_INITS = {"kmeans++": kmeans_plus_plus, "random": random_rows}


@dataclass(frozen=True)
class Seeding:
    k: Any = None
    init: str | None = None


@dataclass(frozen=True)
class Seeds:
    model: KMeans
    summary: dict[str, Any] = field(default_factory=dict)  # what summary.json says of the choice


def choose_seeds(
    data: Dataset, measure: Measure, seeding: Seeding, seed: int, stopping: Stopping
) -> Seeds:
    init = seeding.init or DEFAULT_INIT
    if init not in _INITS:
        raise UsageError(
            f"There is no seeding method '{init}'.", f"Choose from {', '.join(_INITS)}."
        )
    if seeding.k > data.count:
        raise InputError(
            f"{seeding.k} clusters were asked for, but the input has {data.count} rows.",
            "Lower -k.",
        )
    centers = _INITS[init](data, seeding.k, measure, np.random.default_rng(seed % 2**64))
    return Seeds(KMeans(Clusters.at(centers), measure, refill=True, method="seeds"), {"init": init})
