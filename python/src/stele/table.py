"""The commonest statements, as calls."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import TypeVar

from .results import Result, Row
from .values import Bytes, Parameter, to_bytes

_Column = TypeVar("_Column", bound=Bytes)
_Columns = Bytes | Sequence[Bytes] | None


class Table:
    """A column is "family:qualifier". In `columns`, "family" is a whole one, and None is all."""

    def __init__(self, execute: Callable[..., Result], path: str) -> None:
        self._execute = execute
        self.path = path

    def get(self, row: Bytes, columns: _Columns = None, *, versions: int = 1) -> Row | None:
        """`versions` is for each column, and 0 is all."""
        rows = list(self._select(columns, {"=": row}, "MAX_VERSIONS ?", versions))
        return rows[0] if rows else None

    def scan(
        self,
        start: Bytes | None = None,
        end: Bytes | None = None,
        *,
        prefix: Bytes | None = None,
        columns: _Columns = None,
        versions: int = 1,
        limit: int | None = None,
        reverse: bool = False,
    ) -> Iterator[Row]:
        """The rows from `start` up to but not including `end`, in either direction."""
        if limit == 0:  # In HQL that is no limit.
            return iter(())
        bounds = {">=": start, "<": end, "=^": prefix}
        given = {operator: key for operator, key in bounds.items() if key is not None}
        options = "MAX_VERSIONS ? LIMIT ?" + (" REVERSE" if reverse else "")
        return self._select(columns, given, options, versions, limit or 0)

    def put(
        self,
        row: Bytes,
        values: Mapping[_Column, Bytes],
        *,
        timestamp: int | datetime | None = None,
    ) -> None:
        """One INSERT. To be sure that the columns change together, use a transaction."""
        if not values:
            return
        lead = () if timestamp is None else (timestamp,)
        tuples = ", ".join(["(?, ?, ?, ?)" if lead else "(?, ?, ?)"] * len(values))
        parameters: list[Parameter] = []
        for column, value in values.items():
            parameters += [*lead, to_bytes(row), to_bytes(column), to_bytes(value)]
        self._execute(f"INSERT INTO ? VALUES {tuples}", self.path, *parameters)

    def add(self, row: Bytes, column: Bytes, amount: int = 1) -> None:
        """For a family that is a COUNTER."""
        self.put(row, {to_bytes(column): f"{amount:+d}"})

    def delete(self, row: Bytes, columns: _Columns = None) -> None:
        """Removes every version."""
        marks, names = _column_list(columns)
        statement = f"DELETE {marks} FROM ? WHERE ROW = ? ALL_VERSIONS"
        self._execute(statement, *names, self.path, to_bytes(row))

    def _select(
        self, columns: _Columns, bounds: Mapping[str, Bytes], options: str, *numbers: int
    ) -> Iterator[Row]:
        marks, names = _column_list(columns)
        where = "WHERE " + " AND ".join(f"ROW {op} ?" for op in bounds) if bounds else ""
        keys = map(to_bytes, bounds.values())
        statement = f"SELECT {marks} FROM ? {where} {options}"
        return self._execute(statement, *names, self.path, *keys, *numbers).rows()


def _column_list(columns: _Columns) -> tuple[str, list[bytes]]:
    if columns is None:
        return "*", []
    names = [to_bytes(name) for name in ([columns] if isinstance(columns, Bytes) else columns)]
    if not names:
        raise ValueError("the list of columns is empty; None stands for all")
    return ", ".join("?" * len(names)), names
