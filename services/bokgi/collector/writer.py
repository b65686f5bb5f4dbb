"""Writing the lake: new files first, then one swap of the manifest, so a write is whole or absent."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import polars as pl
from filelock import FileLock

from bokgi.domain.errors import BadInput
from bokgi.runtime.files import replacing
from bokgi.runtime.lake.store import Lake, Manifest, Part
from bokgi.runtime.lake.tables import TABLES, Table


@dataclass
class Change:
    table: str
    rows: int
    added: int = 0
    replaced: int = 0
    """Stored rows that a revision superseded. Earlier versions of the lake keep them."""


def write(lake: Lake, tables: Mapping[str, pl.DataFrame], *, demo: bool = False) -> tuple[Manifest, list[Change]]:
    """Merges stamped rows into the lake. A write that would change nothing makes no new version."""
    lake.root.mkdir(parents=True, exist_ok=True)
    with FileLock(lake.root / "write.lock"):
        current = lake.manifest()
        if current.version and current.demo != demo:
            held = "invented demo" if current.demo else "real"
            raise BadInput(f"{lake.root} holds {held} data, and the two never mix. Choose another home.")
        parts = {name: dict(stored) for name, stored in current.tables.items()}
        changes = [_merge(lake, TABLES[name], rows, parts.setdefault(name, {})) for name, rows in tables.items()]
        if not any(change.added or change.replaced for change in changes):
            return current, changes
        manifest = Manifest(version=current.version + 1, stamp=uuid.uuid4().hex, demo=demo, tables=parts)
        for path in (lake.manifest_path(manifest.version), lake.manifest_path()):
            with replacing(path) as file:
                file.write(msgspec.json.encode(manifest))
        return manifest, changes


def _merge(lake: Lake, table: Table, rows: pl.DataFrame, parts: dict[str, Part]) -> Change:
    change = Change(table.name, rows.height)
    period = pl.lit("all") if table.day is None else table.day.dt.strftime(table.period)
    content = table.columns.names()
    for (name,), incoming in rows.select(*table.stored_columns, period=period).group_by("period"):
        incoming = incoming.drop("period")
        stored = pl.read_parquet(parts[name].path(lake.root), glob=False) if name in parts else incoming.clear()
        added = incoming.join(stored, on=content, how="anti", nulls_equal=True)
        superseded = stored.join(incoming, on=table.replaced_by or table.key, how="semi", nulls_equal=True).join(
            incoming, on=content, how="anti", nulls_equal=True
        )
        if added.height or superseded.height:
            kept = stored.join(superseded, on=table.key, how="anti", nulls_equal=True)
            parts[name] = _write_part(lake, table, name, pl.concat([kept, added]))
            change.added += added.height
            change.replaced += superseded.height
    return change


def _write_part(lake: Lake, table: Table, period: str, rows: pl.DataFrame) -> Part:
    name = f"{table.name}/{period}.{uuid.uuid4().hex[:12]}.parquet"
    with replacing(lake.root / name) as file:
        rows.sort(table.key).write_parquet(file, compression="lz4")
    first, last = (None, None) if table.day is None else rows.select(a=table.day.min(), z=table.day.max()).row(0)
    return Part(name, rows.height, first, last, (lake.root / name).stat().st_size)
