import io
import json
import re

import pandas as pd
import pytest


@pytest.mark.parametrize("name", ["dense", "dense-float32", "named-sparse", "sparse-random"])
def test_sequence_files_print_their_recorded_contents(cli, fixtures, name):
    records = json.loads((fixtures / f"seqfiles/{name}.json").read_text())["records"]
    dump = "vectordump", "-i", fixtures / f"seqfiles/{name}.seq"
    lines, rows = cli(*dump, "-p", "true").stdout.splitlines(), cli(*dump, "-c").stdout.splitlines()
    for record, line, row in zip(records, lines, rows, strict=True):
        key, entries = line.split("\t")
        values = record["vector"]["values"]
        assert key == str(record["key"])
        found = {int(at): float(value) for at, value in re.findall(r"(\d+):([^,}]+)", entries)}
        assert found == {at: value for at, value in enumerate(values) if value}
        assert [float(cell) for cell in row.split(",")] == values


def test_csv_gives_back_the_table_that_was_scaled(cli, segments):
    text = cli("vectordump", "-i", "out/data", "--csv", "--printKey").stdout
    back = pd.read_csv(io.StringIO(text), dtype={"id": str})
    assert back.equals(segments[["id", "age", "pay", "visits"]])


@pytest.mark.parametrize(
    ("flags", "printed"),
    [
        ("", "{0:1.0,2:-3.0}\n{}\n{0:2.0,1:5.0E-4,2:7.5}\n"),
        ("-sort true -vs 2 -q true", "{0:1.0,2:-3.0}\n{}\n{2:7.5,0:2.0}\n"),
        ("-vs 1 -c false -u true", "{0:1.0}\n{}\n{0:2.0}\n"),
        ("-ni 1 -p", "0\t{0:1.0,2:-3.0}\n"),
        ("-fi 2 1 -N", "1\n2\n"),
        ("-sz -ni 2", "0:3\n1:3\n"),
        ("-c -n -ni 1", "#0\n1.0,0.0,-3.0\n"),
        ("-d terms.txt -dt text -ni 1", "{ant:1.0,cat:-3.0}\n"),
    ],
)
def test_mahouts_flags(cli, tmp_path, flags, printed):
    (tmp_path / "terms.txt").write_text("3\nant\t1\t0\nbee\t1\t1\ncat\t1\t2\n")
    cli("vectorize", "-i", "-", "-o", "vectors", stdin="1 0 -3\n0 0 0\n2 0.0005 7.5\n")
    assert cli("vectordump", "-i", "vectors", *flags.split()).stdout == printed


def test_users_text_stays_text(cli, hostile):
    result = cli("vectordump", "-i", "out", "-c", "-p")
    assert "\n'=1+1," in result.stdout
    assert "\n-5," in result.stdout
    assert "1 cell" in result.stderr
    plain = cli("vectordump", "-i", "out", "-p").stdout
    assert "\x1b" not in plain
    assert len(plain.splitlines()) == len(hostile[0])


def test_mistakes_are_named(cli, segments):
    assert "vectorize" in cli("vectordump", "-i", "customers.csv", exits=1).stderr
    assert "stray" in cli("vectordump", "-i", "out", "stray", exits=2).stderr
    assert "-sort" in cli("vectordump", "-i", "out", "-c", "-sort", exits=2).stderr
    assert "No vector is named nobody" in cli("vectordump", "-i", "out", "-fi", "nobody").stderr
