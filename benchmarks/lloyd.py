"""Lloyd's algorithm beside its peers: the same data, the same centers and the same passes.

python benchmarks/lloyd.py                          # five fixed shapes
python benchmarks/lloyd.py --random 6 --seed 41     # shapes drawn between them
python benchmarks/lloyd.py --shape 500000,32,100,30 --peers scikit-learn
"""

import argparse
import importlib.util
import json
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np

# rows, columns, k, passes
SHAPES = [
    (2_000_000, 3, 64, 30),
    (1_000_000, 16, 20, 30),
    (500_000, 32, 100, 30),
    (200_000, 128, 256, 20),
    (60_000, 768, 1000, 10),
]
DATA = {"mixture": harness.mixture, "uniform": harness.uniform, "photos": harness.photo_patches}


def ours(points, centers, passes):
    import kmeans_cli

    result = kmeans_cli.cluster(points, init=centers, max_iter=passes, convergence_delta=0)
    return result.centers, result.iterations


def estimator(module):
    def fit(points, centers, passes):
        model = importlib.import_module(module).KMeans(
            len(centers), init=centers, n_init=1, tol=0, max_iter=passes
        )
        return model.fit(points).cluster_centers_, model.n_iter_

    return fit


def faiss(points, centers, passes):
    import faiss

    model = faiss.Kmeans(
        points.shape[1],
        len(centers),
        niter=passes,
        max_points_per_centroid=10**8,
        min_points_per_centroid=1,
    )
    model.train(points, init_centroids=centers)
    return model.centroids, len(model.obj)


def superkmeans(points, centers, passes):
    """It draws its own centers, and prunes approximately."""
    from superkmeans import SuperKMeans

    exact = {"hierarchical": False, "sampling_fraction": 1.0, "early_termination": False}
    model = SuperKMeans(
        len(centers), points.shape[1], iters=passes, max_points_per_cluster=10**6, **exact
    )
    return model.train(points), passes


# name: the module that it needs, its fit, and whether it can work in float64
CONTESTANTS = {
    "kmeans-cli": ("kmeans_cli", ours, True),
    "scikit-learn": ("sklearn", estimator("sklearn.cluster"), True),
    "scikit-learn-intelex": ("sklearnex", estimator("sklearnex.cluster"), True),
    "faiss": ("faiss", faiss, False),
    "SuperKMeans": ("superkmeans", superkmeans, False),
}


def time_one(name, directory, passes):
    points, centers = (np.load(Path(directory) / file) for file in ("points.npy", "centers.npy"))
    fit = CONTESTANTS[name][1]
    fit(points[:20_000], centers, 2)  # imports, thread pools and compiling
    seconds, (found, done) = harness.best_time(lambda: fit(points, centers, int(passes)))
    peak = harness.peak_mib()
    print(json.dumps([seconds, int(done), harness.sse(points, found), peak]))


def random_shape(rng):
    """Between two neighboring fixed shapes, with k drawn anew within a factor of two."""
    at = rng.uniform(0, len(SHAPES) - 1)
    shape = [np.exp(np.interp(at, range(len(SHAPES)), column)) for column in np.log(SHAPES).T]
    shape[2] = np.clip(shape[2] * 2 ** rng.uniform(-1, 1), 20, 1000)
    return tuple(round(float(size)) for size in shape)


def compare(shape, kind, dtype, peers, rng):
    rows, columns, k, passes = shape
    points = DATA[kind](rows, columns, k, rng, np.dtype(dtype))
    distinct = np.unique(points[rng.choice(rows, 4 * k, replace=False)], axis=0)
    names = ["kmeans-cli", *(name for name in peers if dtype == "float32" or CONTESTANTS[name][2])]
    with tempfile.TemporaryDirectory() as directory:
        np.save(Path(directory) / "points.npy", points)
        np.save(Path(directory) / "centers.npy", rng.permutation(distinct)[:k])
        results = [
            harness.in_own_process(__file__, "--one", name, directory, passes) for name in names
        ]
    case = f"{rows:,} x {columns}, k={k}, {kind}, {dtype}"
    for name, (seconds, done, sse, peak) in zip(names, results, strict=True):
        ratio = f"{seconds / results[0][0]:.1f}"
        harness.row(case, name, f"{seconds:.2f}", ratio, done, f"{sse:.7g}", f"{peak:.0f}")
        case = ""


def main():
    installed = [
        name for name, (module, *_) in CONTESTANTS.items() if importlib.util.find_spec(module)
    ]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--random", type=int, default=0, metavar="N", help="draw N shapes")
    parser.add_argument("--shape", action="append", metavar="ROWS,COLUMNS,K,PASSES")
    parser.add_argument("--data", nargs="+", choices=DATA, default=["mixture"])
    parser.add_argument("--dtype", nargs="+", choices=["float32", "float64"], default=["float32"])
    parser.add_argument("--peers", nargs="*", choices=installed[1:], default=installed[1:])
    given = parser.parse_args()
    rng = np.random.default_rng(given.seed)
    shapes = [tuple(map(int, shape.split(","))) for shape in given.shape or []]
    shapes += [random_shape(rng) for _ in range(given.random)]
    harness.heading("Case", "Program", "Seconds", "Times ours", "Passes", "SSE", "Peak MiB")
    for shape in shapes or SHAPES:
        for kind in given.data:
            for dtype in given.dtype:
                compare(shape, kind, dtype, given.peers, rng)


if __name__ == "__main__":
    time_one(*sys.argv[2:]) if sys.argv[1:2] == ["--one"] else main()
