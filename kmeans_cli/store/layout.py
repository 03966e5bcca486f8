"""The names inside an output directory."""

import re

DATA = "data"
SEEDS = "random-seeds"
CANOPIES = "canopies"
POINTS = "clusteredPoints"
SUMMARY = "summary.json"
TEMPORARY = "_temporary"
LOCK = "_lock"

_ITERATION = re.compile(r"clusters-(\d+)(-final)?")


def iteration_name(number: int, final: bool = False) -> str:
    return f"clusters-{number}{'-final' if final else ''}"


def iteration_number(name: str) -> int | None:
    match = _ITERATION.fullmatch(name)
    return int(match[1]) if match else None


def is_result_part(name: str) -> bool:
    """Whether a directory of this name belongs to one result, and must never outlive it."""
    return name == POINTS or iteration_number(name) is not None
