"""Each row's nearest center, or all centers within a limit: exactly, by the fastest way.

Codes only rule centers out. Wherever more than one is left, exact distances decide.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator

import numpy as np

from kmeans_cli.blocks import Block
from kmeans_cli.kernels.codes import Codes
from kmeans_cli.kernels.pairs import keep_nearest, reach_own, sift_pairs
from kmeans_cli.methods import sketch, tanimoto
from kmeans_cli.methods.bounds import Bounds
from kmeans_cli.methods.coding import CodedRows, can_code, coded, lay_out, possible_pairs, sample_of
from kmeans_cli.methods.targets import Targets

_PIECE_PAIRS = 2**21
# A pair that sketches leave takes as long as scoring this many centers in a panel.
_PAIR_COST = 6
_DIRECTIONS_LOCK = threading.Lock()


def nearest_labels(block: Block, targets: Targets) -> tuple[np.ndarray, np.ndarray | None]:
    """Positions of the nearest centers, the first on a tie; and their terms, if at hand."""
    if can_code(block, targets):
        held = coded(block, targets)
        search = block.cache.get("search")
        if search is None or search.rows is not held or search.count != targets.count:
            search = block.cache["search"] = _Search(held, targets)
        return search.run(block, targets), None
    labels, terms = np.empty(len(block), np.int32), np.empty(len(block))
    if tanimoto.has_floors(block, targets):
        for start, likely, table in tanimoto.floors(block, targets):
            run = np.arange(start, start + len(table), dtype=np.int32)
            labels[run], terms[run] = likely, targets.paired_terms(block, likely, run)
            rows, centers = tanimoto.may_be_within(table, terms[run])
            _decide(block, targets, [(run[rows], centers)], labels, terms)
        return labels, terms
    for at, table in targets.tables(block):
        labels[at] = table.argmin(axis=1)
        terms[at] = table[np.arange(len(table)), labels[at]]
    return labels, terms


def nearest(block: Block, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    labels, terms = nearest_labels(block, targets)
    return labels, targets.paired_terms(block, labels) if terms is None else terms


def pairs_within(
    block: Block, targets: Targets, limits: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Rows, centers and terms of the pairs whose terms are at most the row's limit, in pieces.

    Each center's rows come in rising order, and a piece covers a fixed run of rows, so sums over
    the pieces are the same whichever way the pairs were found.
    """
    if not can_code(block, targets):
        for at, table in targets.tables(block, _PIECE_PAIRS):
            rows, centers = np.nonzero(table <= limits[at, None])
            yield rows + at.start, centers, table[rows, centers]
        return
    held, length = coded(block, targets), max(1, _PIECE_PAIRS // targets.count)
    panels, reaches = lay_out(held.encode(targets.points)), held.steps_of(limits)
    for start in range(0, len(block), length):
        run = np.arange(start, min(start + length, len(block)), dtype=np.int32)
        found = []
        for rows, centers in possible_pairs(held.codes, panels, run, reaches[start:]):
            terms = targets.paired_terms(block, centers, rows)
            near = terms <= limits[rows]
            found.append((rows[near], centers[near], terms[near]))
        rows, centers, terms = map(np.concatenate, zip(*found, strict=True))
        yield rows, centers, terms


class _Search:
    """One block's search, from pass to pass: by sketches while they work well, else by bounds."""

    def __init__(self, rows: CodedRows, targets: Targets) -> None:
        self.rows, self.count = rows, targets.count
        self._bounds: Bounds | None = None
        self._bounded = targets  # the centers that the bounds speak of
        self._labels: np.ndarray | None = None
        self._sketcher, centers = None, rows.encode(targets.points)
        if sketch.may_sketch(centers):
            with _DIRECTIONS_LOCK:  # The first block finds them for all.
                if targets.directions is None:
                    targets.directions = sketch.main_directions(centers)
            self._sketcher = sketch.Sketcher.suited_to(rows.codes, targets.directions)
        self._sketches = self._sketcher.sketch(rows.codes) if self._sketcher else None

    @property
    def nbytes(self) -> int:
        sketches = self._sketches.words.nbytes if self._sketches else 0
        return (
            8 * len(self.rows.codes.tags) + sketches + (self._bounds.nbytes if self._bounds else 0)
        )

    def run(self, block: Block, targets: Targets) -> np.ndarray:
        centers = self.rows.encode(targets.points)
        labels = self._by_sketches(block, targets, centers)
        self._labels = self._by_bounds(block, targets, centers) if labels is None else labels
        return self._labels

    def _by_bounds(self, block: Block, targets: Targets, centers: Codes) -> np.ndarray:
        if self._bounds is None:
            self._bounds = Bounds(self.rows.codes, centers)
        elif targets is not self._bounded:
            self._bounds.travel(self.rows.steps_of(targets.terms_from(self._bounded)))
        self._bounded = targets
        unsure, pairs = self._bounds.screen(centers)
        least = np.empty(len(block))
        least[unsure] = np.inf
        _decide(block, targets, pairs, self._bounds.labels, least)
        return self._bounds.labels.copy()

    def _by_sketches(self, block: Block, targets: Targets, centers: Codes) -> np.ndarray | None:
        """Score each row against a likely center, and then against those that may be nearer."""
        if not (self._sketcher and self._sketches):
            return None
        short = self._sketcher.sketch(centers)
        if self._labels is None:
            guess = Bounds(self._sketches, short)
            guess.screen(short)
            self._labels = guess.labels
        labels, panels = self._labels.copy(), lay_out(short)
        everyone = np.arange(len(block), dtype=np.int32)
        some = sample_of(everyone).copy()
        reaches = self.rows.steps_of(targets.paired_terms(block, labels[some], some))
        left = sum(len(rows) for rows, _ in possible_pairs(self._sketches, panels, some, reaches))
        share = short.words.shape[1] / centers.words.shape[1]
        if share + _PAIR_COST * left / len(some) / self.count > 0.9:
            return None
        reaches = np.empty(len(block))
        reach_own(self.rows.codes, centers, labels, reaches)
        outside = np.flatnonzero(reaches == np.inf)
        reaches[outside] = self.rows.steps_of(targets.paired_terms(block, labels[outside], outside))
        least = np.empty(len(block))
        for rows, found in possible_pairs(self._sketches, panels, everyone, reaches):
            scores = np.empty_like(rows)
            kept = sift_pairs(self.rows.codes, centers, labels, reaches, rows, found, scores)
            contested = rows[:kept]  # All pairs of a row come in one piece.
            least[contested] = targets.paired_terms(block, labels[contested], contested)
            _decide(block, targets, [(rows[:kept], found[:kept])], labels, least)
        return labels


def _decide(
    block: Block,
    targets: Targets,
    pairs: Iterable[tuple[np.ndarray, np.ndarray]],
    labels: np.ndarray,
    least: np.ndarray,
) -> None:
    for rows, centers in pairs:
        keep_nearest(rows, centers, targets.paired_terms(block, centers, rows), labels, least)
