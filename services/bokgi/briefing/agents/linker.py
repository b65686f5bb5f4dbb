"""Which stocks of the themes called up the money is really going into."""

from collections.abc import Iterable

from pydantic import Field

from bokgi.briefing.agents.board import Board, BriefAgent
from bokgi.lib.llm.answers import Answer
from bokgi.lib.llm.one_case import choice_errors, picked
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.brief.facts import StockFlow
from bokgi_contracts.brief.results import StocksView

BUSIER = 1.1
MOSTLY_UP = 0.6
MOST = 6


class Stocks(Answer):
    codes: list[str] = Field(max_length=MOST)


def _offered(board: Board) -> dict[str, StockFlow]:
    """Returns the stocks of the themes that are called up, by code. One in two themes counts under the first."""
    calls = board.views["synthesizer"].calls
    themes = [call.target for call in calls if call.role == "signal" and call.direction == "UP"]
    offered: dict[str, StockFlow] = {}
    for theme in themes:
        for stock in board.facts.stocks:
            if stock.theme == theme:
                offered.setdefault(stock.code, stock)
    return offered


def _draws_money(stock: StockFlow) -> bool:
    """Returns whether it rose on heavier trading, mostly on up days, and big buyers were not net sellers."""
    sold = stock.big_buyers_krw is not None and stock.big_buyers_krw < 0
    return stock.value_ratio >= BUSIER and stock.up_value_share >= MOSTLY_UP and stock.return_5d > 0 and not sold


class Linker(BriefAgent[StocksView]):
    """Names the stocks that money is going into, among the themes that the synthesizer called up."""

    shape = Stocks

    def by_rules(self, board: Board) -> StocksView:
        return StocksView(stocks=tuple(filter(_draws_money, _offered(board).values()))[:MOST])

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        stocks = _offered(board).values()
        for stock in stocks:
            sheet.stock(stock.name, stock.code).add("stock_flow", stock)
            sheet.theme(stock.theme, stock.theme)
        shown = [picked(stock, "code", "theme", "in_discovery") for stock in stocks]
        return {"date": board.facts.date, "stocks": shown} if shown else None

    def objections(self, board: Board, answer: Stocks) -> Iterable[str]:
        return choice_errors(answer.codes, _offered(board), "stocks")

    def from_answer(self, board: Board, answer: Stocks, model: str) -> StocksView:
        return StocksView(stocks=tuple(_offered(board)[code] for code in answer.codes))
