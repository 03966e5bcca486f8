"""The pairs of a row and a center that codes cannot rule out, which exact distances then decide."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from kmeans_cli.kernels.codes import PANEL, Codes, Panels, highest_score, score_panel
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
) -> tuple[int, int]:
    """List each pair that may lie within reaches[i] steps of rows[i].

    It stops where four more rows might not fit, and returns the rows done and the pairs listed.
    """
    found, last = 0, len(rows) - 1
    for at in range(0, len(rows), 4):
        if found + 4 * len(panels.centers) > len(pair_rows):
            return at, found
        i, j, k, m = at, min(at + 1, last), min(at + 2, last), min(at + 3, last)
        four = fetch(rows, i), fetch(rows, j), fetch(rows, k), fetch(rows, m)
        first, second = _highest(codes, rows, reaches, i), _highest(codes, rows, reaches, j)
        third, fourth = _highest(codes, rows, reaches, k), _highest(codes, rows, reaches, m)
        for panel in range(len(panels.words)):
            a, b, c, d = score_panel(codes, four, panels, panel, splat(0, PANEL))
            near = (
                lanes_at_most(a, first) | lanes_at_most(b, second) << 32,
                lanes_at_most(c, third) | lanes_at_most(d, fourth) << 32,
            )
            if near[0] | near[1]:
                for half in range(2):
                    lanes = near[half]
                    while lanes:
                        bit = trailing_zeros(lanes)
                        lanes &= lanes - 1
                        i = at + 2 * half + (bit >> 5)
                        store(pair_rows, found, fetch(rows, min(i, last)))
                        store(
                            pair_centers, found, fetch(panels.centers, panel * PANEL + (bit & 31))
                        )
                        found += i <= last
    return len(rows), found


@kernel
def sift_pairs(
    codes: Codes,
    centers: Codes,
    labels: ndarray,
    reaches: ndarray,
    pair_rows: ndarray,
    pair_centers: ndarray,
) -> int:
    """Move to the front the pairs that codes put within reaches[row], apart from each row's own.

    Return how many. It is for SQUARES, and for rows of at least PANEL words.
    """
    words, kept = codes.words.shape[1], 0
    whole = words - words % PANEL
    # The last load overlaps the one before, so its repeated lanes are masked.
    fresh = load(_LATE_LANES, words - whole, PANEL)
    for i in range(len(pair_rows)):
        row, center = pair_rows[i], pair_centers[i]
        if center != fetch(labels, row):
            a, b = (row + 1) * words - PANEL, (center + 1) * words - PANEL
            products = (
                pair_products(load(codes.words, a, PANEL), load(centers.words, b, PANEL)) & fresh
            )
            for word in range(0, whole, PANEL):
                x = load(codes.words, row * words + word, PANEL)
                products = products + pair_products(
                    x, load(centers.words, center * words + word, PANEL)
                )
            score = (fetch(centers.tags, center) >> 1) - lane_sum(products)
            if score <= highest_score(codes, fetch(codes.tags, row), fetch(reaches, row)):
                pair_rows[kept], pair_centers[kept] = row, center
                kept += 1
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
