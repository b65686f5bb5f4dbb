"""The tools for trying ideas: the language of formulas, scans, factor tests, strategies and backtests."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from bokgi.app.dates import optional_date
from bokgi.app.ideas import backtest_idea, backtest_rules
from bokgi.app.scans import screen_of
from bokgi.assistant.tool import Effect, StoredSession, Text, Tool
from bokgi.domain.errors import BadInput
from bokgi.domain.strategy_file import parse_rules
from bokgi.lab.account import DEFAULT_CAPITAL_KRW
from bokgi.lab.backtest import BacktestRequest
from bokgi.lab.factor import FactorRequest, study_factor
from bokgi.lab.listing import strategy_listing
from bokgi.lab.publishing import write_backtest_files, write_factor_files
from bokgi.lab.scan import scan, vocabulary
from bokgi.lib.desk import Desk
from bokgi.lib.text.words import Words

# With the request around it, this fits the gateway's limit on a body.
RULES_CHARACTERS = 8_000
RowCount = Annotated[int, Meta(ge=1, le=10_000)]
First = Annotated[Text | None, Meta(description="The first day. By default as early as the data allows.")]
Last = Annotated[
    Text | None,
    Meta(description="No later price is read. A day in the held-back fifth counts as a look at it."),
]
Reveal = Annotated[bool, Meta(description="Read the held-back fifth too. Only when the user asks for the final test.")]


class Fields(Tool):
    """List the fields and functions of formulas, with the share of the market that has each field (`coverage`).

    `scan`, `factor` and `backtest` take formulas. Fields, numbers and functions nest freely, with + - * / **,
    comparisons, and, or, not, `x in ("a", "b")` and `a if condition else b`. An amount may end in 만, 억 or 조, and 10%
    is 0.1. For example: `pbr < 1 and mean(value, 20) > 10억`, or `percentile(roe, industry) - percentile(per)`.
    No formula can look ahead. A stock that lacks a field is left out, so check the coverage before trusting a result.
    """

    date: StoredSession = None

    def answer(self, desk: Desk, words: Words) -> object:
        return vocabulary(optional_date(self.date), desk, words)


class Scan(Tool):
    """Find the common shares that meet one formula on a date, sorted by another, highest first. See `fields`.

    Of the `eligible` stocks, so many were `passing`. Each row has the figures that the formulas read. `thin_fields`
    names the fields that most stocks lack. A scan says nothing of later returns: `factor` measures those.
    """

    where: Annotated[str | None, Meta(description="A condition, such as `pbr < 1 and roe > 0.1`.")] = None
    rank: Annotated[str | None, Meta(description="What to sort by, such as `-per`. By default market_cap.")] = None
    top: Annotated[RowCount | None, Meta(description="How many rows. By default 20.")] = None
    date: StoredSession = None
    name: Annotated[Text | None, Meta(description="A scan that the user has saved, to start from.")] = None

    def answer(self, desk: Desk, words: Words) -> object:
        return scan(screen_of(self.name, self.where, self.rank, self.top, desk), optional_date(self.date), desk)


class Factor(Tool):
    """Test whether a formula predicts returns in this market: "does low PBR work?" is the formula `-pbr`. See `fields`.

    `verdict` is predicts, reverse or inconclusive, by the interval of `rank_ic`, the mean daily rank correlation with
    the return over `hold` sessions. A factor can predict and still earn nothing, so also report `spread` (the top
    quintile less the bottom, per holding period, after costs) and the `groups` (quintile 5 has the highest values)
    against `ranked` (all stocks with a value) and `kospi`. Check `by_year`, `by_size` and `coverage` (the share of the
    universe that has a value), and pass on the `bias_notes`.

    Every call is recorded as a trial, and raises the bar for later backtests: one useless formula in twenty passes by
    luck. Decide what to test first, and tell the user how many you tried. The latest fifth of the history, from
    `held_back_from`, is kept for one final test; `looks` counts how often it has been read.
    """

    effect: ClassVar[Effect] = Effect.TRIAL
    formula: Annotated[str, Meta(description="What should be higher for the better stocks.")]
    where: Annotated[
        str | None, Meta(description="The universe's condition. Without this or size, 1억 won traded a day.")
    ] = None
    size: Annotated[int | None, Meta(description="Keep only so many of the most traded stocks.")] = None
    hold: Annotated[int, Meta(description="The sessions that a stock is held for, up to 250.")] = FactorRequest.hold
    first: First = None
    last: Last = None
    reveal: Reveal = False

    def answer(self, desk: Desk, words: Words) -> object:
        request = FactorRequest(
            formula=self.formula,
            where=self.where,
            size=self.size,
            hold=self.hold,
            first=optional_date(self.first),
            last=optional_date(self.last),
            reveal=self.reveal,
        )
        return write_factor_files(study_factor(request, desk), desk, words)


class Strategies(Tool):
    """List the strategies, shipped and the user's own, each with its `kind`, `grade`, caveat and measured records.

    `backtest` is its record on history, and `sealed` that of picks made before their outcome could be known.
    """

    date: Annotated[Text | None, Meta(description="Give the records as known on this day. By default now.")] = None

    def answer(self, desk: Desk, words: Words) -> object:
        return strategy_listing(desk, words.language, optional_date(self.date))


class Backtest(Tool):
    """Measure what a strategy would have made, with KRX's fills and costs, against KOSPI and against luck.

    Name a `strategy`, or give your own `rules` as TOML, with the formulas of `fields`. A portfolio:

    [universe]
    where = "mean(value, 20) > 1억 and roe > 0"
    size = 500  # optional: the most traded
    [score]
    formula = "-pbr"  # highest first
    [portfolio]
    rebalance = "monthly"  # or weekly, quarterly
    hold = 20  # stocks
    keep_within = 40  # optional, as are weight (a formula), max_position and max_industry

    For daily picks, replace [portfolio] by [trade], with hold_sessions and optionally picks, stop_loss and take_profit
    (fractions). If you chose the rules by looking at some years, add [found] with `from` and `to` as unquoted dates.

    Report the `grade`, `metrics.total_return` against `kospi_return`, `max_drawdown`, the yearly `lead` with its
    interval, how many `placebos` (the same rules on random scores) it has `beaten`, and the `bias_notes`.
    `deflated_sharpe` is the probability that its Sharpe ratio is more than the luck of `variants_tried` tries.

    Every call is recorded as a trial, so do not search for good numbers. New rules stop short of the latest fifth of
    the history, from `held_back_from`; `looks` counts how often that has been read. It may take a minute. Page 1 has
    all but the picks, trades and equity curve.
    """

    effect: ClassVar[Effect] = Effect.TRIAL
    strategy: Annotated[Text | None, Meta(description="A name from `strategies`. Without rules, by default v6.")] = None
    rules: Annotated[str, Meta(max_length=RULES_CHARACTERS)] | None = None
    first: First = None
    last: Last = None
    reveal: Reveal = False
    walk_forward: Annotated[
        bool, Meta(description="For daily picks: choose among the [walk_forward.grid] on past data, test on the next.")
    ] = False
    costs: Annotated[Literal["krx", "simple"], Meta(description="simple is a flat 0.23% and no price limits.")] = "krx"
    capital: Annotated[int, Meta(description="The starting cash, in won.")] = DEFAULT_CAPITAL_KRW
    placebos: Annotated[int | None, Meta(description="By default 100, or 20 for daily picks.")] = None

    def answer(self, desk: Desk, words: Words) -> object:
        if self.strategy and self.rules:
            raise BadInput("error.tool_strategy_or_rules")
        request = BacktestRequest(
            first=optional_date(self.first),
            last=optional_date(self.last),
            walk_forward=self.walk_forward,
            costs=self.costs,
            capital=self.capital,
            reveal=self.reveal,
            placebos=self.placebos,
        )
        if self.rules is None:
            result = backtest_idea(self.strategy, None, request, desk)
        else:
            result = backtest_rules(parse_rules(self.rules), "assistant", request, desk)
        return write_backtest_files(result, desk, words)


TOOLS = (Fields, Scan, Factor, Strategies, Backtest)
