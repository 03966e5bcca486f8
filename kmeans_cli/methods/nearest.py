"""Each row's nearest center, or all centers within a limit: exactly, by the fastest way."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kmeans_cli.blocks import Block
from kmeans_cli.kernels import screen as kernels
from kmeans_cli.kernels.codes import INDEX_BITS, OUTSIDE, PANEL
from kmeans_cli.kernels.jit import readonly
from kmeans_cli.methods.coding import CodedRows, can_code, coded
from kmeans_cli.methods.targets import Targets

# A group of centers is worth a bound of its own once scoring it takes about this many steps.
_GROUP_WORDS = 96
_MOST_PAIRS = 2**21


def nearest_labels(block: Block, targets: Targets) -> tuple[np.ndarray, np.ndarray | None]:
    """Positions of the nearest centers, the first on a tie; and their terms, if at hand."""
    if can_code(block, targets):
        rows = coded(block, targets)
        search = block.cache.get("search")
        if search is None or search.rows is not rows or search.targets.count != targets.count:
            search = block.cache["search"] = _Search(rows, targets)
        return search.labels(targets.space(block), targets), None
    labels, terms = np.empty(len(block), np.int32), np.empty(len(block))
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

    In a piece, each center's rows come in rising order.
    """
    if not can_code(block, targets):
        for at, table in targets.tables(block, _MOST_PAIRS):
            rows, centers = np.nonzero(table <= limits[at, None])
            yield rows + at.start, centers, table[rows, centers]
        return
    held = coded(block, targets)
    panels, _ = held.panels(targets.points, np.arange(targets.count))
    steps, length = held.steps_of(limits), max(1, _MOST_PAIRS // targets.count)
    pairs = np.empty((2, min(length, len(block)) * targets.count), np.int32)
    for start in range(0, len(block), length):
        found = kernels.list_near_pairs(
            held.codes, panels, start, steps[start : start + length], *pairs
        )
        rows, centers = pairs[:, :found]
        terms = targets.paired_terms(block, centers, rows)
        near = terms <= limits[rows]
        yield rows[near], centers[near], terms[near]


class _Search:
    """The bounds of one block, carried from one set of centers to the next."""

    def __init__(self, rows: CodedRows, targets: Targets) -> None:
        self.rows, self.targets = rows, targets
        count, words = rows.codes.words.shape
        most_panels = (1 << INDEX_BITS) // PANEL
        group_panels = min(most_panels, -(-_GROUP_WORDS // words))
        if targets.count <= min(2 * group_panels, most_panels) * PANEL:
            group_panels = most_panels
        size = group_panels * PANEL
        self._order = _grouped(rows.directions(targets.points), np.arange(targets.count), size)
        self._group_starts = np.arange(0, targets.count, size)
        groups = len(self._group_starts)
        self._bounds = kernels.Bounds(
            labels=np.zeros(count, np.int32),
            margins=np.full(count, -np.inf, np.float32),
            floors=np.full((groups if groups > 1 else 0, count), -np.inf, np.float32),
            travel=np.zeros(targets.count),
            group_travel=np.zeros(groups),
            group_of=(np.argsort(self._order) // size).astype(np.int32),
            group_panels=group_panels,
        )
        self.nbytes = 8 * count + self._bounds.floors.nbytes

    def labels(self, values: np.ndarray, targets: Targets) -> np.ndarray:
        bounds, codes = self._bounds, self.rows.codes
        panels, tags = self.rows.panels(targets.points, self._order)
        if targets is not self.targets:
            self._travel_to(targets, tags & OUTSIDE > 0)
        length = kernels.CHUNK + 16
        work = kernels.Work(*np.empty((6, length), np.int32), *np.empty((2, length)))
        unsure, reach = np.empty(len(values), np.int32), np.empty(len(values))
        if found := kernels.screen(codes, panels, tags, bounds, work, unsure, reach):
            exact = targets.metric, readonly(values), targets.points, targets.squares
            kernels.decide(*exact, codes, panels, bounds, unsure[:found], reach[:found])
        return bounds.labels.copy()

    def _travel_to(self, targets: Targets, outside: np.ndarray) -> None:
        """A margin shrinks by at most its own center's move plus the longest move of another."""
        terms = targets.paired_terms(Block(self.targets.centers), np.arange(targets.count))
        # No two codes are farther apart than this, and a cap keeps the sums of travel precise.
        moves = np.minimum(self.rows.steps_of(terms), 2.0**16 * self.rows.codes.slack)
        longest = moves.argmax()
        others = np.full(targets.count, moves[longest])
        others[longest] = np.delete(moves, longest).max(initial=0)
        self._bounds.travel[:] += moves + others
        self._bounds.group_travel[:] += np.maximum.reduceat(moves[self._order], self._group_starts)
        if outside.any():  # These centers have no upper bounds, so their rows are looked at again.
            self._bounds.margins[outside[self._bounds.labels]] = -np.inf
        self.targets = targets


def _grouped(points: np.ndarray, members: np.ndarray, size: int) -> np.ndarray:
    """`members` in an order in which each run of `size` lies close together."""
    if len(members) <= size:
        return members
    centered = points[members].astype(np.float32)
    with np.errstate(all="ignore"):  # Extreme values give a poor order, which is still an order.
        centered -= centered.mean(axis=0)
        axis = centered[0]
        for _ in range(3):  # Power iteration towards the direction of most spread.
            axis = np.einsum("i,ij->j", np.einsum("ij,j->i", centered, axis), centered)
            axis /= np.abs(axis).max()
        members = members[np.argsort(np.einsum("ij,j->i", centered, axis))]
    cut = -(-len(members) // size) // 2 * size
    return np.concatenate([_grouped(points, part, size) for part in (members[:cut], members[cut:])])
