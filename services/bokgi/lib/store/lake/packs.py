"""Packs: the files that compaction makes, each with one period's rows in every version that is kept.

Manifests never change, so those from before a compaction name files that it has deleted. The current manifest names
a file in `packs/`, which says which pack stands in for them.
"""

import uuid
from collections.abc import Sequence
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from bokgi.domain.errors import sentence
from bokgi.domain.parsing import parse_json
from bokgi.lib.store.lake.manifest import Part, file_damage, require_checksum
from bokgi.lib.store.lake.objects import Objects

FOLDER = "packs"


class Packs(msgspec.Struct, frozen=True, kw_only=True):
    """What the last compaction left."""

    version: int = 0
    """The version of the lake that committed it."""
    kept: frozenset[int] = frozenset()
    """The earlier versions that can still be read."""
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


def new_packs_file(base_version: int) -> str:
    """Returns a name for what a compaction of this version leaves."""
    return f"{FOLDER}/{base_version}.{uuid.uuid4().hex[:12]}.json"


def last_compacted_version(objects: Objects) -> int:
    """Returns the latest version that a compaction has begun to commit on. No number from there on is deleted."""
    numbers = (name.removeprefix(f"{FOLDER}/").partition(".")[0] for name in objects.list(FOLDER))
    return max((int(number) for number in numbers if number.isdecimal()), default=0)


def read_packs(objects: Objects, name: str) -> Packs:
    """Returns the packs in the file that a manifest names. A lake that was never compacted names none."""
    if not name:
        return Packs()
    content = objects.get(name)
    if content is None:
        raise file_damage(objects, name, sentence("error.lake_manifest_missing"))
    try:
        return _decode(content)
    except ValueError as error:
        raise file_damage(objects, name, sentence("error.lake_manifest_unreadable", cause=error)) from error


@lru_cache(maxsize=2)
def _decode(content: bytes) -> Packs:
    require_checksum(content)
    return parse_json(content, Packs)
