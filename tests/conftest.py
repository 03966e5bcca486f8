import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-faults", action="store_true", help="inject every fault, not a sample")


@pytest.fixture(autouse=True, scope="session")
def short_blocks():
    """In this process a few thousand narrow rows make several blocks, so merging is tested too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kmeans_cli.blocks._FEWEST_NARROW_ROWS", 0)
        yield


@pytest.fixture
def reference():
    """Public data sets and recorded outputs that may not be redistributed."""
    if not (directory := os.environ.get("KMEANS_CLI_REFERENCE")):
        pytest.skip("KMEANS_CLI_REFERENCE is not set")
    return Path(directory)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command in this process, in `tmp_path`, and require the given exit code."""
    from kmeans_cli.cli.main import command_line

    monkeypatch.chdir(tmp_path)

    def run(*arguments, exits=0, stdin=None, env=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(
            command_line, words, input=stdin, env=env, catch_exceptions=False
        )
        assert result.exit_code == exits, result.stderr
        return result

    return run


@pytest.fixture
def cli_process(tmp_path):
    """The same, as a process of its own. Other options go to `subprocess.run`."""

    def run(*arguments, exits=0, **options):
        command = [sys.executable, "-m", "kmeans_cli", *map(str, arguments)]
        result = subprocess.run(
            command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=200, **options
        )
        assert result.returncode == exits, result.stderr
        return result

    return run
