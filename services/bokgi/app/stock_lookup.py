"""Finding the stock that a user means, in the lake or else at a vendor."""

import re

from bokgi.domain.errors import BadInput, RunStop
from bokgi.domain.instrument import Instrument
from bokgi.lib.desk import Desk
from bokgi.lib.records.instruments import find_instrument

SYMBOL_OR_CODE = re.compile(r"[A-Z]+|[0-9][0-9A-Z]{5}(\.KS)?")


def look_up(query: str, desk: Desk) -> Instrument:
    """Returns the stock, asking the vendors if the lake does not know it.

    A new home has no listing yet, and a US symbol or a Korean fund may be known only once it has been asked for.
    """
    try:
        return find_instrument(desk, query)
    except (BadInput, RunStop):
        manifest = desk.lake.manifest()
        may_exist = "instruments" not in manifest.tables or SYMBOL_OR_CODE.fullmatch(query)
        if desk.settings.offline or manifest.demo or not may_exist:
            raise
    from bokgi.collector.sync.watched_stocks import ask_about

    ask_about(query, desk)
    return find_instrument(desk, query)
