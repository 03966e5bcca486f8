"""One writer for each output. The system frees the lock of a process that dies."""

import contextlib
import os
import platform
import time
from collections.abc import Iterator
from pathlib import Path

from kmeans_cli.errors import LockedError
from kmeans_cli.store import layout


@contextlib.contextmanager
def locked(output: Path, wait: float = 0) -> Iterator[None]:
    from filelock import FileLock, Timeout  # Imported late: readers seldom need it.

    path, holder = output / layout.LOCK, output / f"{layout.LOCK}.holder"
    lock = FileLock(path, timeout=wait)
    try:
        lock.acquire()
    except Timeout:
        name = "another process"
        with contextlib.suppress(OSError):
            name = holder.read_text(encoding="utf-8", errors="replace") or name
        raise LockedError(
            f"{output} is being written by {name}.", "Wait for it to end, or choose another -o."
        ) from None
    try:
        since = time.strftime("%Y-%m-%d %H:%M:%S")
        holder.write_text(
            f"process {os.getpid()} on {platform.node()}, since {since}", encoding="utf-8"
        )
        yield
    finally:
        # Deleted while still held: filelock retries if the file that it locked is gone.
        for file in (holder, path):
            with contextlib.suppress(OSError):
                file.unlink()
        lock.release()
