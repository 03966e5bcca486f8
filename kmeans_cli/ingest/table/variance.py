"""The warning that one column alone decides the clusters."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kmeans_cli import events
from kmeans_cli.store.vectors import Batch

_MOST_VALUES = 2**17


class VarianceWatch:
    """Keeps every row, or every second, fourth and so on, as memory requires."""

    def __init__(self) -> None:
        self._step = 1
        self._rows: list[np.ndarray] = []
        self._values: list[np.ndarray] = []

    def add(self, batch: Batch) -> None:
        chosen = np.flatnonzero(batch.rows & (self._step - 1) == 0)
        if len(chosen):
            self._rows.append(batch.rows[chosen])
            self._values.append(batch.block.values[chosen])
        while sum(map(len, self._rows)) > max(100, _MOST_VALUES // batch.block.width):
            self._step *= 2
            rows, values = np.concatenate(self._rows), np.concatenate(self._values)
            kept = rows % self._step == 0
            self._rows, self._values = [rows[kept]], [values[kept]]

    def report(self, names: Sequence[str]) -> None:
        if len(names) < 2 or not self._values:
            return
        values = np.concatenate(self._values, dtype=np.float64)
        counts = np.maximum(1, np.count_nonzero(~np.isnan(values), axis=0))
        variances = np.nansum((values - np.nansum(values, axis=0) / counts) ** 2, axis=0) / counts
        # Two columns are often a map, whose sides differ for good reason.
        if variances.max() > (0.9 if len(names) > 2 else 0.99) * variances.sum():
            name, share = names[variances.argmax()], variances.max() / variances.sum()
            events.warn(
                f"{name} holds {int(share * 1000) / 10:g}% of the variance, so it nearly "
                "alone decides the clusters. --scale zscore lets all columns count alike.",
                column=name,
            )
