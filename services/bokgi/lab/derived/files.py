"""Derived files, each of which begins with its own checksum."""

import io
import zlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from bokgi.lib.store.files import replacing

T = TypeVar("T")
CHECKSUM_BYTES = 4


def write_checked(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(_checksum(content))
        file.write(content)


def read_checked(path: Path) -> bytes | None:
    """Returns a file's content, or None if it is missing or damaged: either way it is computed again."""
    try:
        with path.open("rb") as file:
            checksum = file.read(CHECKSUM_BYTES)
            content = file.read()
    except FileNotFoundError:
        return None
    return content if content and checksum == _checksum(content) else None


def to_parquet(rows: pl.DataFrame, **metadata: str) -> bytes:
    buffer = io.BytesIO()
    rows.write_parquet(buffer, compression="lz4", statistics=False, metadata=metadata)
    return buffer.getvalue()


def to_msgpack(value: object) -> bytes:
    """Returns a value as MessagePack. Its arrays are copied as they lie in memory, and not number by number."""
    return msgspec.msgpack.encode(value, enc_hook=_as_stored)


def from_msgpack(content: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(content, type=kind, dec_hook=_array_of)


def _as_stored(array: object) -> tuple[str, tuple[int, ...], bytes]:
    if not isinstance(array, np.ndarray):
        raise NotImplementedError(f"{type(array)} cannot be stored.")
    return array.dtype.str, array.shape, array.tobytes()


def _array_of(kind: type, stored: tuple[str, list[int], bytes]) -> NDArray[Any]:
    dtype, shape, cells = stored
    return np.frombuffer(cells, dtype).reshape(shape)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES)
