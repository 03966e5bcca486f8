"""Text: k-means against scikit-learn, `components` against a blocked SciPy product, and quality.

    python benchmarks/text.py [documents] [queries] [quality] [--scale 0.1] [--no-peer]

Times are of whole processes, text in and labels out. `quality` needs KMEANS_CLI_REFERENCE.
"""

import argparse
import csv
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import heading, in_own_process, peak_mib, row

WORD = r"[a-z0-9]+"


def vocabulary(size, rng):
    syllables = np.array([a + b for a in "bcdfghjklmnprstvwz" for b in "aeiou"])
    words = dict.fromkeys(map("".join, rng.choice(syllables, (2 * size, 3))))
    return np.array(list(words)[:size], object)


def zipf(size, shape, rng):
    cumulative = np.cumsum(1 / (np.arange(size) + 3))
    return np.searchsorted(cumulative, rng.random(shape) * cumulative[-1])


def write_documents(path, count, rng, topics=100, size=100_000):
    """10 to 50 words: a quarter from the topic's 500, and the rest from the whole language."""
    words, truth = vocabulary(size, rng), rng.integers(topics, size=count)
    own = rng.integers(100, size // 4, size=(topics, 500))
    with path.open("w") as file:
        for chosen in np.array_split(truth, count // 20_000 + 1):
            shape = len(chosen), 50
            topical = own[chosen[:, None], zipf(500, shape, rng)]
            drawn = words[np.where(rng.random(shape) < 0.25, topical, zipf(size, shape, rng))]
            lengths = rng.integers(10, 51, len(chosen))
            file.writelines(" ".join(it[:n]) + "\n" for it, n in zip(drawn, lengths, strict=True))
    return truth


def write_queries(path, count, rng, size=200_000):
    """Rewordings of a quarter as many needs: 2 to 6 words, each replaced one time in six."""
    words, shape = vocabulary(size, rng), (count, 6)
    needs, chosen = zipf(size, (count // 4, 6), rng), rng.integers(count // 4, size=count)
    drawn = words[np.where(rng.random(shape) < 1 / 6, zipf(size, shape, rng), needs[chosen])]
    lengths = 2 + (chosen % 4) + rng.integers(2, size=count)
    path.write_text("".join(" ".join(it[:n]) + "\n" for it, n in zip(drawn, lengths, strict=True)))


def ours(path, *flags):
    from click.testing import CliRunner

    from kmeans_cli.cli.main import command_line

    words = [*flags, "-i", path, "-o", f"{path}.out", "-ow", "-q"]
    done = CliRunner().invoke(command_line, words, catch_exceptions=False)
    assert done.exit_code == 0, done.stderr


def scikit_learn(path, k, seed=0):
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer

    with Path(path).open(encoding="utf-8") as lines:
        vectors = TfidfVectorizer(stop_words="english").fit_transform(lines)
    np.save(f"{path}.npy", KMeans(int(k), random_state=int(seed)).fit_predict(vectors))


def scipy_product(path, threshold, block=1000):
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from sklearn.feature_extraction.text import CountVectorizer

    with Path(path).open(encoding="utf-8") as lines:
        sets = CountVectorizer(token_pattern=WORD, binary=True, dtype=np.int32).fit_transform(lines)
    sizes, pairs = np.diff(sets.indptr), []
    for start in range(0, len(sizes), block):
        shared = (sets[start : start + block] @ sets[: start + block].T).tocoo()
        union = sizes[shared.row + start] + sizes[shared.col] - shared.data
        linked = shared.data / union >= float(threshold)
        pairs.append([shared.row[linked] + start, shared.col[linked]])
    ends = np.hstack(pairs)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(sizes),) * 2)
    np.save(f"{path}.npy", connected_components(graph, directed=False)[1])


CONTESTANTS = {"ours": ours, "scikit-learn": scikit_learn, "SciPy": scipy_product}


def contest(name, path, *arguments):
    """Seconds, peak MiB and labels."""
    import pyarrow.parquet as pq

    start = time.perf_counter()
    peak = in_own_process(__file__, "--as-process", name, path, *arguments)
    seconds = time.perf_counter() - start
    if name != "ours":
        return seconds, peak, np.load(f"{path}.npy")
    return seconds, peak, pq.read_table(f"{path}.out/clusteredPoints")["cluster"].to_numpy()


def documents(folder, scale, peer):
    from sklearn.metrics import normalized_mutual_info_score as nmi

    path, count = folder / "documents.txt", int(500_000 * scale)
    truth = write_documents(path, count, np.random.default_rng(0))
    heading(f"{count:,} documents, k=100", "Seconds", "Peak MiB", "NMI")
    entrants = [("ours", "kmeans", "--as", "text", "-k", 100, "-cl"), ("scikit-learn", 100)]
    for name, *arguments in entrants[: 1 + peer]:
        seconds, peak, labels = contest(name, path, *arguments)
        row(name, f"{seconds:.1f}", f"{peak:.0f}", f"{nmi(truth, labels):.3f}")


def queries(folder, scale, peer):
    from sklearn.metrics import adjusted_rand_score

    heading("Queries at Jaccard 0.6", "Tool", "Seconds", "Peak MiB", "Groups")
    for count, both in ((int(200_000 * scale), peer), (int(1_000_000 * scale), False)):
        write_queries(path := folder / "queries.txt", count, np.random.default_rng(0))
        found = []
        for name, *arguments in [("ours", "components", "--jaccard", 0.6), ("SciPy", 0.6)][
            : 1 + both
        ]:
            seconds, peak, labels = contest(name, path, *arguments)
            row(f"{count:,}", name, f"{seconds:.1f}", f"{peak:.0f}", f"{labels.max() + 1:,}")
            found.append(labels)
        assert adjusted_rand_score(found[0], found[-1]) == 1, "the groups differ"


def quality(folder, scale, peer):
    from sklearn.metrics import normalized_mutual_info_score as nmi

    if not (reference := os.environ.get("KMEANS_CLI_REFERENCE")):
        return
    data = Path(reference, "data/text")
    titles = (data / f"stackoverflow_{it}.txt" for it in ("titles", "labels"))
    with (data / "banking77_test.csv").open(encoding="utf-8") as file:
        banking = zip(*list(csv.reader(file))[1:], strict=True)
    sets = {
        "Titles": [it.read_text("utf-8").removesuffix("\n").split("\n") for it in titles],
        "Banking": banking,
    }
    heading("Set, 5 seeds", "Tool", "Mean NMI", "Range", "Largest cluster")
    for title, (texts, truth) in sets.items():
        path, k = folder / "set.txt", len(set(truth))
        path.write_text("".join(" ".join(it.split()) + "\n" for it in texts), "utf-8")
        entrants = [("ours", "kmeans", "--as", "text", "-k", k, "-cl", "-rs"), ("scikit-learn", k)]
        for name, *arguments in entrants[: 1 + peer]:
            runs = [contest(name, path, *arguments, seed)[2] for seed in range(5)]
            scores = [nmi(truth, labels) for labels in runs]
            largest = max(np.bincount(labels + 1).max() for labels in runs) / len(truth)
            spread = f"{min(scores):.3f} to {max(scores):.3f}"
            row(title, name, f"{np.mean(scores):.3f}", spread, f"{largest:.1%}")


def main():
    if sys.argv[1:2] == ["--as-process"]:
        CONTESTANTS[sys.argv[2]](*sys.argv[3:])
        print(json.dumps(peak_mib()))
        return
    parts = {part.__name__: part for part in (documents, queries, quality)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_queries(warm := Path(scratch, "warm.txt"), 30_000, np.random.default_rng(1), 5000)
        ours(str(warm), "components", "--jaccard", "0.6")  # Compiles the kernels, if need be.
        ours(str(warm), "kmeans", "--as", "text", "-k", "5", "-cl")
        for name in options.parts:
            parts[name](Path(scratch), options.scale, not options.no_peer)
            print()


if __name__ == "__main__":
    main()
