"""Reading the table of corporate actions for the user."""

import datetime as dt
from dataclasses import dataclass

from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BadInput
from bokgi.domain.instrument import Instrument
from bokgi.domain.study_dates import cutoff
from bokgi.lib.desk import Desk
from bokgi.lib.market.actions import read_bars
from bokgi_contracts.account.actions import Action

RECENT = 90 * DAY
# An action shows only against the bar before it, which a long holiday can put this far back.
LEAD_IN = 14 * DAY


@dataclass(frozen=True)
class ActionList:
    actions: list[Action]
    names: dict[str, str]
    """Of the actions' stocks, by code."""


def list_actions(desk: Desk, stock: Instrument | None, first: dt.date | None, last: dt.date | None) -> ActionList:
    """Returns a stock's actions, or by default the whole market's recent ones, as known on the evening of `last`."""
    if stock and not stock.is_korean:
        raise BadInput("error.actions_korean_only")
    snapshot = desk.lake.snapshot(min(desk.clock(), cutoff(last, desk.calendar())) if last else desk.clock())
    if first is None and stock is None:
        first = (snapshot.latest_day("bars") or snapshot.as_of.date()) - RECENT
    table = read_bars(snapshot, first - LEAD_IN if first else None, last, [stock.code] if stock else None)
    actions = [action for action in table.actions() if (first or dt.date.min) <= action.date <= (last or dt.date.max)]
    names = dict(snapshot.scan("instruments").select("code", "name").collect().iter_rows())
    return ActionList(actions, {action.code: names.get(action.code, action.code) for action in actions})
