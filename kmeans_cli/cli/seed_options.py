"""The flags of the seed generator."""

from typing import Any

import click

from kmeans_cli.cli.framework import Decorator, bundle, option
from kmeans_cli.errors import UsageError
from kmeans_cli.methods.k_range import KRange, parse_k


class ClusterCount(click.ParamType):
    """A number of clusters, or a range of them to choose from."""

    name = "N|A..B|auto"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> int | KRange:
        try:
            return parse_k(value)
        except UsageError as error:
            self.fail(str(error), param, ctx)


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
            type=ClusterCount(),
            required=required,
            help="The number of clusters. With a range such as 2..60, or auto, each k is scored "
            "and the best is kept.",
        ),
        option(
            "Start",
            "--init",
            type=click.Choice(["search", "kmeans++", "random", "partition"]),
            help="How seeds are chosen. search (the default): kmeans++, improved by splitting and "
            "removing clusters. random: uniform rows, as in Mahout. partition: the means of a "
            "random assignment.",
        ),
        option(
            "Start",
            "--restarts",
            type=click.IntRange(min=1),
            metavar="N",
            help="Choose seeds N times, and keep those that end at the lowest cost. Default: 1.",
        ),
    )
