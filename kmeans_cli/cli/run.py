import sys
from typing import Any

from kmeans_cli.cli import console
from kmeans_cli.cli.dump_options import sample_option
from kmeans_cli.cli.framework import command
from kmeans_cli.cli.options import (
    canopy_options,
    centers_option,
    iterative_job_options,
    start_options,
    stopping_options,
)
from kmeans_cli.cli.seed_options import seeding_options
from kmeans_cli.cli.tables import print_table
from kmeans_cli.pipeline.job import Job

_MOST_TABLE_ROWS = 100


@command()
@start_options(seeding_options(), centers_option, canopy_options(required=False))
@stopping_options
@iterative_job_options(points_by_default=True, paths_required=False)
@sample_option(default="5")
def run(job: Job, start: Any, stopping: Any, sample: int | None) -> None:
    """Do the whole job: vectorize, seed, iterate, and print the clusters.

    With -i it needs -k, or -t1 and -t2, or -c, or --from. Without -i it is the demo: ./testdata
    with -k 6 -dm euclidean -cd 0.5 -x 10, which replaces an earlier demo result and no other.

    \b
    Example:
        kmeans-cli run -i testdata -o output -k 6
    """
    from kmeans_cli.pipeline.demo import run_demo
    from kmeans_cli.pipeline.kmeans import kmeans

    (kmeans if job.inputs else run_demo)(job, start, stopping)
    if not console.is_quiet():
        _show(job, sample)


def _show(job: Job, sample: int | None) -> None:
    from kmeans_cli.engine.threads import ThreadEngine
    from kmeans_cli.pipeline.dump import open_dump, preview
    from kmeans_cli.pipeline.files import output_file
    from kmeans_cli.report.colors import cluster_colors
    from kmeans_cli.report.table import cluster_table

    dumped, engine = open_dump(job.output), ThreadEngine(job.resources)
    with output_file(None) as file:
        preview(file, dumped, sample, engine)
    if console.is_terminal(sys.stdout):
        print()
        table = cluster_table(dumped.profile(engine), most=_MOST_TABLE_ROWS)
        print_table(table, cluster_colors(dumped.listing.clusters.centers))
