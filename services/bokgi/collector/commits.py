"""Committing the lake's next version: its files go up under unique names, and then its manifest is created.

Only one writer can create versions/N.json, on whatever host, so nobody takes a lock. The others read the lake again.
Nothing refers to the files of a writer that was killed, and the next compaction removes them.
"""

from contextlib import suppress
from types import TracebackType
from typing import Self

from bokgi.lib.store.lake.manifest import LATEST_COPY, LakeDamaged, Manifest, encode_with_checksum, version_file
from bokgi.lib.store.lake.store import Lake
from bokgi.lib.store.outage import StoreUnavailable


class Draft:
    """The files for a version that follows `base`. At the end of its block they are deleted, unless committed."""

    def __init__(self, lake: Lake) -> None:
        self.lake = lake
        self.base = lake.manifest()
        self._files: list[str] = []
        self._may_be_committed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        """Deletes what is not committed. A file that a compaction has taken away meanwhile only ends this try."""
        if not self._may_be_committed:
            with suppress(OSError, StoreUnavailable):
                self.lake.objects.delete(self._files)
        return isinstance(error, LakeDamaged) and self.is_overtaken(self.lake.manifest())

    def is_overtaken(self, current: Manifest) -> bool:
        """Tells whether a compaction has committed since the base. It retires every file that it finds uncommitted."""
        return current.packs != self.base.packs

    def put(self, name: str, content: bytes) -> None:
        """Writes one of the version's files, under a name that nobody else uses."""
        if not self.base.version and not self._files:
            # From here on, files without a manifest can only mean that it was lost.
            self.lake.objects.create(LATEST_COPY, encode_with_checksum(self.base))
        self._files.append(name)
        self.lake.objects.put(name, content)

    def commit(self, manifest: Manifest) -> bool:
        """Makes this the lake's current version, unless another writer has taken its number."""
        objects = self.lake.objects
        content = encode_with_checksum(manifest)
        # A request that gets no answer may still have arrived.
        self._may_be_committed = True
        try:
            self._may_be_committed = objects.create(version_file(manifest.version), content)
        except OSError:
            self._may_be_committed = False
            raise
        # A writer that slept through a compaction can create a number that was taken and has been deleted since.
        if not self._may_be_committed or not self.lake.packs(self.lake.manifest()).keeps(manifest.version):
            return False
        # Readers find the version without the copy too.
        with suppress(OSError, StoreUnavailable):
            objects.put(LATEST_COPY, content)
        return True
