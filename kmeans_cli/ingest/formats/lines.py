"""Text files as stretches of whole lines, for every format that has a record a line.

A stretch of a plain file is only a range of bytes, which the worker that parses it reads itself.
"""

from __future__ import annotations

import codecs
import dataclasses
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Self

from kmeans_cli.ingest.formats.stretches import (
    ENCODING_HINT,
    Content,
    Stretch,
    Text,
    Undecided,
    as_utf8,
    beyond_ascii,
    count_lines,
    guess_encoding,
    load,
)
from kmeans_cli.ingest.formats.tables import (
    Bookmark,
    Chunk,
    Fault,
    Outcome,
    Portion,
    Request,
    Table,
    attempt,
)
from kmeans_cli.ingest.options import InputOptions
from kmeans_cli.ingest.sources import Source, Stream, UnreadableError

LONGEST_LINE = 2**25
STRETCH_BYTES = 2**22
_HEAD_STEP = 2**17
_HEAD_LINES = 1100
# In these a line can be decoded by itself, wherever in the file it stands.
_CUTTABLE = (None, "ascii", "utf-8", "cp1252", "iso8859-1", "gb18030")


def _recoded(stream: Stream, encoding: str) -> Callable[[int], bytes]:
    """A `read` that gives UTF-8."""
    text = io.TextIOWrapper(stream, encoding, newline="")

    def read(size: int) -> bytes:
        try:
            return text.read(size).encode()
        except UnicodeError as error:
            message = f"{stream.name}: not {encoding} text ({error})."
            raise UnreadableError(message, ENCODING_HINT) from None

    return read


def _after_last_line(data: bytes) -> int:
    """A CR at the very end does not count, because an LF may follow it."""
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


def _too_long(name: str) -> UnreadableError:
    message = f"{name}: a line is longer than the limit of {LONGEST_LINE >> 20} MiB."
    return UnreadableError(message, "Check that the file has one row on each line.")


