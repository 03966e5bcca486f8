from pathlib import Path

from kmeans_cli.cli.csv_options import escape_option
from kmeans_cli.cli.framework import command, option
from kmeans_cli.cli.input_options import format_options
from kmeans_cli.cli.options import resource_options
from kmeans_cli.cli.result_options import (
    file_option,
    inputs_option,
    model_option,
    row_format_option,
)
from kmeans_cli.engine.resources import Resources
from kmeans_cli.ingest.options import InputOptions


@command()
@model_option
@inputs_option(
    "-i",
    "--input",
    required=True,
    help="A file, directory, glob, vector directory, or - for standard input. May repeat.",
)
@file_option()
@row_format_option
@option("Output", "--with-input", is_flag=True, help="Add the labels to the input's own columns.")
@escape_option
@format_options
@resource_options
def predict(
    model: str,
    inputs: tuple[str, ...],
    output: Path | None,
    form: str | None,
    with_input: bool,
    escape: bool,
    reading: InputOptions,
    resources: Resources,
) -> None:
    """Label new rows with the clusters of an earlier run.

    Writes row, id, cluster and distance for every row. The input is prepared as the run's was.

    \b
    Example:
        kmeans-cli predict --model output -i new.csv -o labels.csv
    """
    from kmeans_cli.engine.start import start_engine
    from kmeans_cli.pipeline import predict as stage
    from kmeans_cli.pipeline.reading import open_result
    from kmeans_cli.report.row_formats import format_for

    writer, result = format_for(output, form, escape), open_result(model)
    with start_engine(resources) as engine:
        stage.predict(result, inputs, reading, engine, output, writer, with_input)
