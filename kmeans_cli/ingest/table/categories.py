"""--categorical: text to codes while the levels are still being met, then codes to 0/1 columns."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from kmeans_cli import events
from kmeans_cli.errors import InputError
from kmeans_cli.ingest.formats.cells import shown
from kmeans_cli.ingest.formats.tables import CHUNK_VALUES
from kmeans_cli.ingest.sources import natural_key
from kmeans_cli.ingest.table.naming import counted
from kmeans_cli.store.arrays import to_numpy
from kmeans_cli.store.vectors import Batch

MOST_LEVELS = 300
_UNSEEN = -1


class Category:
    """One column. Without `levels` it learns them."""

    def __init__(self, name: str, levels: Sequence[str] | None = None) -> None:
        self.name = name
        self._learning = levels is None
        self._codes = {level: code for code, level in enumerate(levels or ())}
        self.unseen_rows = 0
        self.first_unseen = ""

    @property
    def levels(self) -> list[str]:
        """In the order of their columns, which does not depend on the order of the rows."""
        return sorted(self._codes, key=natural_key)

    def codes(self, cells: pa.Array) -> np.ndarray:
        """NaN for an empty cell."""
        encoded = cells.dictionary_encode()
        codes = np.array([self._code(level) for level in encoded.dictionary.to_pylist()])
        codes = codes[to_numpy(encoded.indices)]
        self.unseen_rows += int(np.count_nonzero(codes == _UNSEEN))
        return codes

    def _code(self, level: str) -> float:
        if not level:
            return np.nan
        level = unicodedata.normalize("NFC", level)  # macOS spells accents as letters of their own.
        if level not in self._codes and self._learning:
            if len(self._codes) == MOST_LEVELS:
                raise InputError(
                    f"--categorical: {self.name} has more than {MOST_LEVELS} different values.",
                    "Each would be a column. Group them, or give the column to --id or --keep.",
                )
            self._codes[level] = len(self._codes)
        if level not in self._codes:
            self.first_unseen = self.first_unseen or level
        return self._codes.get(level, _UNSEEN)

    def one_hot(self, codes: np.ndarray) -> np.ndarray:
        """An unseen level sets no column, and a missing one makes them all NaN."""
        order = np.array([self._codes[level] for level in self.levels])
        return np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == order)

    def report(self) -> None:
        if self.unseen_rows:
            events.warn(
                f"{self.name} has an unseen category, such as {shown(self.first_unseen)}, in "
                f"{counted(self.unseen_rows, 'row')}. It sets none of the levels.",
                rows=self.unseen_rows,
            )


def with_codes(batch: Batch, categories: Sequence[Category], cells: Sequence[pa.Array]) -> Batch:
    """The batch with one more column for each category."""
    if not categories:
        return batch
    values = batch.block.values
    codes = [category.codes(column) for category, column in zip(categories, cells, strict=True)]
    return batch.holding(np.column_stack([values, *codes]).astype(values.dtype, copy=False))


def expanded(batch: Batch, categories: Sequence[Category]) -> Iterator[Batch]:
    """The reverse: each of those columns becomes one for each level."""
    if not categories:
        yield batch
        return
    numbers = batch.block.width - len(categories)
    width = numbers + sum(len(category.levels) for category in categories)
    for piece in batch.slices(CHUNK_VALUES // max(1, width)):
        values = piece.block.values
        parts = [it.one_hot(values[:, at]) for at, it in enumerate(categories, numbers)]
        yield piece.holding(np.concatenate([values[:, :numbers], *parts], 1, dtype=values.dtype))
