from typing import Any

from kmeans_cli.cli.framework import command
from kmeans_cli.cli.options import job_options, measure_options, seed_option
from kmeans_cli.cli.start_options import seeding_options
from kmeans_cli.pipeline.job import Job


@command()
@seeding_options(required=True)
@job_options(seed_option, measure_options)
def seed(job: Job, seeding: Any) -> None:
    """Choose k starting centers.

    \b
    Example:
        kmeans-cli seed -i output/data -o output/random-seeds -k 6
    """
    from kmeans_cli.pipeline import seeds

    seeds.seed(job, seeding)
