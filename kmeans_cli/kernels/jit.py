"""The decorators that compile kernels, and a disk cache that cannot serve stale or mixed code."""

import ctypes
import functools
import hashlib
import math
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from kmeans_cli import events

_HERE = Path(__file__).parent
_KERNEL_IMPORT = re.compile(r"^from kmeans_cli\.kernels(?:\.(\w+) import| import ([\w, ]+))", re.M)

# Kernels never allocate, which lets Numba leave out reference counting: its atomic operations
# would cost more than the arithmetic of a short row. No fastmath: sums keep their written order.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def kernel(function: Callable[..., Any], nogil: bool = True) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and must not allocate.

    Taking the GIL back from another thread can cost 25 microseconds, so a pass makes few calls.
    """
    compiled = numba.njit(nogil=nogil, no_cfunc_wrapper=True, **_OPTIONS)(function)
    compiled._cache = _KernelCache(function)
    return compiled


def brief_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that is done before another thread could wake, and so keeps the GIL."""
    return kernel(function, nogil=False)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function into the kernels that call it. To Python it stays a plain function."""
    return register_jitable(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def readonly(array: Any) -> Any:
    """A read-only view. Numba would otherwise compile once for mapped and once for other arrays."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, with a line after them that may be read.

    A vector that straddles two lines costs two loads.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 128, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class _KernelCache:
    """Numba's cache, in a folder named by the kernel's sources, and never a reason to fail."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _disk(self) -> FunctionCache | None:
        usual = numba.config.CACHE_DIR
        try:
            folder = _cache_root() / _source_hash(self._function.__module__.rpartition(".")[2])
            numba.config.CACHE_DIR = str(folder)
            numba.config.CACHE_LOCATOR_CLASSES = "UserProvidedCacheLocator"
            return FunctionCache(self._function)
        except RuntimeError:  # No home, or nowhere to write.
            return None
        finally:
            numba.config.CACHE_DIR = usual
            numba.config.CACHE_LOCATOR_CLASSES = ""

    @property
    def cache_path(self) -> str | None:
        return self._disk.cache_path if self._disk else None

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The public method first imports all that Numba compiles with, which takes 0.3 s.
        code = self._guarded(lambda disk: disk._load_overload(signature, context))
        if code is None:
            _announce_compiling(self._disk is not None)
        return code

    def save_overload(self, signature: Any, code: Any) -> None:
        self._guarded(lambda disk: disk.save_overload(signature, code))

    def _guarded(self, action: Callable[[FunctionCache], Any]) -> Any:
        if self._disk is None:
            return None
        from filelock import FileLock

        folder = Path(self._disk.cache_path)
        try:
            # Unlocked, two first runs could claim the same file for different argument types.
            with FileLock(folder / "lock", timeout=10):
                try:
                    return action(self._disk)
                except (EOFError, pickle.UnpicklingError):
                    self._disk.flush()
        except OSError as error:
            events.detail(f"The kernel cache in {folder} cannot be used: {error}")
        return None


def _cache_root() -> Path:
    if chosen := os.environ.get("KMEANS_CLI_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kmeans-cli"


@functools.cache
def _source_hash(module: str) -> str:
    """Covers the kernel modules that `module` imports too, which Numba's own check ignores."""
    source = (_HERE / f"{module}.py").read_text(encoding="utf-8")
    digest = hashlib.sha256(f"{numba.__version__} {sys.version} {source}".encode())
    for dotted, listed in _KERNEL_IMPORT.findall(source):
        for imported in (dotted or listed).split(", "):
            digest.update(_source_hash(imported).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _announce_compiling(kept: bool) -> None:
    later = (
        "Later runs start at once."
        if kept
        else "To keep them, set KMEANS_CLI_CACHE_DIR to a writable directory."
    )
    events.note(f"Compiling kernels for this processor. {later}")
