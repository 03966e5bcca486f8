"""The pairs of a row and a center that codes cannot rule out, which exact distances then decide."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from kmeans_cli.kernels.codes import (
    OUTSIDE,
    PANEL,
    Codes,
    Panels,
    at_most,
    highest_score,
    score_panel,
)
from kmeans_cli.kernels.jit import helper, kernel
from kmeans_cli.kernels.simd import (
    fetch,
    lane_sum,
    lanes_at_most,
    load,
    pair_products,
    splat,
    store,
)

_LATE_LANES = np.repeat(np.array([0, -1], np.int32), PANEL)


@helper
def _highest(codes: Codes, rows: ndarray, reaches: ndarray, i: int) -> int:
    return highest_score(codes, fetch(codes.tags, fetch(rows, i)), fetch(reaches, i))


@kernel
def list_pairs(
    codes: Codes,
    panels: Panels,
    rows: ndarray,
    reaches: ndarray,
    pair_rows: ndarray,
    pair_centers: ndarray,
    hits: ndarray,
) -> tuple[int, int]:
    """List each pair that may lie within reaches[i] steps of rows[i].

    It stops where four more rows might not fit, and returns the rows done and the pairs listed.
    `hits` (2 * panels, 2) int64 is room to work in.
    """
    found, last = 0, len(rows) - 1
    for at in range(0, len(rows), 4):
        if found + 4 * len(panels.centers) > len(pair_rows):
            return at, found
        i, j, k, m = at, min(at + 1, last), min(at + 2, last), min(at + 3, last)
        four = fetch(rows, i), fetch(rows, j), fetch(rows, k), fetch(rows, m)
        first, second = _highest(codes, rows, reaches, i), _highest(codes, rows, reaches, j)
        third, fourth = _highest(codes, rows, reaches, k), _highest(codes, rows, reaches, m)
        # Which lanes are near cannot be foreseen, so neither loop branches on it.
        count = 0
        for panel in range(len(panels.words)):
            a, b, c, d = score_panel(codes, four, panels, panel, splat(0, PANEL))
            near = (
                lanes_at_most(a, first) | lanes_at_most(b, second) << 32,
                lanes_at_most(c, third) | lanes_at_most(d, fourth) << 32,
            )
            for half in range(2):
                store(hits, 2 * count, near[half])
                store(hits, 2 * count + 1, 2 * panel + half)
                count += near[half] != 0
        hit = 0
        while hit < count:
            lanes, place = fetch(hits, 2 * hit), fetch(hits, 2 * hit + 1)
            bit, rest = trailing_zeros(lanes), lanes & lanes - 1
            store(hits, 2 * hit, rest)
            hit += rest == 0
            i = at + 2 * (place & 1) + (bit >> 5)
            store(pair_rows, found, fetch(rows, min(i, last)))
            store(pair_centers, found, fetch(panels.centers, (place >> 1) * PANEL + (bit & 31)))
            found += i <= last
    return len(rows), found


@helper
def _score(codes: Codes, row: int, centers: Codes, center: int) -> int:
    """One pair's score. It is for SQUARES, and for rows of at least PANEL words."""
    words = codes.words.shape[1]
    whole, a, b = words - words % PANEL, row * words, center * words
    # The last load overlaps the one before, so its repeated lanes are masked.
    products = pair_products(
        load(codes.words, a + words - PANEL, PANEL), load(centers.words, b + words - PANEL, PANEL)
    ) & load(_LATE_LANES, words - whole, PANEL)
    for word in range(0, whole, PANEL):
        products = products + pair_products(
            load(codes.words, a + word, PANEL), load(centers.words, b + word, PANEL)
        )
    return (fetch(centers.tags, center) >> 1) - lane_sum(products)


@helper
def _reach(codes: Codes, row: int, centers: Codes, center: int, score: int) -> float:
    """The most steps that can lie between the two; infinite if either is outside."""
    tag = fetch(codes.tags, row)
    reach = lane_sum(at_most(codes, splat(tag, 1), splat(np.int32(score), 1)))
    return np.inf if (tag | fetch(centers.tags, center)) & OUTSIDE else reach


@kernel
def reach_own(codes: Codes, centers: Codes, labels: ndarray, reaches: ndarray) -> None:
    """Fill `reaches` with a bound on each row's distance from its own center."""
    for row in range(len(labels)):
        center = labels[row]
        reaches[row] = _reach(codes, row, centers, center, _score(codes, row, centers, center))


@kernel
def sift_pairs(
    codes: Codes,
    centers: Codes,
    labels: ndarray,
    reaches: ndarray,
    pair_rows: ndarray,
    pair_centers: ndarray,
    scores: ndarray,
) -> int:
    """Give each row the center with the least reach, and keep the pairs that may yet beat that.

    They are moved to the front, and counted.
    """
    for i in range(len(pair_rows)):
        scores[i] = _score(codes, pair_rows[i], centers, pair_centers[i])
    for i in range(len(pair_rows)):
        row, center = pair_rows[i], pair_centers[i]
        reach, held = _reach(codes, row, centers, center, scores[i]), fetch(reaches, row)
        store(labels, row, center if reach < held else fetch(labels, row))
        store(reaches, row, min(reach, held))
    kept = 0
    for i in range(len(pair_rows)):
        row, center = pair_rows[i], pair_centers[i]
        store(pair_rows, kept, row)
        store(pair_centers, kept, center)
        highest = highest_score(codes, fetch(codes.tags, row), fetch(reaches, row))
        kept += (scores[i] <= highest) & (center != fetch(labels, row))
    return kept


@kernel
def keep_nearest(
    rows: ndarray, centers: ndarray, terms: ndarray, labels: ndarray, least: ndarray
) -> None:
    """Give each row the center of its nearest pair, if that beats `least`; the first on a tie."""
    for i in range(len(rows)):
        row = rows[i]
        if terms[i] < least[row] or (terms[i] == least[row] and centers[i] < labels[row]):
            labels[row], least[row] = centers[i], terms[i]
