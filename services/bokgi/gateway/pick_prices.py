"""The prices behind a discovery's charts."""

from bokgi.lib.desk import Desk
from bokgi.lib.reports.discovery.charts import PickHistory, pick_history
from bokgi_contracts.discovery.agents.selection import Candidate
from bokgi_contracts.discovery.events import D4Packages, D7Verdicts, DataReady
from bokgi_contracts.discovery.results import Result


def pick_prices(result: Result, desk: Desk) -> PickHistory | None:
    """Returns the prices behind the pick's charts, or None without a pick."""
    if result.selected is None or result.lake_version is None:
        return None
    return _history(result.run_id, result.lake_version, result.selected, desk)


def chart_ahead(choice: D7Verdicts, desk: Desk) -> None:
    """Loads the pick's price history early, so that the report need not wait for it."""
    if pick := choice.items[0].selected:
        _history(choice.run_id, desk.journal.first(choice.run_id, DataReady).lake_version, pick, desk)


def _history(run_id: str, lake_version: int, pick: Candidate, desk: Desk) -> PickHistory:
    """Returns the pick's price history with its theme basket's, read once for the run."""
    market, _ = desk.market_of(run_id, lake_version)

    def read() -> PickHistory:
        packages = desk.journal.items(run_id, D4Packages) or ()
        basket = next((item.blocks.theme_rs.basket for item in packages if item.code == pick.code), ())
        return pick_history(market, pick, basket)

    return market.kept((run_id, pick.code), read)
