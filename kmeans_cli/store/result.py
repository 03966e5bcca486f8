"""A finished output directory, and the way from it to its vectors."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from kmeans_cli.errors import StoreError
from kmeans_cli.store import layout, manifest
from kmeans_cli.store.clusters import StoredModel, read_clusters
from kmeans_cli.store.points import read_points
from kmeans_cli.store.vectors import Vectors

KIND = "result"


def seal_result(
    directory: Path, published_as: Path, final: str, vectors: Vectors, summary: dict[str, Any]
) -> None:
    """Finish a result that was built in `directory` and will be moved to `published_as`."""
    manifest.write_json(directory / layout.SUMMARY, summary, indent=2)
    place, home = vectors.directory.resolve(), published_as.resolve()
    # From outside: relative for when both are moved together, absolute for when the result is.
    inside = place.parent in (directory.resolve(), home)
    places = [place.name] if inside else [os.path.relpath(place, home), str(place)]
    details = {
        "final": final,
        "preparation": vectors.preparation,
        "vectors": places,
        "fingerprint": vectors.manifest.fingerprint,
    }
    children = [entry.name for entry in directory.iterdir() if entry.is_dir()]
    manifest.seal(directory, KIND, details, [layout.SUMMARY], children)


class Result:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.manifest = manifest.read(directory, KIND)
        self.preparation: dict[str, Any] = self.manifest.details["preparation"]
        self.final: Path = directory / self.manifest.details["final"]
        self.has_points = layout.POINTS in self.manifest.children

    @cached_property
    def summary(self) -> dict[str, Any]:
        return json.loads(self.manifest.verified(layout.SUMMARY).read_bytes())

    @cached_property
    def model(self) -> StoredModel:
        return read_clusters(self.final)

    @cached_property
    def vectors(self) -> Vectors:
        places = [self.directory / place for place in self.manifest.details["vectors"]]
        found = [stored for place in places if (stored := manifest.peek(place))]
        for stored in found:
            if stored.fingerprint == self.manifest.details["fingerprint"]:
                return Vectors(stored.directory)
        problem = "have changed since" if found else "are gone"
        raise StoreError(
            f"{self.directory} was computed from the vectors in {places[-1]}, which {problem}.",
            "Put them back, or run the clustering again with -ow.",
        )

    def points(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        if not self.has_points:
            raise StoreError(
                f"{self.directory} has no {layout.POINTS}.", "Run the clustering again with -cl."
            )
        return read_points(self.directory / layout.POINTS, columns)


def result_around(directory: Path) -> Result | None:
    """The result that a directory such as clusters-3 or clusteredPoints is a part of."""
    part = directory.resolve()
    part = part.parent if part.parent.name == layout.CANOPIES else part
    stored = manifest.peek(part.parent)
    if stored and stored.kind == KIND and part.name in stored.children:
        return Result(part.parent)
    return None


def preparation_of(clusters: Path) -> dict[str, Any] | None:
    """How the rows were prepared that a clusters directory's centers are among, if known."""
    if own := manifest.read(clusters, "clusters").details.get("preparation"):
        return own
    result = result_around(clusters)
    return result.preparation if result else None
