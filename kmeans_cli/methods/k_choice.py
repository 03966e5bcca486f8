"""The choice of k from a range, by the index of Calinski and Harabasz 1974."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from kmeans_cli import events
from kmeans_cli.blocks import Block
from kmeans_cli.engine.dataset import Dataset
from kmeans_cli.errors import InputError
from kmeans_cli.kernels.distances import COSINE
from kmeans_cli.measures import Measure
from kmeans_cli.methods.k_range import KRange
from kmeans_cli.methods.nearest import nearest
from kmeans_cli.methods.random_partition import mean_of
from kmeans_cli.methods.targets import Targets

# The index can dip for a long stretch before the true k, and scoring one more k is cheap.
_AUTO_HIGH = 60
_REPORT_EVERY = 10
_ROUNDING = 1e-14  # of an angular distance


@dataclass(frozen=True)
class Candidate:
    seeds: np.ndarray
    centers: np.ndarray  # where the seeds lead: these are scored


@dataclass(frozen=True)
class _Score:
    k: int
    cost: float
    index: float  # infinite for a perfect fit, and minus that for k=1, which has none

    def stored(self) -> dict[str, Any]:
        index = self.index if math.isfinite(self.index) else None
        return {"k": self.k, "cost": self.cost, "calinski_harabasz": index}


@dataclass
class KChoice:
    """The scores so far, and the best candidate."""

    data: Dataset
    measure: Measure
    span: KRange
    best: Candidate = field(init=False)
    _scores: dict[int, _Score] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.span.auto:
            self.span = replace(self.span, high=_AUTO_HIGH)
        _, self._spread, self._observations = self._totals(mean_of(self.data))

    @property
    def k(self) -> int:
        return max(self._scores.values(), key=self._merit).k

    def scan(self, candidate_for: Callable[[int, int], Candidate]) -> None:
        """Score each k. `candidate_for` is also told up to which k it can expect to be asked."""
        rows = self.data.count
        # With only a row or two in each cluster, the index rises again whatever the data.
        most = min(rows - 1, max(rows // 3, math.ceil(rows**0.5))) if self.span.auto else rows
        for k in self.span.values(lambda: self.k, max(most, self.span.low)):
            room = self.span.high if k <= self.span.high else 2 * (k - 1)
            try:
                score = self.offer(candidate_for(k, max(k, min(room, most))))
            except InputError as error:
                if not self._scores:
                    raise
                events.note(f"The range ends at k={k - 1}: {error.message}")
                return
            if k % _REPORT_EVERY == 0:
                events.progress(f"Scored up to k={k}; the best so far is k={self.k}", k=k)
            if score.index == math.inf:  # Every point is at a center.
                return

    def offer(self, candidate: Candidate) -> _Score:
        """Score a candidate. One for a k that has a score counts only if it is no worse."""
        k = len(candidate.centers)
        cost, spread, _ = self._totals(candidate.centers)
        index = -math.inf if k == 1 else math.inf
        if k > 1 and spread > 0:
            index = (self._spread - spread) / (k - 1) / spread * (self._observations - k)
        score = _Score(k, cost, index)
        if index >= self._scores.get(k, score).index:
            self._scores[k] = score
            if self.k == k:
                self.best = candidate
        return score

    def report(self) -> list[dict[str, Any]]:
        """Print the table, and return what summary.json stores of it."""
        stored, k = [score.stored() for score in self._scores.values()], self.k
        lines = [f"{'k':>5}  {'cost':>15}  {'Calinski-Harabasz':>17}"]
        for score in self._scores.values():
            index = "-" if score.k == 1 else f"{score.index:.7g}"
            mark = "  <- best" if score.k == k else ""
            lines.append(f"{score.k:>5}  {score.cost:>15.9g}  {index:>17}{mark}")
        rule = ", divided by k as there is one column" if self.data.width == 1 else ""
        lines.append(f"Chose k={k}, which has the highest Calinski-Harabasz index{rule}.")
        events.note("\n".join(lines), k=k, k_scores=stored)
        if k == max(self._scores) > 2 and self._scores[k].index < math.inf:
            events.warn(f"k={k} is the highest that was scored, so a higher k may be better.")
        return stored

    def _merit(self, score: _Score) -> float:
        # On a line, even data without clusters has an index that grows in step with k.
        return score.index / score.k if self.data.width == 1 else score.index

    def _totals(self, centers: np.ndarray) -> list[float]:
        return self.data.total(partial(_block_totals, Targets(self.measure, centers))).tolist()


def _block_totals(targets: Targets, block: Block) -> np.ndarray:
    """The cost, the sum of squared distances, and the observations: a light row counts as one."""
    measure, terms = targets.measure, nearest(block, targets)[1]
    costs = measure.costs(terms)
    cost = spread = block.weighted_sum(costs)
    if targets.metric.kind >= COSINE:  # These distances are squares already, of a chord.
        spread = block.weighted_sum(np.where(costs > _ROUNDING, costs, 0))
    elif not measure.euclidean:
        spread = block.weighted_sum(costs**2)
    count = len(block) if block.weights is None else np.maximum(block.weights, 1).sum()
    return np.array([cost, spread, count])
