"""Many small k-means clusters that stand in for the rows, where those are too many for a tree."""

from __future__ import annotations

import numpy as np

from kmeans_cli.blocks import Block
from kmeans_cli.engine.dataset import Dataset
from kmeans_cli.measures import Measure
from kmeans_cli.methods.loop import Fit, Stopping, iterate
from kmeans_cli.methods.nearest import nearest_labels
from kmeans_cli.methods.repeats import distinct_in
from kmeans_cli.methods.seeding import Seeding, choose_seeds

# The tree merges these clusters again, so where exactly their borders lie matters little.
_STOPPING = Stopping(max_iter=20, tolerance=1e-2)


def precluster(data: Dataset, measure: Measure, count: int, seed: int) -> tuple[Block, np.ndarray]:
    """At most `count` weighted centers in order of first appearance, and their first rows."""
    if few := distinct_in(data, count):
        return few
    seeds = choose_seeds(data, measure, Seeding(count, "kmeans++"), seed, _STOPPING).model
    targets = iterate(data, Fit(seeds), _STOPPING).model.targets

    def tally(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        labels = nearest_labels(block, targets)[0]
        present, firsts = np.unique(labels, return_index=True)
        return np.bincount(labels, block.weights, count), present, firsts + block.first

    weights, positions = np.zeros(count), np.full(count, data.count)
    for part, present, firsts in data.map(tally):
        weights += part
        positions[present] = np.minimum(positions[present], firsts)
    order = np.argsort(positions)[: np.count_nonzero(weights)]
    return Block(targets.centers[order], weights[order]), positions[order]
