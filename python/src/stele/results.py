"""What a statement returns."""

import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from .errors import Error, StatementWarning
from .transport import Line, Lines
from .values import Bytes, decode, to_bytes


@dataclass(frozen=True, slots=True)
class Cell:
    row: bytes
    family: str
    qualifier: bytes
    timestamp: int  # Nanoseconds since 1970, or a raw table's number.
    value: bytes  # A counter's is decimal, for int(). Empty with KEYS_ONLY.
    left_row: bytes | None = None  # Of a join.
    distance: float | None = None  # With DISPLAY_DISTANCES.


@dataclass(frozen=True, slots=True)
class Row:
    """`row["f:q"]` is the first version of that column, and `row["f"]` is `row["f:"]`."""

    key: bytes
    cells: list[Cell]

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.cells)

    def __contains__(self, column: Bytes) -> bool:
        return self.get(column) is not None

    def __getitem__(self, column: Bytes) -> bytes:
        if (value := self.get(column)) is None:
            raise KeyError(column)
        return value

    def get(self, column: Bytes) -> bytes | None:
        family, _, qualifier = to_bytes(column).partition(b":")
        found = (c for c in self.cells if c.qualifier == qualifier and c.family.encode() == family)
        return next((cell.value for cell in found), None)


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    is_namespace: bool


class Result:
    """Gives its cells once, as they arrive. A statement without any has ended when this is made.

    Closing or dropping it cancels the rest, unless it is part of a transaction.
    """

    def __init__(self, lines: Lines) -> None:
        self.count: int | None = None
        self.exists: bool | None = None
        self.entries: list[Entry] = []
        self.text: str | None = None
        self.scans: list[dict[str, Any]] = []  # Of EXPLAIN, as the server gives them.
        self.cell_count: int | None = None  # Read or written. It is known after the last.
        self._lines = lines
        self._ahead: deque[Cell] = deque()
        self._error: Error | None = None
        self._read_ahead()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Cell:
        if self._ahead or self._read_ahead():
            return self._ahead.popleft()
        raise StopIteration

    def rows(self) -> Iterator[Row]:
        """Gathers the cells of each row, or of each pair of a join."""
        for (_, key), cells in groupby(self, lambda cell: (cell.left_row, cell.row)):
            yield Row(key, list(cells))

    def close(self) -> None:
        self._ahead.clear()
        self._lines.close()

    def _read_ahead(self) -> bool:
        """Up to the next cell, if there is one."""
        if self._error is not None:
            raise self._error
        try:
            for line in self._lines:
                if line["type"] == "cell":
                    self._ahead.append(_cell_of(line))
                    return True
                self._note(line)
        except Error as error:
            self._error = error
            raise
        return False

    def _note(self, line: Line) -> None:
        match line["type"]:
            case "count":
                self.count = line["count"]
            case "exists":
                self.exists = line["exists"]
            case "entry":
                self.entries.append(Entry(decode(line["name"]).decode(), line["is_namespace"]))
            case "text":
                self.text = line["text"]
            case "scan":
                self.scans.append(line)
            case "warning":
                warnings.warn(line["message"], StatementWarning, stacklevel=5)
            case "done":
                self.cell_count = line.get("cells")


class TransactionResult(Result):
    """Hanging up would fail the transaction, so this is always read to its end."""

    def close(self) -> None:
        with suppress(Error):  # The transaction raises it again.
            deque(self, maxlen=0)

    def buffer(self) -> None:
        """Frees the transaction for its next statement."""
        with suppress(Error):
            while self._read_ahead():
                pass


def _cell_of(line: Line) -> Cell:
    return Cell(
        decode(line["row"]),
        decode(line.get("family", "")).decode(),
        decode(line.get("qualifier", "")),
        int(line.get("timestamp", 0)),
        decode(line.get("value", "")),
        decode(line["left_row"]) if "left_row" in line else None,
        line.get("distance"),
    )
