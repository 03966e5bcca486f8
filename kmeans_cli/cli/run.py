from typing import Any

from kmeans_cli.cli.framework import command
from kmeans_cli.cli.options import (
    canopy_options,
    centers_option,
    iterative_job_options,
    start_options,
    stopping_options,
)
from kmeans_cli.cli.seed_options import seeding_options
from kmeans_cli.pipeline.job import Job


@command()
@start_options(seeding_options(), centers_option, canopy_options(required=False))
@stopping_options
@iterative_job_options(points_by_default=True, paths_required=False)
def run(job: Job, start: Any, stopping: Any) -> None:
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
