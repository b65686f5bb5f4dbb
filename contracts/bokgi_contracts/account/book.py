"""A book's entries, which are only ever added, and what is derived from them. Money is Decimal."""

import datetime as dt
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation
from bokgi_contracts.core.phrases import Phrase

Book = str
"""The name of an account: `real`, `paper`, `mock`, or one that the user gave to a further real account."""
REAL = "real"
PAPER = "paper"
MOCK = "mock"
"""The book of the broker's practice account."""
ALL = "all"
"""Stands for the sum of the real accounts."""
RIGHTS = "rights"
WRITE_OFF = "write_off"
"""With `RIGHTS`, the `why` of a fill that was no trade on the exchange."""
Currency = Literal["KRW", "USD"]
Side = Literal["buy", "sell"]
PaymentKind = Literal["dividend", "interest", "fee", "tax", "fraction", "rights"]
Action = Literal["keep", "add", "trim", "exit"]
Basis = Literal[
    "stop", "exit_date", "target", "limit", "distress", "no_trading", "strategy", "thesis", "opinions", "no_data"
]
"""What decided an action, in the order of precedence."""
Horizon = Literal["short", "medium", "long"]
StopSource = Literal["typed", "holding", "computed"]
Mark = Literal["approved", "sent", "rejected", "expired", "unknown"]
OrderState = Literal["proposed", "approved", "sent", "part-filled", "filled", "rejected", "expired", "unknown"]


class _Entry(Struct, frozen=True, kw_only=True, tag_field="entry"):
    """The base of every entry in a book.

    An id is stored once, so an entry that arrives twice counts once.
    """

    id: str
    date: dt.date


class Transfer(_Entry, frozen=True, kw_only=True, tag="transfer"):
    """A deposit or, if negative, a withdrawal."""

    amount: Decimal
    currency: Currency


class Payment(_Entry, frozen=True, kw_only=True, tag="payment"):
    """Money that the account earned or, if `amount` is negative, was charged. `tax` was withheld from `amount`.

    `fraction` is the cash for a part of a share, and `rights` what the rights to new shares were sold for.
    """

    kind: PaymentKind
    amount: Decimal
    currency: Currency
    tax: Decimal = Decimal(0)
    code: str | None = None
    name: str | None = None
    ex_date: dt.date | None = None
    """The date of the dividend or the corporate action that it settles."""


class Exchange(_Entry, frozen=True, kw_only=True, tag="exchange"):
    """A change of won into dollars, or back. Each amount is its effect on that cash, so one is negative."""

    won: Decimal
    dollars: Decimal


class Fill(_Entry, frozen=True, kw_only=True, tag="fill"):
    """A purchase or a sale that took place.

    `cash` is its effect on the cash, with fee and tax. Shares that were `brought_in` were paid for elsewhere.
    """

    code: str
    name: str
    currency: Currency
    side: Side
    shares: Decimal
    price: Decimal
    cash: Decimal
    stop: Decimal | None = None
    order_id: str | None = None
    lot: str | None = None
    """On paper, the buy order whose shares these are."""
    brought_in: bool = False
    why: str | None = None
    moves_stop: bool = False
    """The user typed `stop` with this purchase, so it replaces the holding's."""
    ex_date: dt.date | None = None
    """For shares taken up in a rights issue, the day on which the stock went ex-rights."""
    synced: bool = False
    """It was read from the broker."""


class FillQueried(_Entry, frozen=True, kw_only=True, tag="query"):
    """A fill that a program reported and that was not booked. It waits for the user to record it or to reverse it."""

    order_id: str
    reference: str
    shares: Decimal
    price: Decimal
    repeats: tuple[str, ...] = ()
    """The fills that it seems to repeat. With none, it is the price or the date that is in doubt."""


class Split(_Entry, frozen=True, kw_only=True, tag="split"):
    """A split, a reverse split or a bonus issue: at this day's open each share became `ratio` shares."""

    code: str
    ratio: Decimal
    shares_added: Decimal | None = None
    """On paper, where each lot has an entry of its own, what that lot gained."""
    bonus: bool = False


