"""Through the command, the answers that Apache Mahout 0.13 gave for the same centers and flags."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

CASES = Path(__file__).parent / "fixtures" / "mahout"
FLAGS = {
    "convergence_delta": "-cd",
    "max_iter": "-x",
    "outlier_threshold": "--outlierThreshold",
    "exponent": "--exponent",
}
CANOPY_FLAGS = {"t1": "-t1", "t2": "-t2", "t3": "-t3", "t4": "-t4", "cluster_filter": "-cf"}


def flags_of(case, table):
    return [word for key, flag in table.items() if key in case for word in (flag, case[key])]


def run_case(cli, directory):
    case = json.loads((directory / "case.json").read_text())
    measure = ["-dm", f"org.apache.mahout.common.distance.{case['measure']}"]
    if "weights" in case:
        measure += ["--measure-weights", ",".join(map(str, case["weights"]))]
    if "inverse_covariance" in case:
        np.savetxt("matrix.txt", case["inverse_covariance"])
        measure += ["--inverse-covariance", "matrix.txt"]
    cli("vectorize", "-i", directory / "points.txt", "-o", "vectors")
    common = ["-i", "vectors", "-cl", "-xm", case.get("method", "mapreduce")]
    if case["algorithm"] == "canopy":
        cli("canopy", *common, "-o", "out", *measure, *flags_of(case, CANOPY_FLAGS))
    elif case["algorithm"] == "canopy+kmeans":
        cli("canopy", *common, "-o", "first", *measure, *flags_of(case, CANOPY_FLAGS))
        # No -dm: the canopies pass their measure on.
        cli("kmeans", *common, "-o", "out", "-c", "first/clusters-0-final", *flags_of(case, FLAGS))
    else:
        seeds = directory / "seeds.txt"
        cli("kmeans", *common, "-o", "out", "-c", seeds, *measure, *flags_of(case, FLAGS))
    return case


def check_case(cli, directory):
    case = run_case(cli, directory)
    expected, bugs = (
        json.loads((directory / "expected.json").read_text()),
        case.get("mahout_bug_fields", []),
    )
    assert [path.name for path in Path("out").glob("*-final")] == [expected["final_dir"]]
    clusters = pq.read_table(Path("out") / expected["final_dir"]).to_pydict()
    points = pq.read_table("out/clusteredPoints").to_pydict()

    assert_allclose(clusters["center"], expected["centers"], rtol=1e-9, atol=1e-9)
    if "radii" not in bugs:
        assert_allclose(clusters["radius"], expected["radii"], rtol=1e-9, atol=1e-9)
    if "counts" not in bugs:
        assert clusters["n"] == expected["counts"]
    prefixes, ids = zip(*(name.split("-") for name in expected["identifiers"]), strict=True)
    assert clusters["id"] == list(map(int, ids))
    assert clusters["converged"] == [prefix == "VL" for prefix in prefixes]
    assert points["cluster"] == [[*clusters["id"], -1][at] for at in expected["assignments"]]
    kept = np.array(expected["assignments"]) >= 0
    theirs = np.array(expected["distances"], float)
    assert_allclose(np.array(points["distance"])[kept], theirs[kept], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "name", sorted(p.name for p in CASES.iterdir() if p.name.startswith(("kmeans", "canopy")))
)
def test_generated_case(cli, name):
    check_case(cli, CASES / name)


def test_synthetic_control(cli, reference):
    check_case(cli, reference / "mahout" / "cases" / "synthetic-control")


def test_an_emptied_cluster_reports_no_members_where_mahout_reports_stale_ones(cli):
    run_case(cli, CASES / "kmeans-emptied-later")

    clusters = pq.read_table(next(Path("out").glob("*-final"))).to_pydict()
    assert clusters["n"][1] == 0
    assert not any(clusters["radius"][1])
