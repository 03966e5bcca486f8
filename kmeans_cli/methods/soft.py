"""What fuzzy k-means and the mixtures share: memberships, and moments that are weighted by them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from kmeans_cli.blocks import Block
from kmeans_cli.engine.dataset import Dataset
from kmeans_cli.kernels import soft_sums as kernels
from kmeans_cli.kernels.jit import readonly
from kmeans_cli.kernels.soft_sums import LANES
from kmeans_cli.measures import Measure
from kmeans_cli.methods.loop import Stopping
from kmeans_cli.methods.model import Assignment
from kmeans_cli.methods.moments import Moments
from kmeans_cli.methods.targets import Targets, as_csr
from kmeans_cli.store.clusters import Clusters

_PIECE_CELLS = 2**17  # Enough to hide the cost of Python's calls, and few enough for the cache.
_LEAST_WEIGHT = 1e-250  # A cluster with less has none: the reciprocal could overflow.


class Piece:
    """A few of a block's rows, filled up to whole vector registers with rows of weight 0."""

    def __init__(self, block: Block, start: int, length: int) -> None:
        self.count = min(length, len(block) - start)
        self.at, self.first = slice(start, start + self.count), block.first + start
        padded = -(-self.count // LANES) * LANES
        filled = np.minimum(np.arange(start, start + padded), len(block) - 1)
        self.rows = block.take(self.at if padded == self.count else filled)
        self.weights = np.zeros(padded)
        self.weights[: self.count] = 1 if block.weights is None else block.weights[self.at]

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def columns(self) -> np.ndarray:
        if "columns" not in self.rows.cache:
            self.rows.cache["columns"] = columns_of(self.rows)
        return self.rows.cache["columns"]


def columns_of(rows: Block) -> np.ndarray:
    columns = np.empty((rows.width, len(rows)))
    kernels.transpose(readonly(rows.dense() if rows.sparse else rows.values), columns)
    return columns


def weighted_squares(columns: np.ndarray, centers: np.ndarray, factors: np.ndarray) -> np.ndarray:
    table = np.empty((len(centers), columns.shape[1]))
    kernels.weighted_squares(columns, readonly(centers), readonly(factors), table)
    return table


@dataclass
class SoftStatistics:
    moments: Moments  # Its counts are sums of memberships.
    score: float  # the fuzzy cost, or the log-likelihood
    scatter: np.ndarray | None = None  # (k, width, width) about the centers before the pass

    def __iadd__(self, other: SoftStatistics) -> SoftStatistics:
        self.moments += other.moments
        self.score += other.score
        if self.scatter is not None and other.scatter is not None:
            self.scatter += other.scatter
        return self


@dataclass(frozen=True, eq=False)
class SoftModel(ABC):
    """Tables of memberships and of pulls are (clusters, rows of a piece)."""

    clusters: Clusters
    measure: Measure
    soft: ClassVar[bool] = True  # An assignment holds a number for each row and cluster.

    @abstractmethod
    def memberships(self, piece: Piece) -> np.ndarray: ...

    @abstractmethod
    def pulls(self, piece: Piece) -> tuple[np.ndarray, np.ndarray, float]:
        """Each row's weight in each center, the sums of the memberships, and the score."""

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.measure, self.clusters.centers)

    def with_converged(self, converged: np.ndarray) -> Self:
        return replace(self, clusters=replace(self.clusters, converged=converged))

    def pieces(self, block: Block) -> Iterator[Piece]:
        cells = len(self.clusters) + (0 if self.stays_sparse(block) else block.width)
        # An odd number of registers, so that a table's lines do not compete for the same cache.
        length = (min(_PIECE_CELLS // cells, 8192) // LANES | 1) * LANES
        return (Piece(block, start, length) for start in range(0, len(block), length))

    def stays_sparse(self, block: Block) -> bool:
        return block.sparse

    def assign(self, block: Block) -> Assignment:
        memberships = np.empty((len(block), len(self.clusters)))
        for piece in self.pieces(block):
            memberships[piece.at] = self.memberships(piece).T[: piece.count]
        labels = memberships.argmax(axis=1)
        distances = self.measure.distances(self.targets.paired_terms(block, labels))
        return Assignment(labels, distances, {"memberships": memberships})

    def summarize(self, block: Block) -> SoftStatistics:
        sums, score = self.new_sums(block), 0.0
        for piece in self.pieces(block):
            pulls, counts, its_score = self.pulls(piece)
            sums.add(piece, pulls, counts)
            score += its_score
        return sums.statistics(score)

    def new_sums(self, block: Block) -> Any:
        return (SparseSums if self.stays_sparse(block) else DenseSums)(self.clusters.centers)

    def moved_to(self, moments: Moments) -> Clusters:
        centers = moments.means(self.clusters.centers)
        return replace(self.clusters, n=moments.counts, centers=centers, radii=moments.radii())


class DenseSums:
    def __init__(self, centers: np.ndarray) -> None:
        self.centers = readonly(centers)
        self._counts, self._weights = np.zeros((2, len(centers)))
        self._gaps, self._squares = np.zeros((2, *centers.shape))

    def add(self, piece: Piece, pulls: np.ndarray, counts: np.ndarray) -> None:
        self._counts += counts
        self._weights += pulls.sum(axis=1)
        kernels.add_gaps(piece.columns, pulls, self.centers, self._gaps, self._squares)

    def statistics(self, score: float) -> SoftStatistics:
        sums = self._gaps + self._weights[:, None] * self.centers
        moments = _moments(self._counts, self._weights, sums, self._gaps, self._squares)
        return SoftStatistics(moments, score)


class SparseSums:
    def __init__(self, centers: np.ndarray) -> None:
        self._centers = np.ascontiguousarray(centers.T)
        self._counts, self._weights = np.zeros((2, len(centers)))
        self._found = np.zeros((centers.shape[1], 3, len(centers)))

    def add(self, piece: Piece, pulls: np.ndarray, counts: np.ndarray) -> None:
        self._counts += counts
        rows, across = as_csr(piece.rows.values), np.ascontiguousarray(pulls.T)
        kernels.add_sparse_gaps(rows, across, readonly(self._centers), self._weights, self._found)

    def statistics(self, score: float) -> SoftStatistics:
        present, sums, squares = self._found.transpose(1, 0, 2)
        squares = squares + (self._weights - present) * self._centers**2
        gaps = sums - self._weights * self._centers
        tables = (np.ascontiguousarray(table.T) for table in (sums, gaps, squares))
        return SoftStatistics(_moments(self._counts, self._weights, *tables), score)


def _moments(
    counts: np.ndarray, weights: np.ndarray, sums: np.ndarray, gaps: np.ndarray, squares: np.ndarray
) -> Moments:
    """From squares about the old centers to squares about the means."""
    empty = weights < _LEAST_WEIGHT
    spreads = np.maximum(squares - gaps * (gaps / np.where(empty, 1, weights)[:, None]), 0)
    weights[empty] = sums[empty] = spreads[empty] = 0
    return Moments(counts, weights, sums, spreads)


def with_tolerance(stopping: Stopping, data: Dataset, tolerance: float) -> Stopping:
    """Soft centers never come to rest, so they need a tolerance where nothing else gives one."""
    unruled = stopping.delta is None and stopping.tolerance_for(data.count) is None
    return replace(stopping, tolerance=tolerance) if unruled else stopping