class Conversion(_Entry, frozen=True, kw_only=True, tag="conversion"):
    """A spin-off or, with a `ratio` of 0, a merger.

    At this day's open each share became `ratio` of its own stock and `new_ratio` of another.
    """

    code: str
    ratio: Decimal
    new_code: str
    new_name: str
    new_ratio: Decimal
    cost_share: Decimal
    """The part of the holding's cost that goes to the other stock."""


class AccountTerms(_Entry, frozen=True, kw_only=True, tag="terms"):
    """What an account's broker charges and withholds, as shares of an amount. What is null follows the settings."""

    fee_krw: Decimal | None = None
    fee_usd: Decimal | None = None
    withholding: Decimal | None = None


class StopSet(_Entry, frozen=True, kw_only=True, tag="stop"):
    """The user's choice of a holding's stop. A null `stop` removes it."""

    code: str
    stop: Decimal | None


class Intent(_Entry, frozen=True, kw_only=True, tag="intent"):
    """Why the user holds a stock, and until when or what price. It replaces the holding's earlier one."""

    code: str
    horizon: Horizon | None = None
    until: dt.date | None = None
    target: Decimal | None = None
    thesis: str | None = None


class Following(_Entry, frozen=True, kw_only=True, tag="following"):
    """The user's choice to trade a strategy, in place of any other of its kind. A null `strategy` ends it."""

    kind: Literal["picks", "portfolio"]
    strategy: str | None
    capital: Decimal | None = None


class Reversal(_Entry, frozen=True, kw_only=True, tag="reversal"):
    """Cancels the entry whose id is `of`.

    The book then reads, on every date, as if that entry had never been made.
    """

    of: str


class Ticket(_Entry, frozen=True, kw_only=True, tag="ticket"):
    """An order's terms, ready to be typed into a broker's app.

    Written after the close of `date`, and good for `session` alone.

    Without a `limit` it is filled at the open, with as many shares as `amount` buys; `shares` is then an estimate.
    """

    code: str
    name: str
    currency: Currency
    side: Side
    session: dt.date
    shares: Decimal
    limit: Decimal | None
    amount: Decimal
    source: str
    stop: Decimal | None = None
    loss_at_stop: Decimal | None = None
    exit_date: dt.date | None = None
    stop_loss: float | None = None
    target_gain: float | None = None
    theme: str | None = None
    heat: tuple[float, float] | None = None
    """Before and after, as a share of the account. So is `theme_exposure`."""
    theme_exposure: tuple[float, float] | None = None
    sized_by: str | None = None
    """The rule that kept it from being larger."""
    filings_checked: bool = True
    """False if the lake had no recent filings, from which alone the gate knows an administrative stock."""
    stop_source: StopSource | None = None
    """Only a stop that the user typed moves a holding's. Null for a sale, and on tickets that did not record it."""
    stop_before: Decimal | None = None
    """The holding's stop, where filling this ticket replaces it."""
    sized_to: Decimal | None = None
    """The price that `loss_at_stop` is measured to, where the holding's stop has been passed and cannot serve."""
    strategy: str | None = None
    """The one whose order it is. A discovery, as `source`, also records other strategies than its own."""
    portfolio: bool = False
    """It rebalances the followed portfolio, whose own limits take the place of the caps."""
    budget: Decimal | None = None
    """The most that its strategy or study would spend."""
    forced: bool = False
    """The user has overruled the guard against overheated stocks."""


class OrderMarked(_Entry, frozen=True, kw_only=True, tag="mark"):
    """News of an order other than a fill: it was approved, sent, rejected, expired or lost track of."""

    order_id: str
    mark: Mark
    reasons: tuple[Reason, ...] = ()
    to_send: bool = False
    """A person gave this approval knowing that the desk would send the order."""
    by_broker: bool = False
    """It comes from the desk's own dealings with the broker, so the user has yet to hear of it."""


class OrderSending(_Entry, frozen=True, kw_only=True, tag="sending"):
    """The desk is about to send an order to the broker, which it does once at most."""

    order_id: str
    at: dt.datetime
    earlier_numbers: tuple[str, ...]
    """The broker's orders in that stock and session so far, none of which can be this one."""


