"""Short codes for wide rows that vary mostly along a few directions, as real data does.

A sketch is a code's coordinates Ax along those directions, and the length of what is left,
sqrt(|x|^2 - |Ax|^2). For any A that stretches nothing, two sketches are no farther apart than
their codes, so a center whose sketch is too far away is ruled out for certain.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_cli.kernels.codes import BALL, PANEL, Codes, score_all
from kmeans_cli.kernels.distances import SQUARES, Metric
from kmeans_cli.kernels.jit import readonly
from kmeans_cli.methods.coding import encode, lay_out, sample_of

_FEWEST_WORDS = 32
_FEWEST_CENTERS = 48
_MOST_DIRECTIONS = 127
_STEP = 16  # A sketch's length is a multiple of this.
# Directions are added while a step of them holds this share of the rows' variance.
_WORTH_A_STEP = 0.03
_LEAST_SHARE = 0.5


def may_sketch(centers: Codes) -> bool:
    count, words = centers.words.shape
    return centers.kind == SQUARES and words >= _FEWEST_WORDS and count >= _FEWEST_CENTERS


def main_directions(centers: Codes) -> np.ndarray:
    """Orthonormal rows along which the centers vary, the most important first."""
    points = _centered(sample_of(centers.words, 256))
    most = min(_MOST_DIRECTIONS, len(points) * 2 // 3, points.shape[1] // 2)
    variances, mixes = np.linalg.eigh(points @ points.T)
    kept = np.flatnonzero(variances > 1e-9 * variances[-1])[::-1][:most]
    return (mixes[:, kept] / np.sqrt(variances[kept])).T @ points


def _centered(words: np.ndarray) -> np.ndarray:
    points = np.ascontiguousarray(words).view(np.int16).astype(float)
    return points - points.mean(axis=0)


class Sketcher:
    def __init__(self, directions: np.ndarray) -> None:
        whole = np.rint(directions * BALL)
        tags = np.zeros(len(whole), np.int32)
        words = whole.astype(np.int16).view(np.int32)
        self._panels, self._count = lay_out(Codes(words, tags, SQUARES, 1, 0.0)), len(whole)
        # Rounding has bent the directions a little. Gershgorin's bound undoes any stretch.
        self._scale = 1 / math.sqrt(np.abs(np.einsum("ik,jk->ij", whole, whole)).sum(axis=1).max())

    @classmethod
    def suited_to(cls, rows: Codes, directions: np.ndarray) -> Sketcher | None:
        """With as many of the directions as pay for these rows; None if they vary in too many."""
        if not len(directions):
            return None
        sample = np.ascontiguousarray(sample_of(rows.words))
        along = cls(directions)._coordinates(rows._replace(words=sample))[:, :-1].var(axis=0)
        shares = along / (_centered(sample).var(axis=0).sum() or np.inf)
        count = _STEP - 1
        while shares[count : count + _STEP].sum() >= _WORTH_A_STEP:
            count += _STEP
        return cls(directions[:count]) if shares[:count].sum() >= _LEAST_SHARE else None

    def _coordinates(self, codes: Codes) -> np.ndarray:
        """With one more column, for the rest's length."""
        count = len(codes.words)
        scores = np.empty((count + 3, len(self._panels.words) * PANEL), np.int32)
        score_all(codes, self._panels, scores)
        coordinates = np.empty((count, self._count + 1))
        np.multiply(scores[:count, : self._count], self._scale, out=coordinates[:, :-1])
        return coordinates

    def sketch(self, codes: Codes) -> Codes:
        values = self._coordinates(codes)
        along = np.einsum("ij,ij->i", values[:, :-1], values[:, :-1])
        values[:, -1] = np.sqrt(np.maximum(codes.tags - along, 0))
        ones = np.ones(values.shape[1])
        short = encode(Metric(SQUARES, 0.0, readonly(ones)), values, ones * 0, ones)
        # A tag is the squared length but for its last bit, which costs each side a step at most.
        return short._replace(slack=short.slack + codes.slack + 2)
