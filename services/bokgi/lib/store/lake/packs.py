"""Packs: the files that compaction makes, each with one period's rows in every version that is kept.

Manifests never change, so those from before a compaction name files that it has deleted. `packs.json` says which pack
stands in for them.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bokgi.domain.errors import BokgiError, sentence
from bokgi.domain.parsing import parse_json
from bokgi.lib.store.lake.manifest import (
    LakeDamaged,
    Part,
    file_problem,
    require_checksum,
    restore_advice,
)

PACKS_FILE = "packs.json"


class Pack(msgspec.Struct, frozen=True):
    part: Part
    """The file, as of the period's last change before it was packed."""
    versions: tuple[int, ...]
    """The changes of the period that it can be read as of."""


class Packs(msgspec.Struct, frozen=True, kw_only=True):
    """What the last compaction left."""

    version: int = 0
    """The lake's version at the time."""
    by_period: dict[str, Pack] = {}
    retired: frozenset[str] = frozenset()
    """The files and manifests that no kept version needs. They stay until reads under way have had time to end."""

    def resolve(self, parts: Sequence[Part]) -> list[Part]:
        """Returns the files that now hold the rows of these parts, which are all of one period in one version."""
        pack = self.by_period.get(parts[0].period)
        covered = [part.version for part in parts if pack and part.version <= pack.part.version]
        if not pack or not covered:
            return list(parts)
        version = max(covered)
        if version not in pack.versions:
            raise BokgiError("error.lake_version_compacted")
        return [replace(pack.part, version=version), *(part for part in parts if part.version > version)]


def read_packs(root: Path) -> Packs:
    """Returns the lake's packs as they are now. A reader asks before each scan, so that it opens no retired file."""
    try:
        content = (root / PACKS_FILE).read_bytes()
    except FileNotFoundError:
        return Packs()
    try:
        return _decode(content)
    except ValueError as error:
        problem = sentence("error.lake_manifest_unreadable", cause=error)
        raise LakeDamaged(file_problem(root / PACKS_FILE, problem), restore_advice(root)) from error


@lru_cache(maxsize=2)
def _decode(content: bytes) -> Packs:
    require_checksum(content)
    return parse_json(content, Packs)
