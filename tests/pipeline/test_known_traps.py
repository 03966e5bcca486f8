"""Faults that users of other clustering tools report, and that no other test here pins down."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.results import final_clusters, points, summary, write_blobs


def test_ids_are_kept_as_written_and_are_no_feature(cli):
    Path("in.csv").write_text("id,x\n007,1\n008,2\nA9,50\n")
    cli("run", "-i", "in.csv", "-o", "out", "-k", 2)

    assert points("out")["id"] == ["007", "008", "A9"]
    assert points("out")["cluster"] == [0, 0, 1]


def test_columns_keep_their_names_when_others_are_skipped(cli):
    Path("in.csv").write_text("id,name,a,b\n1,p,2,30\n2,q,4,50\n")

    assert "c=[a:3.000, b:40.000]" in cli("run", "-i", "in.csv", "-o", "out", "-k", 1).stdout


def assert_labels_follow_the_final_centers(cli, rows):
    centers = np.array(final_clusters("out")["center"])
    nearest = ((rows[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
    assert points("out")["cluster"] == nearest.tolist()
    assert summary("out")["sizes"] == np.bincount(nearest, minlength=len(centers)).tolist()
    cli("predict", "--model", "out", "-i", "in.txt", "-o", "labels.parquet")
    assert pq.read_table("labels.parquet").to_pydict() == points("out")


def test_a_run_that_stops_at_the_limit_labels_by_its_final_centers(cli):
    rows = write_blobs("in.txt")
    cli("run", "-i", "in.txt", "-o", "out", "-k", 5, "--init", "random", "-x", 1)

    assert not summary("out")["converged"]
    assert_labels_follow_the_final_centers(cli, rows)
    table = cli("clusterdump", "-i", "out", "-of", "TABLE").stdout.splitlines()[1:]
    assert [int(line.split()[1]) for line in table] == summary("out")["sizes"]
    members = [rows[np.array(points("out")["cluster"]) == id] for id in range(5)]
    spreads = [np.sqrt(it.var(axis=0).sum()) for it in members]
    assert [float(line.split()[3]) for line in table] == pytest.approx(spreads, abs=0.005)


@pytest.mark.parametrize("passes", [1, 300])
def test_a_run_that_refills_a_cluster_labels_by_its_final_centers(cli, passes):
    # All the means of a random partition lie between the two groups, and most attract no row.
    rows = np.concatenate([np.arange(20), 1000 + np.arange(20)])[:, None]
    np.savetxt("in.txt", rows)
    cli("run", "-i", "in.txt", "-o", "out", "-k", 5, "--init", "partition", "-x", passes)

    seeds = np.array(pq.read_table("out/clusters-0")["center"].to_pylist())
    assert len(set(np.abs(rows - seeds.T).argmin(axis=1))) < 5
    assert all(summary("out")["sizes"]) or passes == 1
    assert_labels_follow_the_final_centers(cli, rows)


def test_the_silhouette_of_a_million_rows_is_sampled_in_bounded_memory(cli):
    np.save("in.npy", np.tile([0.0, 1, 10, 11], 250_000))
    Path("seeds.txt").write_text("0\n10\n")
    cli("kmeans", "-i", "in.npy", "-c", "seeds.txt", "-o", "out")
    flags = "evaluate", "-i", "out", "-of", "JSON", "--threads", 1
    cli(*flags, "--sample", 100)  # Loading the kernels is not to count.

    tracemalloc.start()
    try:
        found = json.loads(cli(*flags).stdout)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert found["silhouette_sampled"] and peak < 100e6
    assert found["silhouette"] == pytest.approx(1 - (0.5 / 10.5 + 0.5 / 9.5) / 2, abs=0.005)


def test_the_constant_columns_of_a_public_table_stay_zero(cli, reference):
    table = reference / "data/customers/ifood_customers.csv"
    flags = "--scale", "zscore", "--missing", "drop", "-k", 2
    said = cli("run", "-i", table, "-o", "out", *flags).stderr

    assert "Constant, and so 0 after scaling: Z_CostContact, Z_Revenue" in said
    assert (np.array(final_clusters("out")["center"]) == 0).all(axis=0).sum() == 2
