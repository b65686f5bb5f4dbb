"""What every brief opens with: the moves of the user's own stocks, and the day's largest fact."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from bokgi.domain.calendar import DAY
from bokgi.domain.holdings import sum_holdings
from bokgi.domain.marking import QUIET
from bokgi.domain.panels.korea import INDICES, KoreanPanel
from bokgi.domain.panels.series import finite_or_none, ratio, rms_move
from bokgi.domain.phrases import phrase
from bokgi.lib.advice.advisor import Advisor
from bokgi.lib.market.guards import market_stress, overheated
from bokgi.lib.records.account.period import period_of
from bokgi.lib.records.account.quotes import Quotes
from bokgi.lib.records.account.statement import accounts_of
from bokgi.lib.records.run_inputs import BriefInputs
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.book import Currency, Held
from bokgi_contracts.brief.facts import Gauge, OwnStock
from bokgi_contracts.brief.results import Facts
from bokgi_contracts.core.phrases import Phrase

# VIX only echoes the S&P 500, and small moves of bonds and gold are many times their usual ones.
NIGHT_GAUGES = ("SPY", "QQQ", "SMH", "EWY", "USO")


@dataclass(frozen=True)
class Opening:
    """Adds the opening to an edition's facts. `last_closed` is the latest session that had closed at its hour."""

    inputs: BriefInputs
    snapshot: Snapshot
    previous: dt.date
    last_closed: dt.date

    def morning(self, facts: Facts) -> Facts:
        """Returns the facts with the holdings' actions as the day before left them, and the night's largest move."""
        holdings = self._advisor(facts.date - DAY).holdings()
        return replace(
            self._with_own_stocks(facts, holdings), holdings=holdings, largest_fact=_largest_of_night(facts.gauges)
        )

    def close(self, facts: Facts, korea: KoreanPanel) -> Facts:
        """Returns the facts with the account's day. They have no actions, which are decided only in the evening."""
        accounts = accounts_of(self.inputs.desk, self.inputs.account_entries, self.snapshot, since=self.previous)
        holdings = sum_holdings(held for account in accounts for held in account.statement(facts.date).holdings)
        return replace(
            self._with_own_stocks(facts, holdings),
            account=period_of(accounts, self.previous, facts.date),
            largest_fact=_largest_of_session(korea),
        )

    def evening(self, facts: Facts, korea: KoreanPanel) -> Facts:
        """Returns the facts with the account's day and the holdings' actions."""
        return replace(self.close(facts, korea), holdings=self._advisor(facts.date).holdings())

    def with_stress(self, facts: Facts) -> Facts:
        """Returns the facts with why the market is stressed, if it is."""
        stress = market_stress(self.snapshot, self.last_closed)
        return replace(facts, stress=Phrase((stress,))) if stress else facts

    def _advisor(self, day: dt.date) -> Advisor:
        return Advisor(self.inputs.desk, self.inputs.account_entries, self.snapshot, day)

    def _with_own_stocks(self, facts: Facts, holdings: Sequence[Held]) -> Facts:
        """Returns the facts with the moves of the user's stocks, and with which named stocks are overheated."""
        desk = self.inputs.desk
        watchlist = self.inputs.watchlist
        quotes = Quotes(self.snapshot, desk.calendar(), desk.settings, self.previous)
        named = {*watchlist, *(item.code for item in facts.materials if item.code)}
        ideas = sorted(named - {held.code for held in holdings})
        heat = overheated(self.snapshot, self.last_closed, ideas) if ideas else {}
        return replace(
            facts,
            own_stocks=tuple(_own_stocks(quotes, facts.date, holdings, watchlist)),
            overheated={code: Phrase((why,)) for code, why in heat.items()},
        )


def _own_stocks(quotes: Quotes, day: dt.date, holdings: Sequence[Held], watchlist: Mapping[str, str]) -> list[OwnStock]:
    """Returns each holding and then each watched stock, with its move in its market's latest session by `day`."""
    held_codes = {held.code for held in holdings}
    watched = {code: _currency_of(code, quotes) for code in watchlist if code not in held_codes}
    currencies = {held.code: held.currency for held in holdings} | watched
    quotes.load_korean(code for code, currency in currencies.items() if currency == "KRW")

    def moved(code: str, name: str, held: Held | None) -> OwnStock:
        session = quotes.session(day, currencies[code])
        last = quotes.latest(code, currencies[code], session)
        quote = last if last and last.date == session else None
        return OwnStock(
            code=code,
            name=name,
            currency=currencies[code],
            held=held is not None,
            date=session,
            change=round(quote.ret, 6) if quote and quote.ret is not None and not quote.halted else None,
            halted=bool(quote and quote.halted),
            stop_hit_on=held.stop_hit_on if held else None,
            stop_hit_level=held.stop_hit_level if held else None,
        )

    return [
        *(moved(held.code, held.name, held) for held in holdings),
        *(moved(code, watchlist[code], None) for code in watched),
    ]


def _currency_of(code: str, quotes: Quotes) -> Currency:
    """Returns the currency of a watched stock. A fund may be in no listing, but no US symbol begins with a digit."""
    return "KRW" if code in quotes.listing or code[0].isdigit() else "USD"


def _largest_of_night(gauges: Iterable[Gauge]) -> Phrase | None:
    """Returns a sentence on the US gauge that moved most for its usual move, or None if none made a usual one."""
    moved = (gauge for gauge in gauges if gauge.symbol in NIGHT_GAUGES and abs(gauge.z or 0) >= 1)
    moves = ((gauge.symbol, gauge.change, gauge.z) for gauge in moved)
    return _largest("opening.night", moves)


def _largest_of_session(korea: KoreanPanel) -> Phrase | None:
    """Returns a sentence on the index that moved most for its usual move, in the panel's last session."""

    def moves() -> Iterator[tuple[str, float | None, float | None]]:
        for index in INDICES:
            returns = korea.index_returns(index)
            change = finite_or_none(returns[-1])
            yield index, change, ratio(change, rms_move(returns[:-1]))

    known = [move for move in moves() if move[2] is not None]
    is_quiet = all(abs(z or 0) < QUIET for _, _, z in known)
    return _largest("opening.quiet" if is_quiet else "opening.session", known)


def _largest(key: str, moves: Iterable[tuple[str, float | None, float | None]]) -> Phrase | None:
    """Returns the sentence for the largest of these subjects' moves, each given as a return and in usual moves."""
    known = [(abs(z), subject, change) for subject, change, z in moves if z is not None]
    if not known:
        return None
    times, subject, change = max(known)
    return phrase(key, subject=subject, change=change, times=times)
