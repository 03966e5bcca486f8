"""Delimited text to numbers and text spans. Anything irregular is refused, for `csv` to judge.

The text ends with a line end, and at least LANES more bytes may be read after it.
"""

from typing import Any

import numpy as np

from kmeans_cli.kernels.jit import kernel
from kmeans_cli.kernels.parse_bytes import LANES, byte_at, count_ones, stops_at, trailing_zeros
from kmeans_cli.kernels.parse_numbers import parse_number

_TAB, _LF, _CR, _SPACE, _QUOTE = b'\t\n\r "'
REFUSED = -1


@kernel
def count_line_ends(data: Any, size: int) -> int:
    """At least the number of lines: CR LF counts twice, and the padding may add some."""
    count = position = 0
    while position < size:
        count += count_ones(stops_at(data, position, _LF, _LF))
        position += LANES
    return count


@kernel
def split_rows(
    data: Any,
    size: int,
    delimiter: int,
    mark: int,
    comment: int,
    slots: Any,
    numbers: Any,
    spans: Any,
    lines: Any,
    odd: Any,
) -> tuple[int, int, int, int, int]:
    """Read rows until the text ends, or ends inside quotes.

    `slots[column]` holds the column's place in `numbers[row]` and in `spans[row]`, or -1. A span
    is the cell's start and end; `lines[row]` counts from 0. An empty cell is NaN. A cell that is
    no plain number is listed in `odd` as row, place, start and end. The outputs have a spare row.

    Returns the rows (or REFUSED), the lines and bytes they took, and the odd and the empty cells.
    """
    width = slots.shape[0]
    blanks = delimiter == _SPACE
    also = _TAB if blanks else delimiter
    skipped = _TAB if blanks else _SPACE
    position = row = line = odd_count = empty_count = 0
    while position < size:
        row_start, row_line, row_odd = position, line, odd_count
        at = np.uint64(row)
        column = filled = 0
        while True:
            first = byte_at(data, position)
            if (first == _SPACE) | (first == skipped):
                position += 1
                continue
            start = position
            if first == _QUOTE:
                start = position = position + 1
                while True:
                    if position >= size:
                        return row, row_line, row_start, row_odd, empty_count
                    byte = byte_at(data, position)
                    position += 1
                    if byte == _QUOTE:
                        if byte_at(data, position) != _QUOTE:
                            break
                        position += 1
                    elif byte == _LF or (byte == _CR and byte_at(data, position) != _LF):
                        if blanks:
                            return REFUSED, 0, 0, 0, 0
                        line += 1
                end = position - 1
                if not stops_at(data, position, delimiter, also) & 1:
                    return REFUSED, 0, 0, 0, 0
            else:
                stops = stops_at(data, position, delimiter, also)
                while stops == 0:
                    position += LANES
                    stops = stops_at(data, position, delimiter, also)
                end = position = position + trailing_zeros(stops)
                if blanks and end == start:
                    break
            filled += end - start
            if column == 0 and byte_at(data, start) == comment:
                return REFUSED, 0, 0, 0, 0
            if column < width:
                place = slots[np.uint64(column), 0]
                if place >= 0:
                    value = parse_number(data, start, end, mark)
                    numbers[at, np.uint64(place)] = value
                    if value != value:
                        if end == start:
                            empty_count += 1
                        elif odd_count == odd.shape[0]:
                            return REFUSED, 0, 0, 0, 0
                        else:
                            entry = np.uint64(odd_count)
                            odd[entry, 0] = row
                            odd[entry, 1] = place
                            odd[entry, 2] = start
                            odd[entry, 3] = end
                            odd_count += 1
                place = slots[np.uint64(column), 1]
                if place >= 0:
                    spans[at, np.uint64(place), 0] = start
                    spans[at, np.uint64(place), 1] = end
            elif end > start:
                return REFUSED, 0, 0, 0, 0
            column += 1
            byte = byte_at(data, position)
            if byte != delimiter and byte != also:
                break
            position += 1
        position += 1
        if position < size and byte_at(data, position - 1) == _CR:
            position += np.int64(byte_at(data, position) == _LF)
        line += 1
        if filled:
            if column < width:
                return REFUSED, 0, 0, 0, 0
            lines[at] = row_line
            row += 1
    return row, line, size, odd_count, empty_count


@kernel
def gather_text(data: Any, spans: Any, place: int, trim: bool, offsets: Any, text: Any) -> None:
    """Copy one column's cells end to end, as Arrow stores strings, undoubling their quotes."""
    length = 0
    offsets[0] = 0
    for row in range(spans.shape[0]):
        start, end = np.int64(spans[row, place, 0]), np.int64(spans[row, place, 1])
        quoted = start > 0 and byte_at(data, start - 1) == _QUOTE
        while trim and start < end and byte_at(data, start) == _SPACE:
            start += 1
        while trim and start < end and byte_at(data, end - 1) == _SPACE:
            end -= 1
        while start < end:
            byte = byte_at(data, start)
            text[np.uint64(length)] = byte
            length += 1
            start += 2 if quoted and byte == _QUOTE else 1
        offsets[row + 1] = length
