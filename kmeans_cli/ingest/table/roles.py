"""What each column is for: the flags say, and the first rows decide the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from kmeans_cli.errors import InputError, UsageError
from kmeans_cli.ingest.formats.cells import Kind
from kmeans_cli.ingest.formats.tables import Table
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.table.judge import Judge
from kmeans_cli.ingest.table.naming import Names, listed


@dataclass
class Roles:
    """Positions in `columns`, from 0."""

    columns: list[str]
    named: bool
    numbers: list[int]
    sizes: list[int | None]  # For each of `numbers`: its vector's size, or None for a number.
    categories: list[int] = field(default_factory=list)
    id: int | None = None
    weight: int | None = None
    keep: list[int] = field(default_factory=list)
    caption: int | None = None  # Where a row of totals would say so.
    empty: list[int] = field(default_factory=list)  # Left out only because they start empty.
    left_out: dict[str, list[int]] = field(default_factory=dict)  # By reason.

    @property
    def features(self) -> list[int]:
        return self.numbers + self.categories

    @property
    def number_width(self) -> int:
        """0 for sparse vectors of any length."""
        return sum(1 if size is None else size for size in self.sizes)

    @property
    def one_vector(self) -> bool:
        return len(self.features) == len(self.sizes) == 1 and self.sizes[0] is not None

    def number_names(self) -> list[str]:
        names = []
        for position, size in zip(self.numbers, self.sizes, strict=True):
            name = self.columns[position]
            names += [name] if size is None else [f"{name}[{at}]" for at in range(size)]
        return names

    def describe(self) -> str:
        def named(positions: Sequence[int | None], most: int = 25) -> str:
            return listed([self.columns[at] for at in positions if at is not None], most)

        if len(self.numbers) == len(self.columns) > 1 and (
            not self.named or len(self.columns) > 25
        ):
            return f"Using all {len(self.columns):,} columns.".replace("all 2 ", "both ")
        left = [f"{named(positions)} ({reason})" for reason, positions in self.left_out.items()]
        parts = {
            "Using": named(self.numbers, 30),
            "Categories:": named(self.categories),
            "Id:": named([self.id]),
            "Weight:": named([self.weight]),
            "Kept:": named(self.keep),
            "Left out:": "; ".join(left),
        }
        return " ".join(f"{lead} {text}." for lead, text in parts.items() if text)


def names_of(table: Table) -> Names:
    return Names([column.name for column in table.columns], table.named, table.source.name)


def sizes_of(table: Table, positions: Sequence[int]) -> list[int | None]:
    return [table.columns[at].size if table.columns[at].vector else None for at in positions]


def choose_roles(judge: Judge, options: InputOptions) -> Roles:
    table, names = judge.table, names_of(judge.table)
    chosen = names.select("--columns", options.columns)
    ignored = names.select("--ignore", options.ignore)
    roles = Roles(list(names.names), table.named, [], [])
    roles.categories = names.select("--categorical", options.categorical)
    roles.id = names.select_one("--id", options.id)
    roles.weight = names.select_one("--row-weight", options.row_weight)
    roles.keep = names.select("--keep", options.keep)
    taken = _claimed(roles, ignored)
    roles.numbers = [position for position in chosen if position not in taken]
    taken.update(chosen)
    free = [position for position in range(len(roles.columns)) if position not in taken]

    plainness = {position: rank for position in free if (rank := judge.identifies(position))}
    eligible = [at for at, rank in plainness.items() if rank == 3 or judge.distinct(at)]
    if roles.id is None and eligible:
        roles.id = max(eligible, key=lambda at: (judge.distinct(at), plainness[at]))
    reasons = defaultdict(list, {"--ignore": ignored} if ignored else {})
    free = [at for at in free if at != roles.id and at not in roles.keep]
    vectors = [at for at in free if table.columns[at].vector]
    if table.typed_by_hand:  # In text, a short list is more often a remark: a place, or tags.
        rivals = sum(judge.kind(at) is Kind.NUMBER and at not in plainness for at in free)
        vectors = [at for at in vectors if table.columns[at].size > rivals - len(vectors)]
    for position in free:
        kind = judge.kind(position)
        if table.columns[position].kind is Kind.EMPTY:
            continue  # A field of the format that this file does not use.
        if chosen:
            reasons["not in --columns"].append(position)
        elif kind not in (Kind.NUMBER, Kind.MIXED):
            reasons[kind.value].append(position)
        elif plainness.get(position, 0) > (kind is Kind.MIXED):
            reasons["ids or codes"].append(position)
        elif judge.dated(position):
            reasons[Kind.DATE.value].append(position)
        elif vectors and position not in vectors:
            reasons["not the vector"].append(position)
        elif table.columns[position].vector and not vectors:
            reasons["lists"].append(position)
        else:  # Reading a MIXED column fails at its first word, and says where that is.
            roles.numbers.append(position)
    roles.left_out, roles.empty = dict(reasons), reasons.get(Kind.EMPTY.value, [])
    roles.sizes = sizes_of(table, roles.numbers)
    if table.typed_by_hand:
        numbers = {*roles.numbers, roles.weight}
        others = (at for at in range(len(roles.columns)) if at not in numbers)
        worded = (Kind.TEXT, Kind.MIXED, Kind.DATE)
        roles.caption = next((at for at in others if judge.kind(at) in worded), None)
    return roles


def _claimed(roles: Roles, ignored: list[int]) -> set[int]:
    """The columns that a flag gives a role which rules out being a number feature."""
    claims: dict[str, Sequence[int | None]] = {
        "--ignore": ignored,
        "--categorical": roles.categories,
        "--id": [roles.id],
        "--row-weight": [roles.weight],
    }
    flags: dict[int, str] = {}
    for flag, positions in claims.items():
        for position in (position for position in positions if position is not None):
            if flags.setdefault(position, flag) != flag:
                message = (
                    f"{roles.columns[position]} is given to both {flags[position]} and {flag}."
                )
                raise UsageError(message, "Give it one role.")
    return set(flags)


def require_sound(roles: Roles, table: Table, options: InputOptions) -> None:
    name = table.source.name
    if not roles.features:
        raise InputError(
            f"{name} has no column of numbers to cluster. {roles.describe()}",
            f"See how it is read with: kmeans-cli inspect {name}. Name the columns with "
            "--columns or --categorical, or say what the file holds with --as.",
        )
    vectors = [at for at in roles.numbers if table.columns[at].vector]
    if len(vectors) > 1 and options.columns is None:
        message = (
            f"{name} has several vector columns: {listed([roles.columns[v] for v in vectors])}."
        )
        raise InputError(message, "Choose with --columns.")
    if roles.weight is not None and table.columns[roles.weight].vector:
        raise UsageError(
            f"--row-weight needs numbers, but {roles.columns[roles.weight]} is vectors."
        )
    sparse = any(table.columns[at].sparse for at in vectors)
    if sparse and (len(roles.features) > 1 or roles.weight is not None):
        message = f"The sparse vectors of {name} cannot be combined with other columns."
        raise UsageError(message, "Leave out --columns, --categorical and --row-weight.")
