"""DBSCAN, in memory that is linear in the rows.

Ester, Kriegel, Sander and Xu 1996, "A Density-Based Algorithm for Discovering Clusters". A border
point joins its nearest core point, where the paper takes whichever reaches it first.
"""

from __future__ import annotations

import math
import threading
from decimal import ROUND_CEILING, Context

import numpy as np

from kmeans_cli import events
from kmeans_cli.blocks import Block
from kmeans_cli.engine.dataset import Engine
from kmeans_cli.errors import InputError
from kmeans_cli.measures import Measure
from kmeans_cli.methods.box_tree import BoxTree, plain_marks
from kmeans_cli.methods.forest import Forest, by_first_appearance
from kmeans_cli.methods.members import Members
from kmeans_cli.methods.point_set import PointSet

_SAMPLE_ROWS = 2000
_ROWS_PER_TASK = 2048
# At the bend itself, chance gaps break thin clusters into pieces.
_ABOVE_THE_BEND = 4 / 3
_ROUNDING = 1 - 1e-12  # Ten weights of 0.1 make 1, in whatever order they are added.


def find_dense_regions(
    rows: Block, measure: Measure, eps: float | None, min_points: int, engine: Engine
) -> Members:
    """Label distinct rows. Without `eps`, choose it: the result's `reach` says which."""
    weights, needed = rows.row_weights, min_points * _ROUNDING
    if weights.sum() < needed:
        raise InputError(
            f"--min-points is {min_points:,}, but the input has only {weights.sum():,g} points.",
            "Lower --min-points.",
        )
    points = PointSet(measure, rows.values)
    search = (_InBoxes if points.suits_boxes else _AllPairs)(points, weights, needed, engine)

    def core_distances() -> np.ndarray:
        sample = np.random.default_rng(0).permutation(len(rows))[:_SAMPLE_ROWS]
        return measure.distances(search.core_terms(sample))

    if eps is None:
        eps = _suggested_eps(core_distances(), min_points)
        events.note(
            f"Chose --eps {eps:g}, from how far each point must reach for {min_points:,} points.",
            eps=eps,
        )
    core, groups = search.groups(float(measure.terms(eps)))
    if not core.any():
        typical = _rounded_up(np.median(core_distances()))
        raise InputError(
            f"No point has {min_points:,} points within --eps {eps:g}, so all would be noise.",
            f"Half of them do within {typical:g}. Raise --eps, or leave it out to have it chosen.",
        )
    return Members(measure, rows.values, by_first_appearance(groups), core, eps)


def _suggested_eps(distances: np.ndarray, min_points: int) -> float:
    """The bend is where the sorted distances lie farthest below the line from first to last."""
    rising = np.sort(distances[distances > 0])
    if not len(rising):
        raise InputError(
            f"With --min-points {min_points:,}, every point is a core point by itself or with its "
            "repeats, so the data suggests no --eps.",
            "Give --eps, or raise --min-points.",
        )
    line = np.linspace(rising[0], rising[-1], len(rising))
    bend = rising[len(rising) - 1 - np.argmax((line - rising)[::-1])]
    return _rounded_up(bend * _ABOVE_THE_BEND)


def _rounded_up(distance: float) -> float:
    """To three digits, so that the stated value repeats the run. Never equal to the distance."""
    return float(Context(3, ROUND_CEILING).create_decimal(float(distance) * (1 + 1e-6)))


