"""The pairs of a row and a center that codes cannot rule out, which exact distances then decide."""

from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from kmeans_cli.kernels.codes import PANEL, Codes, Panels, highest_score, score_panel
from kmeans_cli.kernels.jit import helper, kernel
from kmeans_cli.kernels.simd import fetch, lanes_at_most, splat, store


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
def keep_nearest(
    rows: ndarray, centers: ndarray, terms: ndarray, labels: ndarray, least: ndarray
) -> None:
    """Give each row the center of its nearest pair, if that beats `least`; the first on a tie."""
    for i in range(len(rows)):
        row = rows[i]
        if terms[i] < least[row] or (terms[i] == least[row] and centers[i] < labels[row]):
            labels[row], least[row] = centers[i], terms[i]
