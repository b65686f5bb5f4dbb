"""What speaks against buying a stock, whatever its rating."""

import datetime as dt
from collections.abc import Sequence

from bokgi.lib.market.guards import designations, overheated
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.core.common import Reason


def cautions(snapshot: Snapshot, day: dt.date, codes: Sequence[str]) -> dict[str, list[Reason]]:
    """Returns, for each of these Korean stocks, KRX's designations of it and then why it is overheated."""
    designated = designations(snapshot, day, codes)
    found = {code: [one.reason for one in designated.get(code, ())] for code in codes}
    for code, heat in overheated(snapshot, day, codes).items():
        found[code].append(heat)
    return found
