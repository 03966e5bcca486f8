import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import dump_svmlight_file


def similar(cli, *flags):
    return pd.read_csv(io.StringIO(cli("similar", "--model", "out", *flags).stdout))


@pytest.mark.parametrize("name", ["in.npy", "in.svm"])
def test_neighbors_equal_a_full_search_with_ties_in_row_order(cli, name):
    points = np.random.default_rng(0).integers(0, 9, (9000, 4)).astype(float)
    np.save("in.npy", points)
    dump_svmlight_file(points, np.zeros(9000), "in.svm")
    cli("run", "-i", name, "-o", "out", "-k", 30, "-dm", "manhattan", "-x", 2, "--init", "random")
    labels = pq.read_table("out/clusteredPoints")["cluster"].to_numpy()
    distances = cdist(points, points[[8500]], "cityblock")[:, 0]
    order = np.argsort(distances, kind="stable")
    order = order[order != 8500]
    found = similar(cli, "--row", 8500, "-n", 200)
    assert_array_equal(found["row"], order[labels[order] == labels[8500]][:200])
    assert_allclose(found["distance"], distances[found["row"]])
    assert_array_equal(similar(cli, "--row", 8500, "-n", 200, "--any-cluster")["row"], order[:200])


@pytest.fixture
def films(cli):
    rows = "007,0,a\n7,1,=b\nx,3,c\ntwin,100,d\ntwin,101,e\nfar,130,f\ngap,,g\n"
    Path("in.csv").write_text(f"film,v,title\n{rows}")
    flags = "--id film --keep title --missing drop --outlier-quantile 0.8 -dm euclidean"
    cli("run", "-i", "in.csv", "-o", "out", "-k", 2, *flags.split())


def test_an_id_is_matched_as_text_and_kept_columns_follow(cli, films):
    done = cli("similar", "--model", "out", "--id", "007")
    lines = [line.split(",") for line in done.stdout.splitlines()]
    assert [(line[1], *line[3:]) for line in lines[1:]] == [("7", "1", "'=b"), ("x", "3", "c")]
    assert "has 2 other rows" in done.stderr and "1 cell" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--id 07", "no row with id '07'"),
        ("--id twin", "2 rows have id 'twin': 3, 4"),
        ("--id far", "--any-cluster"),
        ("--row 6", "dropped"),
    ],
)
def test_a_row_that_is_not_one_member_is_refused(cli, films, flags, message):
    assert message in cli("similar", "--model", "out", *flags.split(), exits=1).stderr


def test_a_row_alone_has_only_a_header_and_ids_must_exist(cli):
    Path("in.txt").write_text("0\n1\n50\n")
    cli("run", "-i", "in.txt", "-o", "out", "-k", 2)
    assert cli("similar", "--model", "out", "--row", 2).stdout == "row,id,cluster,distance\n"
    assert "--row" in cli("similar", "--model", "out", "--id", "a", exits=1).stderr
    cli("similar", "--model", "out", exits=2)
