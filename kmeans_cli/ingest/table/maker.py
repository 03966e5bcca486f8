"""Vectors from the columns of a table."""

from __future__ import annotations

import dataclasses
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import numpy as np

from kmeans_cli import events
from kmeans_cli.engine.dataset import Engine
from kmeans_cli.errors import InputError, UsageError
from kmeans_cli.ingest.formats.reading import Input
from kmeans_cli.ingest.matrices import reshaped, rows_with
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.preparation import Preparation
from kmeans_cli.ingest.sources import Source
from kmeans_cli.ingest.spooling import exhausted
from kmeans_cli.ingest.table import matching
from kmeans_cli.ingest.table.categories import Category, expanded, with_codes
from kmeans_cli.ingest.table.naming import counted
from kmeans_cli.ingest.table.roles import Roles, choose_roles, require_sound
from kmeans_cli.ingest.table.rows import RowReader, Rule
from kmeans_cli.ingest.table.variance import VarianceWatch
from kmeans_cli.store.vectors import Batch


def fit(
    sources: Sequence[Source],
    options: InputOptions,
    engine: Engine,
    scratch: Path,
    earlier: Preparation | None,
) -> Generator[Batch, None, Preparation]:
    if options.text_column:
        raise UsageError("--text-column has no use in a table of numbers.", "Add --as text.")
    with Input(sources, options) as given:
        judge = matching.judge_of(given)
        if earlier is None:
            roles = choose_roles(judge, options)
            require_sound(roles, given.first, options)
            return (yield from _fit(given, roles, options, engine, scratch))
        roles = matching.in_next_run(_roles(earlier), _number_width(earlier), judge, options)
        events.note(f"Prepared as in the earlier run. {roles.describe()}")
        yield from _encode(given, roles, Rule(options.missing or "error"), earlier, engine)
        return earlier


def apply(
    sources: Sequence[Source],
    preparation: Preparation,
    options: InputOptions,
    engine: Engine,
    with_input: bool,
    strict: bool,
) -> Iterator[Batch]:
    with Input(sources, options) as given:
        judge = matching.judge_of(given)
        roles = matching.in_new_data(_roles(preparation), _number_width(preparation), judge)
        keep = list(range(len(roles.columns))) if with_input else []
        roles = dataclasses.replace(roles, weight=None, keep=keep, empty=[])
        rule = Rule("mean" if preparation.fill else "mark", lenient=True)
        if strict:
            rule = Rule("error", hint="A center needs a value in every column.")
        yield from _encode(given, roles, rule, preparation, engine, strict)


def _fit(
    given: Input, roles: Roles, options: InputOptions, engine: Engine, scratch: Path
) -> Generator[Batch, None, Preparation]:
    events.note(roles.describe())
    columns = [given.first.columns[position] for position in roles.numbers]
    sparse = any(column.sparse for column in columns)
    short = bool(columns) and all(column.float32 for column in columns)
    dtype = "float32" if short and options.dtype != "float64" else "float64"
    categories = [Category(roles.columns[position]) for position in roles.categories]
    rule = Rule(options.missing or "error", exact=options.columns is None)
    number_width = roles.number_width

    def coded() -> Iterator[Batch]:
        nonlocal number_width
        for rows in RowReader(given, roles, rule).read(engine):
            values = rows.batch.block.values
            number_width = max(number_width, values.shape[1])  # Sparse rows may go on growing.
            values = reshaped(values, number_width, sparse)
            if values.dtype != dtype:
                values = _retyped(values, dtype, options)
            yield with_codes(rows.batch.holding(values), categories, rows.categories)

    # The levels decide the width, and are known only after the last row.
    batches = coded()
    if categories:
        batches = exhausted(batches, scratch / "codes", engine.resources.memory)
    levels = [category.levels for category in categories]
    if [] in levels:
        message = f"--categorical: {categories[levels.index([])].name} is empty in every row."
        raise InputError(message, "Leave it out.")
    watch = VarianceWatch()
    watching = not roles.one_vector and options.scale in (None, "none")
    for batch in expanded(batches, categories, engine):
        if watching:
            watch.add(batch)
        yield batch
    names = [] if roles.one_vector else roles.number_names()
    names += [f"{it.name}={level}" for it in categories for level in it.levels]
    watch.report(names)
    stored = dataclasses.asdict(dataclasses.replace(roles, left_out={}, empty=[]))
    return Preparation(
        width=number_width + sum(map(len, levels)),
        names=names if names and (roles.named or categories) else None,
        sparse=sparse,
        dtype=dtype,
        unscaled=sum(map(len, levels)),
        recipe={"roles": stored, "levels": levels},
    )


def _retyped(values: np.ndarray, dtype: str, options: InputOptions) -> np.ndarray:
    with np.errstate(over="ignore"):
        retyped = values.astype(dtype)
    if dtype == "float32" and not np.array_equal(retyped, values, equal_nan=True):
        message = "The first file holds float32 numbers, but a later one holds float64."
        raise InputError(message, "Pass --dtype float64.")
    return retyped


def _roles(preparation: Preparation) -> Roles:
    return Roles(**preparation.recipe["roles"])


def _number_width(preparation: Preparation) -> int:
    return preparation.width - preparation.unscaled


def _encode(
    given: Input,
    roles: Roles,
    rule: Rule,
    preparation: Preparation,
    engine: Engine,
    strict: bool = False,
) -> Iterator[Batch]:
    """Rows in the columns of an earlier fit."""
    known = zip(roles.categories, preparation.recipe["levels"], strict=True)
    categories = [Category(roles.columns[position], levels) for position, levels in known]
    width, cut = _number_width(preparation), 0

    def coded() -> Iterator[Batch]:
        nonlocal cut
        for rows in RowReader(given, roles, rule).read(engine):
            values = rows.batch.block.values
            if not isinstance(values, np.ndarray):
                cut += int(rows_with(values, values.indices >= width).sum())
            batch = rows.batch.holding(reshaped(values, width, preparation.sparse))
            yield with_codes(batch, categories, rows.categories)

    yield from expanded(coded(), categories, engine)
    name = given.first.source.name
    if cut:
        message = (
            f"{name}: in {counted(cut, 'row')}, an index is beyond the data's {width:,} columns."
        )
        if strict:
            raise InputError(message, "Use centers that were made from the same columns.")
        events.warn(f"{message} Those entries were left out.", rows=cut)
    for category in categories:
        if strict and category.unseen_rows:
            message = f"{name}: no row of the data has {category.name} = {category.first_unseen!r}."
            raise InputError(message, "Give each center one of the data's categories.")
        category.report()
