"""Nearest centers from codes, skipping what earlier passes have settled, with exact labels.

Each row keeps the margin by which its center won. While the centers have travelled less than that,
the row is skipped (Hamerly 2010). With many wide centers, it also keeps a lower bound for each
group of centers and skips whole groups (Ding et al. 2015, "Yinyang K-Means"). Bounds are stored
with the travel so far added, so that a skipped row needs no update.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from kmeans_cli.kernels.codes import (
    FARTHEST,
    INDEX_BITS,
    OUTSIDE,
    PANEL,
    Codes,
    Panels,
    at_least,
    at_most,
    highest_score,
    score_panel,
)
from kmeans_cli.kernels.distances import Metric, compare, square_of
from kmeans_cli.kernels.jit import helper, kernel
from kmeans_cli.kernels.simd import (
    fetch,
    lane_min,
    lanes_at_most,
    load,
    prefetch,
    splat,
    store,
    where_equal,
)

CHUNK = 1024  # rows in work at a time
_INDEX_MASK = (1 << INDEX_BITS) - 1
_ROUND_DOWN = 1 - 2e-7  # so that a bound stored as float32 is still a bound
_LANE_NUMBERS = np.arange(PANEL, dtype=np.int32)


class Bounds(NamedTuple):
    labels: ndarray  # (rows,) int32
    margins: ndarray  # (rows,) float32
    floors: ndarray  # (groups, rows) float32: the least distance to each group; empty for one group
    travel: ndarray  # (centers,) how much of a member's margin the moves so far may have used up
    group_travel: ndarray  # (groups,)
    group_of: ndarray  # (centers,) int32
    group_panels: int


class Work(NamedTuple):
    """Scratch space for a chunk. Each array has CHUNK + 16 entries."""

    rows: ndarray  # int32, as are the next five
    listed: ndarray  # positions in `rows` to score against the group at hand
    home: ndarray  # the group of the row's last center
    best: ndarray
    second: ndarray
    best_group: ndarray
    reach: ndarray  # float64: an upper bound on the distance to the best center so far
    unseen: ndarray  # float64: a lower bound on the distance to the groups that were skipped


@helper
def _keep_two(best: Any, second: Any, scores: Any, numbers: Any) -> Any:
    packed = scores & ~_INDEX_MASK | numbers
    return min(best, packed), min(second, max(best, packed))


@helper
def _record(
    codes: Codes, bounds: Bounds, work: Work, i: int, group: int, best: Any, second: Any
) -> None:
    lowest = lane_min(best)
    runner_up = lane_min(where_equal(best, lowest, second))
    if len(bounds.floors):
        row = fetch(work.rows, i)
        floor = at_least(codes, fetch(codes.tags, row), lowest) + fetch(bounds.group_travel, group)
        store(bounds.floors, group * len(bounds.labels) + row, floor * _ROUND_DOWN)
        held = fetch(work.best, i)
        runner_up = min(min(runner_up, fetch(work.second, i)), max(held, lowest))
        group = group if lowest < held else fetch(work.best_group, i)
        lowest = min(held, lowest)
    store(work.best, i, lowest)
    store(work.second, i, runner_up)
    store(work.best_group, i, group)


@helper
def _score_group(
    codes: Codes, panels: Panels, bounds: Bounds, work: Work, group: int, count: int
) -> None:
    first = group * bounds.group_panels
    stop = min(first + bounds.group_panels, len(panels.words))
    for spare in range(count, count + 16):  # The last tile is filled up with a row of no account.
        store(work.listed, spare, CHUNK)
    for at in range(0, count, 4):
        i, j = fetch(work.listed, at), fetch(work.listed, at + 1)
        k, m = fetch(work.listed, at + 2), fetch(work.listed, at + 3)
        rows = fetch(work.rows, i), fetch(work.rows, j), fetch(work.rows, k), fetch(work.rows, m)
        for ahead in range(at + 12, at + 16):
            prefetch(
                codes.words, fetch(work.rows, fetch(work.listed, ahead)) * codes.words.shape[1]
            )
        a = a2 = b = b2 = c = c2 = d = d2 = splat(np.int32(FARTHEST), PANEL)
        for panel in range(first, stop):
            scores = score_panel(codes, rows, panels, panel)
            numbers = load(_LANE_NUMBERS, 0, PANEL) + (panel - first) * PANEL
            a, a2 = _keep_two(a, a2, scores[0], numbers)
            b, b2 = _keep_two(b, b2, scores[1], numbers)
            c, c2 = _keep_two(c, c2, scores[2], numbers)
            d, d2 = _keep_two(d, d2, scores[3], numbers)
        _record(codes, bounds, work, i, group, a, a2)
        if at + 1 < count:
            _record(codes, bounds, work, j, group, b, b2)
        if at + 2 < count:
            _record(codes, bounds, work, k, group, c, c2)
        if at + 3 < count:
            _record(codes, bounds, work, m, group, d, d2)


@helper
def _list_rows(bounds: Bounds, work: Work, active: int, group: int, at_home: bool) -> int:
    """The rows whose last center is in the group, or else the others that it may hold one for."""
    count = 0
    if at_home:
        for i in range(active):
            store(work.listed, count, i)
            count += work.home[i] == group
        return count
    start, travel = group * len(bounds.labels), bounds.group_travel[group]
    for i in range(active):
        floor = fetch(bounds.floors, start + work.rows[i]) - travel
        floor = np.inf if work.home[i] == group else floor
        needed = floor < work.reach[i]
        store(work.listed, count, i)
        count += needed
        work.unseen[i] = min(work.unseen[i], np.inf if needed else floor)
    return count


@helper
def _leader(
    codes: Codes, panels: Panels, bounds: Bounds, center_tags: ndarray, work: Work, i: int
) -> Any:
    """The row's best center so far, and an upper bound on its distance."""
    best, tag = work.best[i], fetch(codes.tags, work.rows[i])
    slot = work.best_group[i] * bounds.group_panels * PANEL + (best & _INDEX_MASK)
    center = fetch(panels.centers, slot)
    outside = (tag | fetch(center_tags, center)) & OUTSIDE
    return center, np.inf if outside else at_most(codes, tag, best)


