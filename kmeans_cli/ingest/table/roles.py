"""What each column is for: the flags say, and the first rows decide the rest."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from kmeans_cli.errors import InputError, UsageError
from kmeans_cli.ingest.formats.cells import Kind, Style, column_kind, kind_of, number
from kmeans_cli.ingest.formats.number_lists import is_fragment
from kmeans_cli.ingest.formats.tables import Table
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.table.naming import Names, listed

_OWNERS = (
    "account|card|client|customer|cust|doc|employee|invoice|item|member|movie|order|part|patient"
    "|phone|policy|product|row|sample|serial|store|student|ticket|transaction|user"
)
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|identifier|编号"
    rf"|({_OWNERS})[\W_]?(id|no\.?|nr\.?|num|number|#|key|code))|.*[a-z]I[dD]"
)
_SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|level_\d|\.\.\.1")
_INDEX = re.compile(r"#|index|idx|row[\W_]?names?|序号", re.I)
_COUNTER = re.compile(r"no\.?|nr\.?|row", re.I)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)|(date|dt) .*|day|.*ed at")
_AMOUNT_NAME = re.compile(r".*\b(per|to|by|on|at|since|until|before|after) .*")  # spend_to_date
_LEAST_DATE = 20_000  # Spreadsheets count days from 1900; other numbered dates are larger still.
_LONGEST_ID = 100
_MANY_ROWS = 20  # A measured index in whole numbers would repeat within these.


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


class Judge:
    """Reads the first rows of each column, once."""

    def __init__(self, table: Table, sample: Callable[[int], Sequence[str]]) -> None:
        self.table = table
        self.sample = functools.cache(sample)
        self.kind = functools.cache(self._kind)

    def _kind(self, position: int) -> Kind:
        kind = self.table.columns[position].kind or column_kind(self.sample(position))
        return Kind.MIXED if kind is Kind.TEXT and self._cut_apart(position) else kind

    def _cut_apart(self, position: int) -> bool:
        """The ends of a list, such as `(1.0` and `3.0)`, are numbers that must not go unused."""
        keyed = position == 0 and not self.table.named
        return all(is_fragment(cell, keyed) for cell in self.sample(position) or [""])

    def identifies(self, position: int) -> int:
        """How plainly the column is an id: 3 is the plainest, and 0 is not at all."""
        column, kind = self.table.columns[position], self.kind(position)
        name = column.name if self.table.named else ""
        if column.vector or kind in (Kind.EMPTY, Kind.DATE):
            return 0
        if column.index:
            return 2 if _SAVED_INDEX.fullmatch(name) else 3
        if _ID_NAME.fullmatch(name):
            return 0 if self._measured(position) else 3
        if kind is Kind.NUMBER:
            return self._numbers_rows(position, name)
        if kind is Kind.OTHER or self._cut_apart(position) or not self.distinct(position):
            return 0
        cells = self.sample(position)
        worded = sum(kind_of(cell) is Kind.TEXT or _padded(cell) for cell in cells)
        short = sum(map(len, cells)) <= _LONGEST_ID * len(cells)
        return int(short and (kind is Kind.TEXT or 2 * worded > len(cells)))

    def _numbers_rows(self, position: int, name: str) -> int:
        """A saved row index, or codes such as 00731."""
        columns = self.table.columns
        unnamed = name and all(columns[at].name == f"column {at + 1}" for at in range(position + 1))
        if (unnamed or _SAVED_INDEX.fullmatch(name)) and not self._measured(position):
            return 2  # It may well repeat, as it does after pandas.concat.
        key = position == 0 and not name and len(columns) == 2 and columns[1].vector
        shuffled = _INDEX.fullmatch(name) and len(self.sample(position)) >= _MANY_ROWS
        if key or shuffled:
            return 2 * (self.distinct(position) and not self._measured(position))
        if _INDEX.fullmatch(name) or _COUNTER.fullmatch(name):
            values = self._values(position)
            return 2 * any(values == list(range(at, at + len(values))) for at in (0, 1))
        if self.table.columns[position].kind is None and (name or position == 0):
            cells = self.sample(position)
            if any(map(_padded, cells)) and len(self.table.columns) > 1:
                lengths = {len(cell.strip()) if cell.strip().isdigit() else 0 for cell in cells}
                return int(len(lengths) == 1 and min(lengths) > 2)
        return 0

    def _values(self, position: int) -> list[float | None]:
        return [number(cell, Style()) for cell in self.sample(position)]

    def _measured(self, position: int) -> bool:
        """Fractions are no ids, whatever the column is called: ID may be an inner diameter."""
        values = self._values(position) if self.kind(position) is Kind.NUMBER else []
        return any(value is not None and value % 1 > 0 for value in values)

    def distinct(self, position: int) -> bool:
        cells = [cell.strip() for cell in self.sample(position)]
        return len(set(cells)) == len(cells) and (all(cells) or len(cells) > 10)

    def dated(self, position: int) -> bool:
        column = self.table.columns[position]
        words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", column.name).lower()
        if column.vector or not _DATE_NAME.fullmatch(words) or _AMOUNT_NAME.fullmatch(words):
            return False
        return all(
            value is not None and not value < _LEAST_DATE for value in self._values(position)
        )


def _padded(cell: str) -> bool:
    return cell[:1] == "0" and cell.rstrip().isdigit() and len(cell.rstrip()) > 1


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
