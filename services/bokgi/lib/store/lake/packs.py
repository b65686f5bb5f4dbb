"""Packs: the files that compaction makes, each with one period's rows in every version that is kept.

Manifests never change, so those from before a compaction name files that it has deleted. `packs.json` says which pack
stands in for them.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bokgi.domain.errors import sentence
from bokgi.domain.parsing import parse_json
from bokgi.lib.store.lake.manifest import (
    LakeDamaged,
    Part,
    file_problem,
    require_checksum,
)

PACKS_FILE = "packs.json"
PACKS_COPY = "versions/packs.json"


class Packs(msgspec.Struct, frozen=True, kw_only=True):
    """What the last compaction left."""

    version: int = 0
    """The lake's version at the time."""
    kept: frozenset[int] = frozenset()
    """The versions up to then that can still be read."""
    by_period: dict[str, Part] = {}
    """Each pack, as of its period's last change before it was made."""
    retired: frozenset[str] = frozenset()
    """The files and manifests that no kept version needs. They stay until reads under way have had time to end."""

    def keeps(self, version: int) -> bool:
        return version >= self.version or version in self.kept

    def resolve(self, parts: Sequence[Part]) -> list[Part]:
        """Returns the files that now hold the rows of these parts, which are all of one period in a kept version."""
        pack = self.by_period.get(parts[0].period)
        covered = [part.version for part in parts if pack and part.version <= pack.version]
        if not pack or not covered:
            return list(parts)
        return [replace(pack, version=max(covered)), *(part for part in parts if part.version > pack.version)]


def read_packs(root: Path) -> Packs:
    """Returns the lake's packs as they are now. A reader asks before each scan, so that it opens no retired file."""
    path = root / PACKS_FILE
    copy = root / PACKS_COPY
    # Asked first, because the copy is written second.
    was_written = copy.exists()
    try:
        return _decode(path.read_bytes())
    except FileNotFoundError:
        if not was_written:
            return Packs()
        problem = sentence("error.lake_manifest_missing")
    except ValueError as error:
        problem = sentence("error.lake_manifest_unreadable", cause=error)
    raise LakeDamaged(file_problem(path, problem), sentence("error.lake_copy_manifest", copy=copy, path=path))


@lru_cache(maxsize=2)
def _decode(content: bytes) -> Packs:
    require_checksum(content)
    return parse_json(content, Packs)
