"""Each cluster's means and spreads beside those of all rows, and what sets it apart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmeans_cli.report.numbers import percent, readable
from kmeans_cli.report.units import Units
from kmeans_cli.store.clusters import Clusters


@dataclass(frozen=True)
class Profile:
    """Arrays have a row for each cluster. Where some rows are in none, a last one is theirs."""

    units: Units
    ids: np.ndarray  # -1 for that last one
    sizes: np.ndarray
    weights: np.ndarray
    means: np.ndarray  # in the space that was clustered, as are the spreads
    spreads: np.ndarray
    unscored: int = 0  # rows without a vector

    @classmethod
    def of_clusters(cls, clusters: Clusters, units: Units) -> Profile:
        """From the stored figures alone. Seeds have no members, and count alike."""
        weights = clusters.n.astype(float) if clusters.n.any() else np.ones(len(clusters))
        return cls(units, clusters.ids, clusters.n, weights, clusters.centers, clusters.radii)

    @property
    def k(self) -> int:
        return int((self.ids >= 0).sum())

    @cached_property
    def rows(self) -> float:
        return self.sizes.sum() + self.unscored

    def label(self, position: int) -> str:
        return str(self.ids[position]) if self.ids[position] >= 0 else "none"

    def largest(self, most: int) -> np.ndarray:
        """The positions of the largest clusters with members, by rising id."""
        order = np.argsort(-self.sizes[: self.k], kind="stable")[:most]
        return np.sort(order[self.weights[order] > 0])

    @cached_property
    def whole_mean(self) -> np.ndarray:
        if not len(self.means):
            return np.zeros(self.units.width)
        # Taken about one of the means, so that a constant column stays exactly constant.
        origin = self.means[self.weights.argmax()]
        return origin + self.weights / self.weights.sum() @ (self.means - origin)

    @cached_property
    def whole_spread(self) -> np.ndarray:
        squares = self.spreads**2 + (self.means - self.whole_mean) ** 2
        return np.sqrt(self.weights / (self.weights.sum() or 1) @ squares)

    @cached_property
    def _divisors(self) -> np.ndarray:
        varies = self.whole_spread > 1e-14 * np.abs(self.whole_mean)
        return np.where(varies, 1.0 if self.units.sparse else self.whole_spread, np.inf)

    def contrasts(self, positions: np.ndarray | int) -> np.ndarray:
        """How far means lie from the whole's: in its standard deviations, for terms in weight.

        A rare term has so small a deviation that it would outrank the words that matter.
        """
        return (self.means[positions] - self.whole_mean) / self._divisors

    def distinctive(self, position: int, most: int) -> np.ndarray:
        """The columns that set a cluster apart, strongest first. Absent terms do not count."""
        strength = self.contrasts(position) * (self.weights[position] > 0)
        strength *= np.sign(self.means[position] if self.units.sparse else strength)
        found = np.flatnonzero(strength > 1e-9 * (not self.units.sparse))
        return found[np.argsort(-strength[found], kind="stable")[:most]]

    def mean_text(self, position: int | None, column: int) -> str:
        """A cluster's mean, or with None the whole's, in the user's units."""
        mean = (self.whole_mean if position is None else self.means[position])[column]
        if self.units.is_level(column):
            return percent(mean)
        offsets, factors = self.units.scaling
        spread = 0 if np.isinf(self._divisors[column]) else self.whole_spread[column]
        return readable(mean * factors[column] + offsets[column], spread * factors[column])

    def spread_text(self, position: int, column: int) -> str:
        factor = self.units.scaling[1][column]
        return readable(self.spreads[position, column] * factor, self.whole_spread[column] * factor)
