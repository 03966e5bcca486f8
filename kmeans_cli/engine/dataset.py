"""What a method sees of its data: something to map a function over, wherever the rows are."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from kmeans_cli import blocks
from kmeans_cli.blocks import Block, MemoryRows, Rows
from kmeans_cli.engine.resources import Resources

T = TypeVar("T")
Item = TypeVar("Item")


class Engine(Protocol):
    """Runs tasks. A task can be pickled, and its result depends on its arguments alone."""

    resources: Resources

    def map(self, rows: Rows, task: Callable[[Block], T]) -> Iterator[T]:
        """The task's result for each block of `rows`, in block order."""

    def each(self, task: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
        """The task's result for each item, in order, working only a few items ahead."""

    def local(self) -> Engine:
        """An engine in this process, with caches of its own."""


@dataclass(frozen=True)
class Dataset:
    rows: Rows
    engine: Engine

    @property
    def count(self) -> int:
        return self.rows.count

    @property
    def width(self) -> int:
        return self.rows.width

    def map(self, task: Callable[[Block], T]) -> Iterator[T]:
        return self.engine.map(self.rows, task)

    def total(self, task: Callable[[Block], T]) -> T:
        """The task's results added up in block order. `+=` may reuse the first."""
        return functools.reduce(operator.iadd, self.map(task))

    def take(self, positions: np.ndarray) -> Block:
        """The rows at the given positions, in that order."""
        order = np.argsort(positions, kind="stable")
        found = blocks.join(list(self.map(functools.partial(_rows_among, positions[order]))))
        return found.take(np.argsort(order))

    def gather(self) -> Block:
        """All rows as one block in this process, for methods that need them at once."""
        return self.rows.read(0, self.count)

    def holding(self, block: Block) -> Dataset:
        """A data set in this process's memory, such as a sample of this one."""
        return Dataset(MemoryRows(block), self.engine.local())


def _rows_among(rising: np.ndarray, block: Block) -> Block:
    start, stop = np.searchsorted(rising, [block.first, block.first + len(block)])
    return block.take(rising[start:stop] - block.first)