class OrderPlaced(_Entry, frozen=True, kw_only=True, tag="placed"):
    """The broker has the order that the desk sent, under this number of that session."""

    order_id: str
    number: str
    branch: str


class CancelAsked(_Entry, frozen=True, kw_only=True, tag="cancel"):
    """The user wants an order cancelled that the desk placed. It is open until the broker says otherwise."""

    order_id: str


class BrokerLink(_Entry, frozen=True, kw_only=True, tag="link"):
    """The book follows a broker's account from `since` on. It replaces any earlier link."""

    since: dt.date
    account: str | None
    """A few digits of a hash of the account's number. Null ends the link."""
    orders_confirmed: bool = False


class FillsRead(_Entry, frozen=True, kw_only=True, tag="read"):
    """The running totals of one of the broker's orders, up to which the book has taken it into account."""

    number: str
    code: str
    side: Side
    shares: Decimal
    amount: Decimal
    typed_shares: Decimal = Decimal(0)
    """Those of `shares` that the user had recorded already."""
    news: Reason | None = None
    """The fill that this reading added, if it added one."""


class Difference(Struct, frozen=True, kw_only=True):
    """A stock of which the book and the broker hold different numbers of shares."""

    code: str
    name: str
    book: Decimal
    broker: Decimal


class Reconciled(_Entry, frozen=True, kw_only=True, tag="reconciled"):
    """What still differed when the broker was last read, which was on `through`. A `problem` has kept it from more."""

    through: dt.date
    differences: tuple[Difference, ...]
    problem: Reason | None = None


class Switch(_Entry, frozen=True, kw_only=True, tag="switch"):
    """A change of the kill switch, which stops all buying while `halted`."""

    halted: bool
    note: str = ""


class PaperPlan(_Entry, frozen=True, kw_only=True, tag="plan"):
    """The settings that a paper account was opened with.

    `rules` is the strategy file's text. `auto` approves its tickets without asking, and `caps` applies the risk
    limits.
    """

    strategy: str
    rules: str
    auto: bool
    caps: bool


class SessionDone(_Entry, frozen=True, kw_only=True, tag="session"):
    """The paper broker has worked this session, and written the tickets for the next."""


HoldingEntry = Fill | Split | Conversion | StopSet | Intent | Payment
"""The entries that bear on one stock."""
MoneyEntry = Transfer | Exchange | AccountTerms
OrderEntry = Ticket | OrderMarked | FillQueried | OrderSending | OrderPlaced | CancelAsked
BrokerEntry = BrokerLink | FillsRead | Reconciled
Entry = HoldingEntry | MoneyEntry | OrderEntry | BrokerEntry | Reversal | Switch | Following | PaperPlan | SessionDone


class Order(Struct, frozen=True, kw_only=True):
    """A ticket with the state that its marks and fills give it."""

    id: str
    state: OrderState
    filled_shares: Decimal
    is_open: bool
    reasons: tuple[Reason, ...]
    ticket: Ticket
    to_send: bool = False
    """It was approved for the desk to send."""
    was_sent_by_desk: bool = False
    number: str | None = None
    """The broker's, once it is known to have the order that the desk sent."""


class Filing(Struct, frozen=True, kw_only=True):
    """A filing that a holder should be warned of."""

    date: dt.date
    type: str
    title: str


