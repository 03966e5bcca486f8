"""Files that are given by mistake where text is expected, and what to do with each."""

from __future__ import annotations

import re

from kmeans_cli.errors import InputError

UNPACK = "Unpack it, and give the files in it."
_EXPORT = "Export the table as CSV or Parquet, or the array as .npy."
_PICTURE = (
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,7}\0|II\*\0|MM\0\*"
    rb"|RIFF.{4}WEBP|BM.{4}\0{4}.{4}[\x0c-\x7c]\0{3}"
)
# The first bytes, what they mean, and the advice.
_KINDS = [
    (_PICTURE, "a picture", "To cluster its colors, pass --as pixels."),
    (rb"%PDF-\d", "a PDF document", "Save its table as CSV, or its text as a .txt file."),
    (rb"SQLite format 3\0", "an SQLite database", "Export a table with: sqlite3 -header -csv"),
    (rb"\x80[\x02\x03][(\]}c]|\x80[\x04\x05]\x95", "a Python pickle", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (rb"(RDX[23]\n)?X\n\0\0\0[\x02\x03]", "an R data file", _EXPORT),
    (rb".{257}ustar(\0|  \0)", "a tar archive", UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "an archive", UNPACK),
]
_PATTERNS = [(re.compile(magic, re.DOTALL), what, hint) for magic, what, hint in _KINDS]


def refuse_foreign(name: str, head: bytes) -> None:
    for pattern, what, hint in _PATTERNS:
        if pattern.match(head):
            raise InputError(f"{name} is {what}, not a table or plain text.", hint)
