"""The tools about one stock: why it was not picked, its facts and bars, a study, and the lessons of earlier ones."""

from typing import Annotated, ClassVar

from msgspec import Meta

from bokgi.app.dates import optional_date
from bokgi.app.learning import recall_lessons
from bokgi.app.stock_facts import stock_bars, stock_facts
from bokgi.app.stocks import explain_stock
from bokgi.app.studies import study_trigger
from bokgi.assistant.tool import Effect, Offline, Session, Stock, StoredSession, Text, Tool
from bokgi.assistant.tools.runs import run_answer
from bokgi.lib.desk import Desk
from bokgi.lib.text.words import Words


class Why(Tool):
    """Explain why a Korean stock was or was not a strategy's pick on a date, with its figures beside the thresholds.

    The steps are: universe (traded enough), D1 macro backdrop, D2 chart entry, D3 strength against KOSPI, D4 its
    theme's strength and its lead within it, D5 order flow, D6 earnings, and then the score. `stopped_at` names the step
    that dropped it, whose `reasoning` and failed `checks` are the answer. Steps with reached: false came after that,
    and decided nothing. Go by a step's own `passed`, since some checks are alternatives. A stock that passed every gate
    has its `rank` and `final_score`, beside the `best_score`. A name ending in _rs is a difference of 60-bar returns
    (0.1 is 10 points), and one in _z a z-score.
    """

    stock: Stock
    date: Session = None
    strategy: Annotated[Text, Meta(description="One of `strategies` whose kind is picks.")] = "v6"
    ignore_macro: Annotated[bool, Meta(description="Go on past D1, whatever it says.")] = False

    def answer(self, desk: Desk, words: Words) -> object:
        day = optional_date(self.date)
        return explain_stock(desk, self.stock, day, self.strategy, words, ignore_macro=self.ignore_macro)


class Facts(Tool):
    """Show a Korean stock's facts on a date: price, size, valuation, strength, results, filings and headlines.

    `figures` has every field that `fields` describes, such as per, pbr and roe. `quarters` are the last eight single
    quarters known then, in won. `filings` cover 90 days and `headlines` 14; an empty list may mean that none were
    fetched. `overheated` and `designations` (KRX's alerts) are warnings to pass on.
    """

    stock: Stock
    date: StoredSession = None

    def answer(self, desk: Desk, words: Words) -> object:
        return stock_facts(desk, self.stock, optional_date(self.date))


class Bars(Tool):
    """List a Korean stock's daily bars, oldest first, as known on the evening of `last`.

    Prices, `value` (traded) and `market_cap` are in won, and `volume` in shares. A page holds about 90 bars.
    """

    stock: Stock
    first: Annotated[Text | None, Meta(description="The first day. Without it, the last 60 bars.")] = None
    last: StoredSession = None
    adjusted: Annotated[bool, Meta(description="Restate earlier bars in the last one's shares, as for a split.")] = True

    def answer(self, desk: Desk, words: Words) -> object:
        first = optional_date(self.first)
        return stock_bars(desk, self.stock, first, optional_date(self.last), adjusted=self.adjusted)


class Study(Tool):
    """Study one Korean or US stock with the desk's analysts, as of a date's evening.

    `decision` has the `rating`, its reasons, entry, stop and `size` (a share of capital), and for a stock that the user
    holds, the plan's `action`. `analysts` has each one's stance, score out of 100, points and risks. With judge: rules
    these come from fixed rules, so weigh them yourself. It fetches what it lacks, and records the decision, which is
    scored later as a lesson.
    """

    effect: ClassVar[Effect] = Effect.RUN
    stock: Stock
    date: Session = None
    team: Annotated[
        Text, Meta(description="quick (fundamental and technical), panel (more analysts), debate, or the user's own.")
    ] = "quick"
    offline: Offline = False

    def answer(self, desk: Desk, words: Words) -> object:
        trigger = study_trigger(self.stock, date=optional_date(self.date), team=self.team, offline=self.offline)
        return run_answer(trigger, desk, words)


class Lessons(Tool):
    """List the lessons of past studies and trades, newest first: each rating, and what the stock then did.

    `hit` says whether the rating was right, and `outcome.excess` is the return over its index. `pending` counts the
    studies that are still too recent to score. It first scores those that have come due.
    """

    effect: ClassVar[Effect] = Effect.CATCHES_UP
    stock: Annotated[Text | None, Meta(description="Only this stock's: a name or a code.")] = None
    date: Annotated[Text | None, Meta(description="Only those known on this evening. By default all.")] = None

    def answer(self, desk: Desk, words: Words) -> object:
        return recall_lessons(desk, self.stock, optional_date(self.date), words)


TOOLS = (Why, Facts, Bars, Study, Lessons)
