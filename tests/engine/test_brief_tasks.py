"""Tasks too brief to share stay on the calling thread, until they grow."""

import itertools
import threading
import time

import numpy as np
import pytest

from kmeans_cli.blocks import Block, MemoryRows
from kmeans_cli.engine.dataset import Dataset
from kmeans_cli.engine.resources import Resources
from kmeans_cli.engine.threads import ThreadEngine


@pytest.mark.parametrize(("seconds", "stays"), [(1e-6, True), (1e-2, False)])
def test_the_last_pass_decides_where_the_next_one_runs(seconds, stays, monkeypatch):
    clock = itertools.count(step=seconds)
    monkeypatch.setattr(time, "thread_time", lambda: next(clock))
    engine = ThreadEngine(Resources.choose(2))
    data = Dataset(MemoryRows(Block(np.zeros((100_000, 1)))), engine)

    def on_this_thread(block):
        return threading.current_thread() is threading.main_thread()

    assert not any(list(data.map(on_this_thread)))
    assert set(data.map(on_this_thread)) == {stays}
    assert not any(data.map(lambda block: on_this_thread(block)))
