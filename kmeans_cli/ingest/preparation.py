"""How input became vectors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Preparation:
    width: int
    names: list[str] | None = None
    default_measure: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {"width": self.width}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Preparation:
        return cls(stored["width"])

    def restore(self, values: np.ndarray) -> np.ndarray:
        return values

    def restore_spread(self, radii: np.ndarray) -> np.ndarray:
        return radii

    def transform_array(self, points: Any) -> Any:
        return points
