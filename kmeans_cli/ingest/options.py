"""The input flags. This module imports nothing heavy, because `--help` loads it."""

from __future__ import annotations

from dataclasses import dataclass

# Each name is a module of `formats`, with the file extensions that choose it.
FORMATS = {
    "csv": (".csv", ".tsv", ".tab"),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    "npy": (".npy",),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "xlsx": (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"),
    "svmlight": (".svm", ".svmlight", ".libsvm"),
    "seqfile": (".seq",),
}

# The choices of --as. Each names a module with the functions that `vectorize.Maker` describes.
MAKERS = {
    "table": "kmeans_cli.ingest.table.maker",
}

# The options that say how a file is parsed, and may differ between training and new data.
FORMAT_FIELDS = ("format", "delimiter", "decimal", "encoding", "header", "skip_rows", "sheet")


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

    missing: str = "error"
    scale: str = "none"
    normalize: str | None = None
    unique: bool = False
    dtype: str | None = None
    kind: str | None = None  # --as

    def parsing_only(self) -> InputOptions:
        return InputOptions(**{name: getattr(self, name) for name in FORMAT_FIELDS})