class Held(Struct, frozen=True, kw_only=True):
    """One holding, valued at `last_price`. `close` is null unless that is the price of the statement's own session.

    `value` and `at_risk` are null only in stored reports, from when a holding without that close was not valued.
    """

    code: str
    name: str
    currency: Currency
    shares: Decimal
    opened: dt.date
    cost: Decimal
    average_cost: Decimal
    stop: Decimal | None
    exit_date: dt.date | None
    close: Decimal | None
    value: Decimal | None
    unrealised: Decimal | None
    """What selling at that price would leave, after fee and tax, less the cost."""
    unrealised_return: float | None
    kospi_return: float | None
    last_price: Decimal | None
    last_price_date: dt.date | None
    halted: bool | None
    stop_hit_on: dt.date | None
    at_risk: Decimal | None
    stop_assumed: bool
    """It has no stop below its price, so `at_risk` is to one two average daily ranges down."""
    theme: str | None
    filings: tuple[Filing, ...] = ()
    unexplained_actions: tuple[dt.date, ...] = ()
    """The days of the changes of base price that `questions` asks about."""
    filings_checked: bool = True
    """False if the lake has no recent filings of its market, so that an empty `filings` says nothing."""
    stop_hit_level: Decimal | None = None
    """The stop that was reached on `stop_hit_on`. A stop typed with a later purchase makes `stop` differ from it."""
    stop_passed_at: Decimal | None = None
    """The price of the user's own trade, if that is what showed the stop to be passed."""
    account: Book = REAL
    industry: str | None = None
    shares_owed: Decimal = Decimal(0)
    """Those of `shares` that a bonus issue gave, and that cannot be traded yet."""
    priced_by_trade: bool = False
    """The lake has no price of the stock, so `last_price` is that of the user's own latest trade."""
    questions: tuple[Reason, ...] = ()
    """What only the user can say about its corporate actions, each with the command that answers it."""
    designations: tuple[Designation, ...] = ()
    horizon: Horizon | None = None
    target: Decimal | None = None
    thesis: str | None = None
    """Like `horizon` and `target`, it is the user's own."""
    portfolio_shares: Decimal = Decimal(0)
    """Those of `shares` that the followed portfolio bought. They are not counted in `at_risk`, unless a stop is set."""


class Trade(Struct, frozen=True):
    """The shares that an action buys or sells in one account."""

    account: Book
    shares: Decimal


class TeamRating(Struct, frozen=True):
    """What a research team made of a stock on a day."""

    team: str
    rating: str
    judge: str = "rules"


class HeldReview(Held, frozen=True, kw_only=True):
    """A holding with the one thing to do about it. `size` is the shares to buy or sell, which `trades` divides."""

    status: Literal["HOLD", "WARN", "EXIT"] = "WARN"
    warnings: tuple[Reason, ...] = ()
    action: Action | None = None
    """Null, like `basis`, only in stored messages from when a holding had a status alone, or none."""
    basis: Basis | None = None
    reason: Phrase = Phrase()
    size: Decimal = Decimal(0)
    trades: tuple[Trade, ...] = ()
    ratings: tuple[TeamRating, ...] = ()


class Due(Struct, frozen=True, kw_only=True):
    """A dividend that the account was entitled to and has not recorded. `command` would record it."""

    code: str
    name: str
    currency: Currency
    ex_date: dt.date
    pay_date: dt.date | None
    shares: Decimal
    amount: Decimal
    """Before `tax`, which is what the account's rate would withhold."""
    tax: Decimal
    command: str


class Purse(Struct, frozen=True, kw_only=True):
    """All that is held in one currency.

    `equity` is the cash and the holdings. `awaited` is beside it: the estimated worth of what corporate actions took
    out of prices, and the book has not been told of. `in_kospi` is what the same deposits and withdrawals would be
    worth in the index. Negative cash is taken for a deposit that has yet to be recorded, so `heat` is then a share of
    the holdings alone.
    """

    currency: Currency
    cash: Decimal
    paid_in: Decimal
    realised: Decimal
    unrealised: Decimal
    income: Decimal
    """Dividends and interest after tax, less the fees and taxes that belong to no trade."""
    equity: Decimal
    equity_at_last_prices: Decimal
    """The same as `equity`."""
    awaited: Decimal
    profit: Decimal
    in_kospi: Decimal | None
    lead_over_kospi: Decimal | None
    """Without dividends, as the index has none."""
    heat: float | None


class Statement(Struct, frozen=True, kw_only=True):
    """What `bokgi account --json` prints. `cash` and `equity` are those in won."""

    book: Book
    date: dt.date
    cash: Decimal
    equity: Decimal
    total: Decimal | None
    """The equity in won and in dollars together, in won. Null if there are dollars and the lake has no rate."""
    rate: Decimal | None
    """Won to the dollar, as of `rate_date`. Null if there are no dollars."""
    rate_date: dt.date | None
    holdings: tuple[Held, ...]
    purses: tuple[Purse, ...]
    due: tuple[Due, ...]
    halted: bool
    alerts: tuple[Reason, ...]
