"""The user's own files, kept the same in every home that uses one bucket.

The bucket has every state of them, as files/1.json, files/2.json and so on. A home remembers the state that it last
agreed with, which tells its own edits from those made elsewhere. Its own become the next state, by the same
conditional create as a version of the lake, and the others' are written into it.
"""

import math
import re
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from bokgi.domain.parsing import parse_json
from bokgi.lib.store.files import explain_os_error, make_folder
from bokgi.lib.store.home import AGREED_FILES
from bokgi.lib.store.lake.objects import Folder, Objects
from bokgi.lib.store.outage import StoreUnavailable

FOLDERS = ("strategies", "scans", "teams", "prompts", "research/prompts", "briefing/prompts", "retro/prompts")
SINGLE_FILES = ("calendar.toml", "prices.toml")
SHARED_NAME = re.compile(rf"({'|'.join(FOLDERS)})/[^./\\][^/\\]*\.toml|{'|'.join(map(re.escape, SINGLE_FILES))}")
STATE_NAME = re.compile(r"files/(\d+)\.json")


class State(msgspec.Struct, frozen=True):
    """The content of every shared file, by its name in a home."""

    origin: str = ""
    """The same in all of a bucket's states, so that another bucket is not taken to have deleted this one's files."""
    number: int = 0
    files: dict[str, bytes] = {}


class SharedFiles:
    """One home's side of the exchange."""

    def __init__(self, home: Path, bucket: Objects) -> None:
        self.home = Folder(home)
        self.bucket = bucket
        self._exchanged_at = -math.inf

    def exchange(self, unless_within_seconds: float = 0) -> None:
        """Publishes this home's edits and takes in the others', or raises StoreUnavailable with why it cannot."""
        began = time.monotonic()
        if began - self._exchanged_at < unless_within_seconds:
            return
        try:
            shared = self._latest()
            if self._own_files() != shared.files:
                self._merge()
            elif self._agreed(shared) != shared:
                # A home that is read-only here has all that it needs.
                with suppress(OSError):
                    self._merge()
        except OSError as error:
            raise StoreUnavailable("error.shared_files_unwritable", cause=explain_os_error(error)) from error
        self._exchanged_at = began

    def _merge(self) -> None:
        """Brings the bucket and the home to one state, and notes that they agree on it."""
        make_folder(self.home.root)
        with FileLock(self.home.root / f"{AGREED_FILES}.lock"):
            own = self._own_files()
            state = self._publish(own)
            for name in own.keys() | state.files.keys():
                wanted = state.files.get(name)
                if wanted == own.get(name):
                    continue
                if self.home.get(name) != own.get(name):
                    raise self._conflict(name)
                if wanted is None:
                    self.home.delete([name])
                else:
                    self.home.put(name, wanted)
            self.home.put(AGREED_FILES, msgspec.json.encode(state))

    def _publish(self, own: Mapping[str, bytes]) -> State:
        """Returns the bucket's latest state, after adding one with this home's edits if it has any."""
        while True:
            shared = self._latest()
            # A folder that is gone, as when its disk is not mounted, must not empty every other home's.
            agreed = self._agreed(shared).files
            at_hand = {name: agreed[name] for name in agreed if (self.home.root / name).parent.is_dir()}
            files = self._merged_files(at_hand, own, shared.files)
            if files == shared.files:
                return shared
            state = State(shared.origin or uuid.uuid4().hex, shared.number + 1, files)
            if self.bucket.create(f"files/{state.number}.json", msgspec.json.encode(state)):
                return state

    def _merged_files(
        self, agreed: Mapping[str, bytes], own: Mapping[str, bytes], shared: Mapping[str, bytes]
    ) -> dict[str, bytes]:
        """Returns each file as the side that has changed it has it. An edit outweighs a deletion."""
        files = {}
        for name in sorted(own.keys() | shared.keys()):
            changes = {own.get(name), shared.get(name)} - {agreed.get(name)}
            edits = [content for content in changes if content is not None]
            if len(edits) > 1:
                raise self._conflict(name)
            if edits or not changes:
                files[name] = edits[0] if edits else agreed[name]
        return files

    def _own_files(self) -> dict[str, bytes]:
        """Returns the shared files as this home has them."""
        names = [*SINGLE_FILES, *(name for folder in FOLDERS for name in self.home.list(folder))]
        contents = {name: self.home.get(name) for name in names if SHARED_NAME.fullmatch(name)}
        return {name: content for name, content in contents.items() if content is not None}

    def _latest(self) -> State:
        """Returns the bucket's latest state, which is empty if nothing has been shared."""
        numbers = [int(found[1]) for found in map(STATE_NAME.fullmatch, self.bucket.list("files")) if found]
        if not numbers:
            return State()
        name = f"files/{max(numbers)}.json"
        with suppress(ValueError):
            state = parse_json(self.bucket.get(name) or b"", State)
            if state.number == max(numbers) and all(map(SHARED_NAME.fullmatch, state.files)):
                return state
        raise StoreUnavailable("error.shared_files_damaged", path=self.bucket.place(name))

    def _agreed(self, shared: State) -> State:
        """Returns the state that this home last agreed with, if `shared` descends from it, and else the empty one."""
        with suppress(ValueError):
            state = parse_json(self.home.get(AGREED_FILES) or b"", State)
            if state.origin == shared.origin and state.number <= shared.number:
                return state
        return State()

    def _conflict(self, name: str) -> StoreUnavailable:
        return StoreUnavailable("error.shared_file_conflict", path=self.home.place(name))