class LineTable(Table):
    """The base of readers of text, which define `examine`, `sample` and `parser`."""

    unit = "line"
    head: list[str]  # The first lines.
    whole: bool  # Whether they are all.

    def __init__(self, source: Source, format: str, encoding: str | None) -> None:
        super().__init__(source, format)
        self._stream = stream = source.open()
        self._spool: IO[bytes] | None = None
        self._read: Callable[[int], bytes] = stream.read
        self._ranged = stream.ranged
        self._rest = self._tail = b""
        self._ended = False
        self._encoding = encoding and codecs.lookup(encoding).name
        self.facts["Encoding"] = encoding or "ascii"
        if stream.codec:
            self.facts["Compression"] = stream.codec

    @classmethod
    def opened(cls, source: Source, format: str, options: InputOptions) -> Self:
        table = cls(source, format, options.encoding)
        try:
            table.head = table._read_head(_HEAD_LINES + (options.skip_rows or 0))
            table.examine(options)
        except BaseException as error:
            table.close()
            raise table.explain(error, 1) if isinstance(error, Fault) else error from None
        if table._ranged or table.whole:
            table._stream.close()
        if table._ranged and not table.whole:
            table.most_portions = (source.size or 0) - table._offset
        return table

    def examine(self, options: InputOptions) -> None:
        """Find the columns in `head`. A Fault counts from the file's first line."""
        raise NotImplementedError

    def _read_head(self, wanted: int) -> list[str]:
        start = self._stream.head
        wide = start[:2] in (b"\xff\xfe", b"\xfe\xff") or 8 * start.count(0) > len(start)
        if wide and self._encoding is None:
            self._decide(start)
        if self._encoding == "utf-8-sig":
            self._encoding = "utf-8"
        if self._encoding not in _CUTTABLE:
            self._read, self._ranged = _recoded(self._stream, str(self._encoding)), False
            self._encoding = "utf-8"
        data, lines = b"", 0
        try:
            least = wanted - _HEAD_LINES + 5
            while lines < wanted and (len(data) < STRETCH_BYTES or lines < least):
                if not (more := self._next_lines(_HEAD_STEP)):
                    break
                data, lines = data + more, lines + count_lines(more)
            if len(data) < _HEAD_STEP * 0.9:  # Most likely the end, which one more read will show.
                data += self._next_lines(_HEAD_STEP)
        except UnreadableError as error:
            raise error.near(self.source.name, lines + 1) from None
        self._offset = len(data)
        self.whole = self._ended or (self._ranged and self._offset == self.source.size)
        self.known_size = len(data) if self.whole else self.source.size if self._ranged else None
        if not data.isascii():
            if self._encoding is None:
                self._decide(beyond_ascii(data))
            data = as_utf8(data, self._encoding)
        return Text.of(data.removeprefix(codecs.BOM_UTF8)).lines()

    def _decide(self, telling: bytes) -> None:
        guess = self.facts["Encoding"] = guess_encoding(self.source.name, telling)
        self._encoding = "utf-8" if guess == "utf-8-sig" else guess
        if not guess.startswith("utf"):
            self.notes.append(f"read as {guess}, which is a guess. --encoding overrides it.")

    def _next_lines(self, size: int) -> bytes:
        """About `size` bytes of whole lines from the stream, or nothing at its end."""
        data = self._rest
        while not self._ended and (more := self._read(max(size, len(data) // 2))):
            data += more
            if cut := _after_last_line(data):
                data, self._rest = data[:cut], data[cut:]
                return data
            if len(data) > LONGEST_LINE:
                raise _too_long(self.source.name)
        self._rest, self._ended = b"", True
        return data

    def _contents(self) -> Iterator[Content]:
        """What follows the head."""
        if self.whole:
            return
        if not self._ranged:
            yield from iter(lambda: self._next_lines(STRETCH_BYTES), b"")
            return
        span = self.portion.among((self.source.size or 0) - self._offset)
        start, size = self._offset + span.start, self._offset + span.stop
        start = self._line_end(start) if self.portion.number else start
        size = size if self.portion.last else self._line_end(size)
        while start < size:
            stop = self._line_end(start + STRETCH_BYTES) if start + STRETCH_BYTES < size else size
            yield self.source, start, stop
            start = stop

    def _line_end(self, position: int) -> int:
        for size in (2**12, 2**18, LONGEST_LINE):
            window = bytearray(size)
            got = self.source.read_into(window, position)
            if end := re.compile(rb"\r?\n|\r(?=.)").search(window, 0, got):
                return position + end.end()
            if got < size:
                return position + got
        raise _too_long(self.source.name)

    def lines_after_head(self) -> int:
        """How many of them hold anything. A pipe is spooled, so that it can still be read."""
        parts = self._contents()
        if not self._ranged:
            self._spool = spool = tempfile.TemporaryFile()  # noqa: SIM115  `close` closes it.
            parts = (part for part in parts if spool.write(part))  # type: ignore[arg-type]
        texts = (load(part).tobytes() for part in parts)
        count = sum(sum(map(bool, map(bytes.strip, text.splitlines()))) for text in texts)
        if self._spool:
            self._spool.seek(0)
            self._read, self._ended = self._spool.read, False
        return count

    def parser(self, request: Request) -> Callable[[Text], Chunk]:
        """A function that can be pickled."""
        raise NotImplementedError

    def pieces(self, request: Request) -> Iterator[Stretch]:
        parse = self.parser(request)
        if self.portion.number == 0:
            yield Stretch("".join(self.head[self.first_line - 1 :]).encode(), "utf-8", parse)
        for content in self._contents():
            yield Stretch(content, self._encoding, parse)

    def narrow(self, portion: Portion, mark: Bookmark) -> None:
        super().narrow(portion, mark)
        self._tail, self._encoding = mark.tail, self._encoding or mark.encoding

    def bookmark(self) -> Bookmark:
        return Bookmark(self.lines_read, self.rows_read, self._tail, self._encoding)

    def settle(self, piece: Stretch, outcome: Outcome) -> Outcome:
        # A worker assumed that the stretch starts with a new row, and may have met its first
        # letter outside ASCII. Either is rare, and is put right here.
        if isinstance(outcome, Undecided):
            if self._encoding is None:
                self._decide(beyond_ascii(load(piece.content).tobytes()))
            piece = dataclasses.replace(piece, encoding=self._encoding)
        if self._tail or isinstance(outcome, Undecided):
            outcome = attempt(dataclasses.replace(piece, before=self._tail))
        if isinstance(outcome, Chunk):
            self._tail = outcome.tail
            if len(self._tail) > LONGEST_LINE:
                return unclosed_quote(outcome.span)
        return outcome

    def finish(self, rows: int) -> None:
        if self._tail:
            raise unclosed_quote(0)

    def close(self) -> None:
        self._stream.close()
        if self._spool:
            self._spool.close()


def unclosed_quote(line: int) -> Fault:
    hint = 'Close the quote. Inside quotes, a quote is written twice: "5"" disk".'
    return Fault(line, None, "a quote opens in this row and is not closed properly.", hint)
