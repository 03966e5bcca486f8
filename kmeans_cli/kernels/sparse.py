"""Distances and sums for sparse rows, in the time of their non-zeros. Centers are dense."""

from typing import NamedTuple

from numpy import ndarray

from kmeans_cli.kernels.distances import (
    ABSOLUTE,
    COSINE,
    LARGEST,
    SQUARES,
    Metric,
    from_product,
    power,
)
from kmeans_cli.kernels.jit import helper, kernel

# A distance this small beside the center's own size has lost digits to cancellation.
CANCELLED = 1e-4


class Csr(NamedTuple):
    data: ndarray
    indices: ndarray
    indptr: ndarray


@helper
def term_of(metric: Metric, gap: float, weight: float) -> float:
    if metric.kind == SQUARES:
        return gap * gap * weight
    if metric.kind == ABSOLUTE or metric.kind == LARGEST:
        return abs(gap) * weight
    return power(abs(gap) * weight, metric.exponent)


@helper
def _directly(
    metric: Metric, rows: Csr, row: int, columns: ndarray, support: Csr, j: int, seen_in: ndarray
) -> float:
    """The row's own columns, and then the center's other non-zeros, with nothing subtracted."""
    total = 0.0
    for at in range(rows.indptr[row], rows.indptr[row + 1]):
        c = rows.indices[at]
        seen_in[c] = row
        term = term_of(metric, rows.data[at] - columns[c, j], metric.weights[c])
        total = max(total, term) if metric.kind == LARGEST else total + term
    for at in range(support.indptr[j], support.indptr[j + 1]):
        c = support.indices[at]
        if seen_in[c] != row:
            term = term_of(metric, support.data[at], metric.weights[c])
            if metric.kind == LARGEST:
                return max(total, term)  # The support is sorted by falling size.
            total += term
    return total


@kernel
def measure_sparse_rows(
    metric: Metric,
    rows: Csr,
    start: int,
    columns: ndarray,
    sizes: ndarray,
    support: Csr,
    seen_in: ndarray,
    out: ndarray,
) -> None:
    """Fill out[i, j] with the distance from row start + i to center j.

    `columns` is the centers transposed, `sizes` their distances from zero (for the angular
    measures, squared lengths), and `support` their non-zeros. `seen_in` (width,) starts at -1.
    """
    count, angular = out.shape[1], metric.kind >= COSINE
    for i in range(len(out)):
        row, square = start + i, 0.0
        for j in range(count):
            out[i, j] = 0.0
        for at in range(rows.indptr[row], rows.indptr[row + 1]):
            c, value = rows.indices[at], rows.data[at]
            weight = metric.weights[c]
            square += value * value * weight
            if angular:
                for j in range(count):
                    out[i, j] += value * weight * columns[c, j]
            elif metric.kind != LARGEST:
                for j in range(count):
                    center = columns[c, j]
                    out[i, j] += term_of(metric, value - center, weight) - term_of(
                        metric, center, weight
                    )
        if angular:
            for j in range(count):
                out[i, j] = from_product(metric.kind, out[i, j], square, sizes[j])
        else:
            for j in range(count):
                out[i, j] += sizes[j]
                if metric.kind == LARGEST or out[i, j] < CANCELLED * sizes[j]:
                    out[i, j] = _directly(metric, rows, row, columns, support, j, seen_in)


@kernel
def sum_sparse_members(
    rows: Csr,
    weights: ndarray,
    members: ndarray,
    ends: ndarray,
    slot_of: ndarray,
    cells: ndarray,
    entries: ndarray,
) -> int:
    """Sum the non-zeros of each cluster's rows, and return how many entries that made.

    Cluster j owns members[ends[j-1]:ends[j]]. An entry is a weight, a mean and a spread, and its
    cell is j * width + column. `slot_of` (width,) starts at -1.
    """
    used = begin = 0
    for cluster in range(len(ends)):
        first_slot = used
        for member in range(begin, ends[cluster]):
            row = members[member]
            weight = weights[row]
            for at in range(rows.indptr[row], rows.indptr[row + 1]):
                c = rows.indices[at]
                if slot_of[c] < first_slot:
                    slot_of[c], cells[used] = used, cluster * len(slot_of) + c
                    entries[used, 0] = entries[used, 1] = entries[used, 2] = 0.0
                    used += 1
                _absorb(entries, slot_of[c], weight, rows.data[at], 0.0)
        begin = ends[cluster]
    return used


@helper
def _absorb(entries: ndarray, slot: int, weight: float, mean: float, spread: float) -> None:
    """Merge two groups' moments (Chan, Golub and LeVeque 1979). Equal values leave no spread."""
    held = entries[slot, 0]
    gap, share = mean - entries[slot, 1], weight / (held + weight)
    entries[slot, 0] = held + weight
    entries[slot, 1] += gap * share
    entries[slot, 2] += spread + gap * gap * held * share


@kernel
def scatter_entries(cells: ndarray, entries: ndarray, table: ndarray) -> None:
    """Merge entries into a table with one entry for every cell."""
    for i in range(len(cells)):
        _absorb(table, cells[i], entries[i, 0], entries[i, 1], entries[i, 2])


@kernel
def add_zeros(table: ndarray, weights: ndarray, sums: ndarray, spreads: ndarray) -> None:
    """Complete the table with the zeros that sparse rows leave out. Outputs start at 0."""
    width = sums.shape[1]
    for cluster in range(len(sums)):
        for c in range(width):
            cell = cluster * width + c
            present = table[cell, 0]
            if present > 0:
                mean, absent = table[cell, 1], weights[cluster] - present
                sums[cluster, c], spreads[cluster, c] = mean * present, table[cell, 2]
                if absent > 1e-12 * present:  # Less is the rounding of fractional weights.
                    spreads[cluster, c] += mean * mean * present * (absent / weights[cluster])
