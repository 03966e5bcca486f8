"""The choice of engine."""

import contextlib
import pkgutil
from contextlib import AbstractContextManager

from kmeans_cli.engine.dataset import Engine
from kmeans_cli.engine.resources import Resources
from kmeans_cli.engine.threads import ThreadEngine


def start_engine(resources: Resources) -> AbstractContextManager[Engine]:
    if resources.scheduler is None:
        return contextlib.nullcontext(ThreadEngine(resources))
    return pkgutil.resolve_name("kmeans_cli.engine.dask:connect")(resources)
