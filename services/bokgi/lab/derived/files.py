"""Derived files, each of which begins with its own checksum."""

import io
import zlib
from pathlib import Path

import polars as pl

from bokgi.lib.store.files import replacing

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


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES)
