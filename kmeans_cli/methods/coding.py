"""A block's rows as 16-bit codes, and centers laid out to be scored against them."""

from __future__ import annotations

import math

import numpy as np

from kmeans_cli.blocks import Block
from kmeans_cli.kernels import codes as kernels
from kmeans_cli.kernels.codes import PANEL, Codes, Panels
from kmeans_cli.kernels.distances import ABSOLUTE, COSINE, LARGEST, SQUARES
from kmeans_cli.kernels.jit import readonly
from kmeans_cli.methods.targets import Targets

# The widest rows whose scores fit an int32, for each kind that codes can stand in for.
_WIDEST = {SQUARES: 2**18, COSINE: 2**18, ABSOLUTE: 2**14, LARGEST: 2**14}
# Below this many values, a block is not worth the time that the kernels take to compile.
_FEWEST_VALUES = 2**16
_FEWEST_PAIRS = 2**14
_SAMPLE_ROWS = 128


def can_code(block: Block, targets: Targets) -> bool:
    return (
        (not block.sparse or targets.measure.linear_map is not None)
        and block.width <= _WIDEST.get(targets.metric.kind, 0)
        and (block.values.size >= _FEWEST_VALUES or len(block) * targets.count >= _FEWEST_PAIRS)
    )


def coded(block: Block, targets: Targets) -> CodedRows:
    """The block's codes, made once for each measure."""
    held = block.cache.get("codes")
    if held is None or held.measure is not targets.measure:
        held = block.cache["codes"] = CodedRows(targets.space(block), targets)
    return held


class CodedRows:
    """Origin and step are guessed from a sample. A bad guess costs time, never labels."""

    def __init__(self, values: np.ndarray, targets: Targets) -> None:
        self.measure, self._metric = targets.measure, targets.metric
        self.angular = self._metric.kind == COSINE  # Unit vectors are as far apart as their angles.
        self.kind = SQUARES if self.angular else self._metric.kind
        self._stretch = self._metric.weights ** (0.5 if self.kind == SQUARES else 1)
        self._origin, self.steps = self._frame(values, targets.points)
        self._scale = self._stretch * self.steps
        width = values.shape[1]
        # Half a step in each column, for the row and for the center, and room for float32 bounds.
        slack = {SQUARES: math.sqrt(width), ABSOLUTE: width, LARGEST: 1}[self.kind] * 1.01 + 0.1
        gain = min(256, 2**15 // width) if self.kind == ABSOLUTE else 256
        self.codes = Codes(*self._encode(values), self.kind, gain, slack)
        self.nbytes = self.codes.words.nbytes + self.codes.tags.nbytes

    def _frame(self, values: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, float]:
        rows, centers = (
            self.directions(a[:: -(-len(a) // _SAMPLE_ROWS)].astype(np.float64))
            for a in (values, centers)
        )
        origin = np.partition(rows, len(rows) // 2, axis=0)[len(rows) // 2]
        order = 2 if self.kind == SQUARES else np.inf
        near, far = (
            np.sort(np.linalg.norm((a - origin) * self._stretch, order, 1)) for a in (rows, centers)
        )
        # A few wild rows are left outside, rather than coarsening the step for all the others.
        edge = min(near[-1], 16 * near[len(near) * 95 // 100] or np.inf)
        radius = max(edge + 3 * (edge - near[len(near) // 2]), 1.2 * edge, 1.2 * far[len(far) // 2])
        # Steps stay well above the rounding of the exact distances that have the last word.
        floor = 0.05 if self.angular else 1e-140
        return origin, (kernels.BALL if self.kind == SQUARES else kernels.BOX) / max(radius, floor)

    def directions(self, points: np.ndarray) -> np.ndarray:
        if not self.angular:
            return points
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
        return points / np.where(lengths > 0, lengths, 1)

    def _encode(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        halves = np.zeros((len(values), values.shape[1] + values.shape[1] % 2), np.int16)
        tags = np.empty(len(values), np.int32)
        kernels.encode(self._metric, readonly(values), self._origin, self._scale, halves, tags)
        return halves.view(np.int32), tags

    def panels(self, centers: np.ndarray, order: np.ndarray) -> tuple[Panels, np.ndarray]:
        """The centers in the given order, filled up to whole panels, and the centers' tags."""
        words, tags = self._encode(centers)
        slots = -(-len(order) // PANEL) * PANEL
        listed = np.zeros((slots, words.shape[1]), np.int32)
        listed[: len(order)] = words[order]
        offsets = np.full(slots, kernels.FARTHEST if self.kind == SQUARES else 2**30, np.int32)
        offsets[: len(order)] = tags[order] >> 1
        if self.kind == SQUARES:
            np.negative(listed.view(np.int16), out=listed.view(np.int16))
        across = np.ascontiguousarray(listed.reshape(-1, PANEL, words.shape[1]).transpose(0, 2, 1))
        numbers = np.zeros(slots, np.int32)
        numbers[: len(order)] = order
        return Panels(across, offsets, numbers), tags

    def steps_of(self, terms: np.ndarray) -> np.ndarray:
        """Exact terms as distances between codes."""
        if self.angular:  # The chord between unit vectors, and more than the cosine's rounding.
            terms = 2 * terms + 1e-12
        return (np.sqrt(terms) if self.kind == SQUARES else terms) * self.steps
