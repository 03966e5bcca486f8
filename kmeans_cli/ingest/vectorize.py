"""From sources to batches of vectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kmeans_cli.blocks import Block
from kmeans_cli.engine.dataset import Engine
from kmeans_cli.errors import InputError
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.preparation import Preparation
from kmeans_cli.ingest.sources import Source
from kmeans_cli.store.vectors import Batch


def _batches(sources: Sequence[Source]) -> Iterator[Batch]:
    first = 0
    for source in sources:
        with source.open() as stream:
            lines = stream.read().decode().replace(",", " ").splitlines()
        try:
            values = np.loadtxt(lines, ndmin=2)
        except ValueError as error:
            raise InputError(f"{source.name}: {error}") from None
        yield Batch(Block(values), np.arange(first, first + len(values)))
        first += len(values)


class Fitting:
    preparation: Preparation

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources

    def __iter__(self) -> Iterator[Batch]:
        for batch in _batches(self._sources):
            self.preparation = Preparation(batch.block.width)
            yield batch


def fit(sources: Sequence[Source], options: InputOptions, engine: Engine, scratch: Path) -> Fitting:
    return Fitting(sources)


def apply(
    sources: Sequence[Source],
    preparation: Preparation,
    options: InputOptions,
    engine: Engine,
    *,
    with_input: bool = False,
) -> Iterator[Batch]:
    return _batches(sources)
