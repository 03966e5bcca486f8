"""`_manifest.json`: what a stored directory is, and which files in it are ours and intact."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from kmeans_cli.errors import StoreError

FORMAT_VERSION = 1
MANIFEST = "_manifest.json"
SUCCESS = "_SUCCESS"
_PRODUCT = "kmeans-cli"
_REMAKE = "Run the command that wrote it again, with -ow."


@dataclass(frozen=True)
class Manifest:
    directory: Path
    kind: str  # "vectors", "clusters", "points", "result", ...
    files: dict[str, str]  # name -> checksum
    children: list[str]  # directories inside, each with a manifest of its own
    details: dict[str, Any]

    @property
    def fingerprint(self) -> str:
        """Changes when any file or detail changes."""
        return digest([self.files, self.details])

    def verified(self, name: str) -> Path:
        """The path of one of the files, once its contents are known to be as written."""
        path = self.directory / name
        if not path.is_file():
            raise StoreError(f"{path} is missing.", _REMAKE)
        if checksum(path) != self.files[name]:
            raise StoreError(f"{path} is cut off, damaged or edited.", _REMAKE)
        return path


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def digest(value: object) -> str:
    """A checksum of anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())


def write_json(path: Path, value: object, indent: int | None = None, durable: bool = False) -> None:
    """Write the file whole or not at all."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(json.dumps(value, indent=indent) + "\n", encoding="utf-8")
    if durable:
        sync(draft)
    draft.replace(path)
    if durable:
        sync(path.parent)


def seal(
    directory: Path,
    kind: str,
    details: dict[str, Any],
    files: dict[str, str] | Iterable[str],
    children: Iterable[str] = (),
) -> Manifest:
    """Mark a directory as finished. `files` holds names, or names with their checksums."""
    if not isinstance(files, dict):
        files = {name: checksum(directory / name) for name in files}
    manifest = Manifest(directory, kind, files, sorted(children), details)
    body = {"kind": kind, "files": files, "children": manifest.children, "details": details}
    header = {"product": _PRODUCT, "format": FORMAT_VERSION, "checksum": digest(body)}
    write_json(directory / MANIFEST, header | body)
    (directory / SUCCESS).touch()
    return manifest


def peek(directory: Path) -> Manifest | None:
    """The directory's manifest, finished or not, or None where it has none of ours."""
    path = directory / MANIFEST
    if not path.is_file():
        return None
    damaged = StoreError(f"{path} is cut off, damaged or edited.", "Move the directory away.")
    try:
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict) or stored.get("product") != _PRODUCT:
            return None
        if stored["format"] > FORMAT_VERSION:
            raise StoreError(
                f"{directory} has format version {stored['format']}, and this kmeans-cli reads "
                f"up to version {FORMAT_VERSION}.",
                "Upgrade kmeans-cli.",
            )
        body = {key: stored[key] for key in ("kind", "files", "children", "details")}
        if stored["checksum"] != digest(body):
            raise damaged
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged from None
    # -ow deletes what a manifest lists, so one from elsewhere must not reach out of its directory.
    if any(Path(name).name != name or name in ("", "..") for name in _names(body)):
        raise damaged
    return Manifest(directory, **body)


def _names(body: dict[str, Any]) -> list[str]:
    return [*body["files"], *body["children"]]


def read(directory: Path, kind: str) -> Manifest:
    """The manifest of a finished directory of the given kind."""
    if not directory.exists():
        raise StoreError(f"{directory} does not exist.", "Check the path.")
    manifest = peek(directory)
    hint = "Give the -o of a clustering command." if kind == "result" else "Check the path."
    if manifest is None:
        raise StoreError(f"{directory} holds no {kind} written by kmeans-cli.", hint)
    if manifest.kind != kind:
        raise StoreError(f"{directory} holds {named(manifest.kind)}, not {named(kind)}.", hint)
    if not (directory / SUCCESS).exists():
        raise StoreError(f"{directory} is unfinished: it has no {SUCCESS}.", _REMAKE)
    return manifest


def named(kind: str) -> str:
    return {"result": "a result", "group": "canopies"}.get(kind, kind)


def is_whole(directory: Path) -> bool:
    """Whether the directory is ours and finished, with every file as it was written."""
    try:
        stored = peek(directory)
        return bool(
            stored and (directory / SUCCESS).exists() and all(map(stored.verified, stored.files))
        )
    except StoreError:
        return False


def kind_of(path: Path) -> str | None:
    manifest = peek(path)
    return manifest.kind if manifest else None


def own_files(manifest: Manifest) -> Iterator[Path]:
    """The directory's own files, in an order that is safe to delete them in."""
    return (manifest.directory / name for name in (SUCCESS, *manifest.files, MANIFEST))


def owned_files(directory: Path) -> Iterator[Path]:
    """Every file that we wrote in the directory and in its children."""
    if not directory.is_symlink() and (manifest := peek(directory)):
        yield from own_files(manifest)
        for child in manifest.children:
            yield from owned_files(directory / child)


def sync(path: Path) -> None:
    """Wait until a file, or a directory's list of names, is on the disk."""
    if os.name == "posix":  # Elsewhere a directory cannot be opened, nor a read-only file synced.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def part_name(number: int, suffix: str) -> str:
    return f"part-{number:05d}.{suffix}"
