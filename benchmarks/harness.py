"""What the benchmarks share: test data, timing in a process of its own, and Markdown tables."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

COMMAND = [sys.executable, "-m", "kmeans_cli"]
# Some machines set these to work around old OpenBLAS builds. They would slow the peers.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)


def mixture(rows, columns, k, rng, dtype=np.float32, noise=0.5):
    """Overlapping Gaussians in at most 24 latent dimensions, plus noise in every column.

    There are twice as many as clusters, so that Lloyd's algorithm does not settle early.
    """
    latent = min(columns, 24)
    means = rng.standard_normal((2 * k, latent), np.float32)
    points = means[rng.integers(2 * k, size=rows)] + rng.standard_normal((rows, latent), np.float32)
    if columns > latent:
        points = points @ (rng.standard_normal((latent, columns), np.float32) / latent**0.5)
        points += noise * rng.standard_normal((rows, columns), np.float32)
    return points.astype(dtype, copy=False)


def uniform(rows, columns, k, rng, dtype=np.float32):
    return rng.random((rows, columns), dtype)


def photo_patches(rows, columns, k, rng, dtype=np.float32):
    """Real data of any shape: color patches of the two photographs that come with scikit-learn."""
    from sklearn.datasets import load_sample_images

    photos = np.stack(load_sample_images().images)
    side = int(np.ceil((columns / 3) ** 0.5))
    windows = np.lib.stride_tricks.sliding_window_view(photos, (side, side), axis=(1, 2))
    chosen = windows[tuple(rng.integers(size, size=rows) for size in windows.shape[:3])]
    return (chosen.transpose(0, 2, 3, 1).reshape(rows, -1)[:, :columns] / 255).astype(dtype)


def sse(points, centers):
    """In float64, by the same plain code for every contestant."""
    centers, total = np.asarray(centers, float), 0.0
    halves = (centers**2).sum(axis=1) / 2
    for start in range(0, len(points), 4096):
        piece = points[start : start + 4096].astype(float)
        total += ((piece - centers[(halves - piece @ centers.T).argmin(axis=1)]) ** 2).sum()
    return total


def best_time(work, repeats=3, enough=4.0):
    """The least of a few runs, and the last result. Slow work is not repeated."""
    times = []
    while len(times) < repeats and sum(times) < enough:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def watched(*command):
    """Seconds, and the most MiB of anonymous memory seen. Mapped files and code do not count."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, int((status.partition("RssAnon:")[2] or "0").split()[0]))
            time.sleep(0.002)
    if process.returncode:
        raise SystemExit(process.returncode)
    return time.perf_counter() - start, peak / 2**10


def in_own_process(script, *arguments):
    """The JSON that `script` prints last. Libraries' thread pools then stay apart."""
    return json.loads(run(sys.executable, script, *arguments).splitlines()[-1])


def peak_mib():
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would report the peak of the parent process too.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def heading(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
