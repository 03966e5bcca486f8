"""A command's single output file, such as a dump: whole or not at all."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from kmeans_cli.errors import StoreError
from kmeans_cli.store import manifest
from kmeans_cli.store.result import Result


@contextlib.contextmanager
def output_file(path: Path | None, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """Bytes go to standard output, or replace `path` once the block ends without an error."""
    if path is None or str(path) in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.is_dir():
        raise StoreError(
            f"{path} is a directory, but -o names a file to write.", "Choose another -o."
        )
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    stored = manifest.peek(target.parent)
    inputs = [place for given in inputs for place in (given, *_made_from(given))]
    if any(target == given.resolve() for given in inputs) or (
        stored and target in manifest.own_files(stored)
    ):
        raise StoreError(f"{path} is an input, or part of a stored result.", "Choose another -o.")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        manifest.sync(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _made_from(path: Path) -> list[Path]:
    """The raw input of the result that `path` is, or is a part of."""
    for directory in (path, path.parent):
        if manifest.kind_of(directory) == "result":
            return list(map(Path, Result(directory).summary["settings"]["inputs"]))
    return []