@kernel
def screen(
    codes: Codes,
    panels: Panels,
    center_tags: ndarray,
    bounds: Bounds,
    work: Work,
    unsure: ndarray,
    unsure_reach: ndarray,
) -> int:
    """Update the labels. List the rows too close to call in `unsure`, and return how many."""
    total, groups = len(bounds.labels), len(bounds.group_travel)
    row = found = 0
    work.rows[CHUNK] = 0
    while row < total:
        active = 0
        while row < total and active <= CHUNK - 256:
            for candidate in range(row, min(row + 256, total)):
                store(work.rows, active, candidate)
                travel = fetch(bounds.travel, fetch(bounds.labels, candidate))
                active += fetch(bounds.margins, candidate) <= travel
            row += 256
        for i in range(active):
            work.best[i] = work.second[i] = FARTHEST
            work.unseen[i] = np.inf
            work.home[i] = (
                fetch(bounds.group_of, fetch(bounds.labels, work.rows[i])) if groups > 1 else 0
            )
        # Home groups go first, because they give the tight bounds that rule the others out.
        for step in range(2 * groups if groups > 1 else 1):
            if step == groups:
                for i in range(active):
                    work.reach[i] = _leader(codes, panels, bounds, center_tags, work, i)[1]
            count = _list_rows(bounds, work, active, step % groups, step < groups)
            _score_group(codes, panels, bounds, work, step % groups, count)
        for i in range(active):
            at = work.rows[i]
            center, reach = _leader(codes, panels, bounds, center_tags, work, i)
            margin = (
                min(at_least(codes, fetch(codes.tags, at), work.second[i]), work.unseen[i]) - reach
            )
            store(bounds.labels, at, center)
            store(bounds.margins, at, (margin + fetch(bounds.travel, center)) * _ROUND_DOWN)
            if margin <= 0:
                unsure[found], unsure_reach[found] = at, reach
                bounds.margins[at] = -np.inf
                found += 1
    return found


@kernel
def decide(
    metric: Metric,
    values: ndarray,
    centers: ndarray,
    squares: ndarray,
    codes: Codes,
    panels: Panels,
    bounds: Bounds,
    unsure: ndarray,
    unsure_reach: ndarray,
) -> None:
    """Label the unsure rows by exact distances to the centers that codes cannot rule out."""
    for i in range(len(unsure)):
        row, reach = unsure[i], unsure_reach[i]
        highest = highest_score(codes, codes.tags[row], reach)
        square = square_of(metric, values, row)
        least, label = np.inf, 0
        for panel in range(len(panels.words)):
            group = panel // bounds.group_panels
            if (
                len(bounds.floors)
                and bounds.floors[group, row] - bounds.group_travel[group] > reach
            ):
                continue
            scores = score_panel(codes, (row, row, row, row), panels, panel)[0]
            lanes = lanes_at_most(scores, highest)
            while lanes:
                center = panels.centers[panel * PANEL + trailing_zeros(lanes)]
                lanes &= lanes - 1
                distance = compare(metric, values, row, square, centers, squares, center)
                if distance < least or (distance == least and center < label):
                    least, label = distance, center
        bounds.labels[row] = label


@kernel
def list_near_pairs(
    codes: Codes,
    panels: Panels,
    start: int,
    limits: ndarray,
    pair_rows: ndarray,
    pair_centers: ndarray,
) -> int:
    """List every pair that may lie within limits[i] steps, for row start + i. Return how many."""
    found, last = 0, start + len(limits) - 1
    for row in range(start, last + 1, 4):
        rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
        highest = (
            highest_score(codes, fetch(codes.tags, rows[0]), fetch(limits, rows[0] - start)),
            highest_score(codes, fetch(codes.tags, rows[1]), fetch(limits, rows[1] - start)),
            highest_score(codes, fetch(codes.tags, rows[2]), fetch(limits, rows[2] - start)),
            highest_score(codes, fetch(codes.tags, rows[3]), fetch(limits, rows[3] - start)),
        )
        for panel in range(len(panels.words)):
            a, b, c, d = score_panel(codes, rows, panels, panel)
            near = (
                lanes_at_most(a, highest[0]),
                lanes_at_most(b, highest[1]),
                lanes_at_most(c, highest[2]),
                lanes_at_most(d, highest[3]),
            )
            if near[0] | near[1] | near[2] | near[3]:
                for i in range(min(4, last + 1 - row)):
                    lanes = near[i]
                    while lanes:
                        store(pair_rows, found, row + i)
                        store(
                            pair_centers,
                            found,
                            fetch(panels.centers, panel * PANEL + trailing_zeros(lanes)),
                        )
                        lanes &= lanes - 1
                        found += 1
    return found
