"""Where in a theme the money has gone over the last five sessions."""

from collections.abc import Collection, Iterator

import numpy as np
from polars import col

from bokgi.domain.panels.korea import MONEY_SESSIONS, KoreanPanel
from bokgi.domain.panels.series import average, ratio
from bokgi.lib.market.guards import overheated
from bokgi.lib.market.investor_flows import read_net_buying
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.brief.facts import StockFlow

SESSIONS = 5
OFFERED = 4


def stock_flows(
    korea: KoreanPanel, themes: Collection[str], snapshot: Snapshot, discovered: Collection[str], held: Collection[str]
) -> Iterator[StockFlow]:
    """Yields, for each theme, the members whose trading leant most to up days over five sessions.

    `discovered` are the codes that passed last evening's gates. Held and overheated stocks are left out.
    """
    if not themes:
        return
    members = {korea.codes[place] for theme in themes for place in korea.members[theme]}
    left_out = {*held, *overheated(snapshot, korea.sessions[-1], members)}
    values = np.nan_to_num(korea.values[-SESSIONS:])
    rose = korea.returns[-SESSIONS:] > 0
    on_up_days = (values * rose).sum(0)
    total = values.sum(0)
    bought = _big_buyers(korea, snapshot)
    for theme in themes:
        places = (place for place in korea.members[theme] if korea.codes[place] not in left_out)
        for place in sorted(places, key=lambda at: total[at] - 2 * on_up_days[at])[:OFFERED]:
            before = average(korea.values[-SESSIONS - MONEY_SESSIONS : -SESSIONS, place])
            gain = korea.stock_return(place, slice(-SESSIONS, None))
            busier = ratio(total[place] / SESSIONS, before)
            if gain is not None and busier:
                yield StockFlow(
                    theme=theme,
                    code=korea.codes[place],
                    name=korea.names[place],
                    return_5d=gain,
                    value_ratio=busier,
                    up_value_share=round(float(on_up_days[place] / total[place]), 4),
                    big_buyers_krw=bought.get(korea.codes[place]),
                    in_discovery=korea.codes[place] in discovered,
                )


def _big_buyers(korea: KoreanPanel, snapshot: Snapshot) -> dict[str, float]:
    """Returns foreigners' and institutions' net buying together over five sessions, in won by code."""
    net = read_net_buying(snapshot, korea.sessions[-SESSIONS:])
    return dict(net.select("code", col("foreign") + col("institution")).iter_rows())
