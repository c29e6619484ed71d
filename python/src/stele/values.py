"""Python's values as the server's JSON has them."""

import base64
import math
from datetime import UTC, datetime, timedelta

Bytes = str | bytes | bytearray | memoryview  # A str stands for its UTF-8.
Parameter = Bytes | int | float | datetime

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_bytes(value: Bytes) -> bytes:
    if not isinstance(value, Bytes):
        raise TypeError(f"expected str or bytes, not {type(value).__name__}")
    return value.encode() if isinstance(value, str) else bytes(value)


def encode(value: Parameter) -> object:
    if isinstance(value, str):
        return value
    if isinstance(value, Bytes):
        return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{value} has no time zone")
        return (value - _EPOCH) // timedelta(microseconds=1) * 1000
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"a parameter cannot be a {type(value).__name__}")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"a parameter cannot be {value}")
    return value


def decode(value: str | dict[str, str]) -> bytes:
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])
