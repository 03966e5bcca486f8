"""How many threads and how much memory a job may use."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Resources:
    threads: int
    memory: int  # bytes
    scheduler: str | None = None  # a Dask cluster; None keeps the work in this process

    @classmethod
    def choose(
        cls, threads: int | None = None, memory: int | None = None, scheduler: str | None = None
    ) -> "Resources":
        """Defaults: every usable CPU, and half of what the machine or container allows."""
        memory = memory or _memory_limit() // 2
        # A thread holds a few working copies of a block, so little memory means fewer threads.
        return cls(min(threads or _usable_cpus(), max(1, memory // 2**28)), memory, scheduler)


def _usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("cpu.max"), _numbers("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")]
    return min([cpus] + [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2])


def _memory_limit() -> int:
    limits = [*_limits("memory.max"), _numbers("memory/memory.limit_in_bytes")]
    if hasattr(os, "sysconf"):
        limits.append([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")])
    return min((limit[0] for limit in limits if limit), default=2**33)


def _limits(name: str) -> list[list[int]]:
    """A cgroup v2 setting in this process's group and in each group above it."""
    own = [line[4:] for line in _text(Path("/proc/self/cgroup")).split() if line.startswith("0::/")]
    group = Path(own[0] if own else "")
    return [_numbers(str(level / name)) for level in (group, *group.parents)]


def _numbers(*names: str) -> list[int]:
    """The numbers in cgroup files. "max" and -1 mean no limit, and are left out."""
    return [int(word) for name in names for word in _text(_CGROUP / name).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