class _InBoxes:
    """For few columns."""

    def __init__(self, points: PointSet, weights: np.ndarray, needed: float, engine: Engine):
        self._points, self._needed = points, needed
        self._tree = BoxTree(points.metric, points.values, engine)
        self._weights = weights[self._tree.order]

    def core_terms(self, sample: np.ndarray) -> np.ndarray:
        """The least limit at which each is a core point, to nine digits, by halving its bits."""
        places = np.flatnonzero(np.isin(self._tree.order, sample, kind="table"))
        least = np.zeros(len(places), np.int64)
        for bit in range(62, 21, -1):
            trial = (least + (1 << bit) - 1).view(np.float64)
            enough = self._tree.have_neighbors(self._weights, places, trial, self._needed)
            least[~enough] += 1 << bit
        return least.view(np.float64)

    def groups(self, limit: float) -> tuple[np.ndarray, np.ndarray]:
        """Which points are core points, and each point's group or -1."""
        tree, count = self._tree, self._points.count
        places, limits = np.arange(count, dtype=np.int32), np.broadcast_to(limit, count)
        dense = tree.have_neighbors(self._weights, places, limits, self._needed)
        core, groups = np.empty(count, bool), np.empty(count, np.int32)
        core[tree.order], groups[tree.order] = dense, tree.linked(dense, limit)
        others = tree.order[~dense]
        queries, marks = self._points.values[others], plain_marks(np.zeros(len(others)))
        closest = tree.nearest(tree.marked(plain_marks(core)), queries, marks, limit).points
        groups[others] = np.where(closest >= 0, groups[closest], -1)
        return core, groups


class _AllPairs:
    """For many columns, sparse rows and the angular measures: one pass over all pairs."""

    def __init__(self, points: PointSet, weights: np.ndarray, needed: float, engine: Engine):
        self._points, self._weights, self._needed, self._engine = points, weights, needed, engine

    def core_terms(self, sample: np.ndarray) -> np.ndarray:
        most = min(self._points.count, math.ceil(self._needed / self._weights.min()))

        def of_rows(rows: np.ndarray) -> np.ndarray:
            found = np.empty(len(rows))
            for at, table in self._points.tables(self._points.values[rows]):
                each = np.arange(len(table))
                table[each, rows[at]] = 0
                near = np.argpartition(table, most - 1, axis=1)[:, :most]
                near = np.take_along_axis(near, table[each[:, None], near].argsort(axis=1), axis=1)
                last = (self._weights[near].cumsum(axis=1) >= self._needed).argmax(axis=1)
                found[at] = table[each, near[each, last]]
            return found

        parts = [sample[start : start + 128] for start in range(0, len(sample), 128)]
        return np.concatenate(list(self._engine.each(of_rows, parts)))

    def groups(self, limit: float) -> tuple[np.ndarray, np.ndarray]:
        """A pair is settled when the second of its rows has been weighed, in whatever order."""
        points, weights, count = self._points, self._weights, self._points.count
        forest, lock = Forest(count), threading.Lock()
        core, thin = weights >= self._needed, np.zeros(count, bool)
        closest, least = np.full(count, count), np.full(count, np.inf)

        def attach(borders: np.ndarray, cores: np.ndarray, terms: np.ndarray) -> None:
            before = least[borders]
            np.minimum.at(least, borders, terms)
            closest[borders[least[borders] < before]] = count
            best = terms == least[borders]
            np.minimum.at(closest, borders[best], cores[best])

        def visit(start: int) -> None:
            for rows, others, terms in points.pairs(
                points.values[start : start + _ROWS_PER_TASK], limit
            ):
                # A row counts itself even where rounding puts it beyond a tiny limit.
                around = np.bincount(rows, weights[others] * (rows + start != others))
                enough = (around + weights[start : start + len(around)] >= self._needed)[rows]
                rows = rows + start
                with lock:
                    core[rows], thin[rows] = enough, ~enough
                    to_core = core[others]
                    both = enough & to_core
                    forest.unite(rows[both], others[both])
                    inward, outward = ~enough & to_core, enough & thin[others]
                    attach(rows[inward], others[inward], terms[inward])
                    attach(others[outward], rows[outward], terms[outward])

        starts = range(0, count, _ROWS_PER_TASK)
        for start, _ in zip(starts, self._engine.each(visit, starts), strict=True):
            events.progress(f"Compared {min(start + _ROWS_PER_TASK, count):,} of {count:,} rows")
        groups = np.append(forest.roots(), np.int32(-1))
        return core, np.where(core, groups[:-1], groups[closest])
