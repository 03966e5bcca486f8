"""The input flags. This module imports nothing heavy, because `--help` loads it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class Format(NamedTuple):
    reader: str  # A module of `formats` with `open_table(source, options)`.
    suffixes: tuple[str, ...]
    magic: bytes = b""  # A pattern for the first bytes, which outranks the extension.
    looks: bytes = b""  # A weaker one, tried where the extension says nothing.


_COMMENTS = rb"(?:\xef\xbb\xbf)?(?:\s|(?:#|//)[^\n]*+\n)*+"
_PAIRS = rb"(?:[-+.\d]++\s*\n)*+(?:[-+.,\w]++[ \t]++)?(?:(?:qid|\d++)(?::[-+.\w]*+)[ \t]*+)++"

FORMATS = {
    "csv": Format("delimited", (".csv", ".tsv", ".tab")),
    "parquet": Format("parquet", (".parquet", ".pq"), rb"PAR1[\0-\x1f]"),
    "arrow": Format("arrow", (".arrow", ".arrows", ".feather"), rb"ARROW1\0|\xff{4}"),
    "npy": Format("npy", (".npy",), rb"\x93NUMPY"),
    "jsonl": Format(
        "jsonl", (".jsonl", ".ndjson", ".json"), looks=_COMMENTS + rb'\{\s*"|\[\s*[-\d{\[]'
    ),
    "xlsx": Format("workbook", (".xlsx", ".xlsm", ".ods"), rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "svmlight": Format(
        "svmlight",
        (".svm", ".svmlight", ".libsvm"),
        looks=_COMMENTS + _PAIRS + rb"(?:[#\r\n]|\d*\Z)",
    ),
    "seqfile": Format("seqfile", (".seq",), rb"SEQ\x06"),
}

# The choices of --as. Each names a module with the functions that `vectorize.Maker` describes.
MAKERS = {
    "table": "kmeans_cli.ingest.table.maker",
}


@dataclass(frozen=True)
class InputOptions:
    """One field for each flag. Columns are as typed: names, numbers and ranges, with commas."""

    format: str | None = None
    delimiter: str | None = None  # " " stands for any run of blanks
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None

    columns: str | None = None
    ignore: str | None = None
    id: str | None = None
    keep: str | None = None
    row_weight: str | None = None
    categorical: str | None = None
    text_column: str | None = None

    missing: str | None = None
    scale: str | None = None
    normalize: str | None = None
    unique: bool = False
    dtype: str | None = None
    kind: str | None = None  # --as
