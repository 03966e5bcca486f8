"""Time `clusterdump` beside pandas' `to_csv` of the same numbers, and `report` beside its run.

Ours is the whole process. pandas gets its table ready-made, and only writes it.

    python benchmarks/dumping.py [--rows 1000000] [--columns 32] [--report-rows 10000000]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import COMMAND, best_time, heading, mixture, row, run, watched

FORMATS = ["TEXT", "JSON", "CSV", "GRAPH_ML"]


def timed(*arguments):
    return watched(*COMMAND, *arguments, "-q")


def clustered(folder, rows, columns, k, rng):
    """The points, and the arguments of the command that has clustered them."""
    points = mixture(rows, columns, k, rng, np.float64).round(4)
    np.save(folder / "points.npy", points)
    arguments = "run", "-i", folder / "points.npy", "-o", folder / "output", "-k", k, "-ow"
    run(*COMMAND, *arguments, "-q")
    return points, arguments


def dumps(folder, rows, columns, k, rng):
    import pandas as pd

    points, _ = clustered(folder, rows, columns, k, rng)
    labels = pd.read_parquet(folder / "output/clusteredPoints").drop(columns="id")
    table = pd.concat([labels, pd.DataFrame(points)], axis=1)
    peer, _ = best_time(lambda: table.to_csv(folder / "dump", index=False))
    heading(f"Dump of {rows:,} x {columns}", "Seconds", "Speed", "MB", "Peak MiB")
    row("pandas to_csv", f"{peer:.2f}", "1.0x", megabytes(folder / "dump"), "")
    for form in FORMATS:
        dump = "clusterdump", "-i", folder / "output", "-of", form, "-o", folder / "dump"
        seconds, peak = min(timed(*dump) for _ in range(2))
        # CSV and GraphML hold no coordinates, so they have no ratio.
        ratio = f"{peer / seconds:.1f}x" if form in ("TEXT", "JSON") else ""
        row(form, f"{seconds:.2f}", ratio, megabytes(folder / "dump"), f"{peak:.0f}")


def reports(folder, rows, columns, k, rng):
    _, arguments = clustered(folder, rows, columns, k, rng)
    report = "report", "-i", folder / "output", "-o", folder / "report.html"
    heading(f"{rows:,} x {columns}, k={k}", "Seconds", "MB")
    row("run", f"{timed(*arguments)[0]:.2f}", "")
    row("report", f"{min(timed(*report) for _ in range(2))[0]:.2f}", megabytes(report[-1]))


def megabytes(path):
    return f"{path.stat().st_size / 1e6:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000, help="0 skips the dumps")
    parser.add_argument("--columns", type=int, default=32)
    parser.add_argument("--report-rows", type=int, default=10_000_000, help="0 skips the report")
    parser.add_argument("--report-columns", type=int, default=8)
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rng = np.random.default_rng(given.seed)
    with tempfile.TemporaryDirectory() as scratch:
        if given.rows:
            dumps(Path(scratch), given.rows, given.columns, given.k, rng)
            print()
        if given.report_rows:
            reports(Path(scratch), given.report_rows, given.report_columns, given.k, rng)
