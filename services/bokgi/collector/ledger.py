"""What has been asked of the vendors, so that nothing is downloaded twice. Losing it costs only downloads."""

import datetime as dt
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from bokgi.domain.parsing import parse_json
from bokgi.lib.store.files import make_folder
from bokgi.lib.store.lake.store import Lake

LEDGER = "ledger.json"
# The mark of the span that syncs keep filled.
HISTORY = "history"
FORGOTTEN_AFTER = dt.timedelta(days=400)


class Mark(msgspec.Struct, frozen=True, array_like=True):
    """The days from `first` to `last` were asked for, most recently `at`."""

    first: dt.date
    last: dt.date
    at: dt.datetime
    vendors: tuple[str, ...] = ()
    """Those that answered."""
    setup: str = ""
    """For a mark of what was asked in vain: the vendors' settings then. With others, the answer may differ."""
    refused: bool = False


def empty_result_key(key: str) -> str:
    """Returns the key whose mark says that no vendor had this data, or would give it."""
    return f"{key}!"


def read_ledger(lake: Lake) -> dict[str, Mark]:
    """Returns the marks by key. A ledger that is missing or damaged counts as empty."""
    try:
        return parse_json(lake.objects.get(LEDGER) or b"{}", dict[str, Mark])
    except ValueError:
        return {}


def extend_ledger(lake: Lake, marks: Mapping[str, Mark]) -> None:
    """Adds the marks to the ledger, and drops those that are too old to matter.

    Call it after the rows are committed: a crash in between only repeats a download. So does a mark that is
    lost because two hosts wrote the ledger at the same moment.
    """
    if not marks:
        return
    # Every run reads the ledger, and few write it.
    from filelock import FileLock

    make_folder(lake.root)
    with FileLock(lake.root / "ledger.lock"):
        ledger = read_ledger(lake)
        ledger |= {key: _merge_marks(ledger.get(key), mark) for key, mark in marks.items()}
        oldest = max(mark.at for mark in marks.values()) - FORGOTTEN_AFTER
        lake.objects.put(LEDGER, msgspec.json.encode({key: mark for key, mark in ledger.items() if mark.at > oldest}))


def _merge_marks(old: Mark | None, new: Mark) -> Mark:
    """Returns one mark for both spans if they touch, or else the later. A mark of other settings is replaced."""
    if (
        old is None
        or (new.setup, new.refused) != (old.setup, old.refused)
        or new.first > old.last + dt.timedelta(days=1)
    ):
        return new
    if new.last < old.first - dt.timedelta(days=1):
        return old
    return replace(new if new.last >= old.last else old, first=min(old.first, new.first))


def listing_file_key(folder: str) -> str:
    """Returns the key whose mark ends on the date of the newest file that has served from this folder of fdr_cache."""
    return f"listing/files@{folder}"


def after_close_key(need_key: str, day: dt.date) -> str:
    """Returns the key whose mark says that the day's provisional rows were shown to be from after the close."""
    return f"{need_key}@{day}"
