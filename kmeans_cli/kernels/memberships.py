"""From distances or likelihoods to memberships. Tables are (clusters, rows), changed in place."""

from numpy import ndarray

from kmeans_cli.kernels.elementary import exp, log
from kmeans_cli.kernels.jit import helper, kernel


@helper
def _raise(values: ndarray, power: float) -> None:
    """For values from 0 to 1."""
    if power == 2:
        for r in range(len(values)):
            values[r] = values[r] * values[r] if values[r] > 1e-50 else 0.0
    elif power != 1:
        for r in range(len(values)):
            values[r] = log(values[r]) * power
        for r in range(len(values)):
            values[r] = exp(values[r])


@helper
def _divide(table: ndarray, totals: ndarray) -> None:
    for r in range(len(totals)):
        totals[r] = 1 / totals[r]
    for j in range(len(table)):
        for r in range(len(totals)):
            table[j, r] *= totals[r]


@kernel
def share_by_distance(
    terms: ndarray, power: float, least: ndarray, totals: ndarray, out: ndarray
) -> None:
    """Memberships in proportion to terms^-power. `least` starts at inf and `totals` at 0.

    Ratios to the least term cannot overflow, and give a row that lies on a center wholly to it.
    """
    for j in range(len(terms)):
        for r in range(len(least)):
            least[r] = terms[j, r] if terms[j, r] < least[r] else least[r]
    for j in range(len(terms)):
        for r in range(len(least)):
            ratio = least[r] / terms[j, r]
            out[j, r] = ratio if ratio < 1 else 1.0  # 0 / 0 too
        _raise(out[j], power)
        for r in range(len(least)):
            totals[r] += out[j, r]
    _divide(out, totals)


@kernel
def share_by_likelihood(table: ndarray, offsets: ndarray, peaks: ndarray, totals: ndarray) -> None:
    """Memberships in proportion to exp(table + offsets). `peaks` starts at -inf, `totals` at 0.

    `peaks` ends as each row's log-likelihood.
    """
    for j in range(len(table)):
        offset = offsets[j]
        for r in range(len(peaks)):
            # A row so far out that its distance overflowed still gets memberships that add up.
            score = (table[j, r] if table[j, r] > -1e300 else -1e300) + offset
            table[j, r] = score
            peaks[r] = score if score > peaks[r] else peaks[r]
    for j in range(len(table)):
        for r in range(len(peaks)):
            share = exp(table[j, r] - peaks[r])
            table[j, r] = share
            totals[r] += share
    for r in range(len(peaks)):
        peaks[r] += log(totals[r])
    _divide(table, totals)


@kernel
def weigh(table: ndarray, power: float, row_weights: ndarray) -> None:
    """From memberships to the weights with which rows pull at centers."""
    for j in range(len(table)):
        _raise(table[j], power)
        for r in range(len(row_weights)):
            table[j, r] *= row_weights[r]
