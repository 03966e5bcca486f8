"""The flags of the seed generator."""

import click

from kmeans_cli.cli.framework import Decorator, bundle, option


def seeding_options(required: bool = False) -> Decorator:
    return bundle(
        "seeding",
        "kmeans_cli.methods.seeding:Seeding",
        option(
            "Start",
            "-k",
            "--num-clusters",
            "--numClusters",
            "k",
            type=click.IntRange(min=1),
            required=required,
            help="The number of clusters.",
        ),
        option(
            "Start",
            "--init",
            type=click.Choice(["kmeans++", "random"]),
            help="How seeds are chosen.",
        ),
    )
