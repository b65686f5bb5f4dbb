"""What every brief opens with: the moves of the user's own stocks, and the day's largest fact."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bokgi.domain.panels.korea import INDICES, KoreanPanel
from bokgi.domain.panels.series import finite_or_none, ratio, rms_move
from bokgi.domain.phrases import phrase
from bokgi.lib.records.account.quotes import Quotes
from bokgi_contracts.account.book import Currency, Held
from bokgi_contracts.brief.facts import Gauge, OwnStock
from bokgi_contracts.core.phrases import Phrase

# VIX only echoes the S&P 500, and small moves of bonds and gold are many times their usual ones.
NIGHT_GAUGES = ("SPY", "QQQ", "SMH", "EWY", "USO")
# In usual moves. The largest of smaller moves is no fact to lead with.
LARGE = 1.0


def own_stocks(quotes: Quotes, day: dt.date, holdings: Sequence[Held], watchlist: Mapping[str, str]) -> list[OwnStock]:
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


def largest_of_night(gauges: Iterable[Gauge]) -> Phrase | None:
    """Returns a sentence on the US gauge that moved most for its usual move, or None if none moved much."""
    moves = ((gauge.symbol, gauge.change, gauge.z) for gauge in gauges if gauge.symbol in NIGHT_GAUGES)
    return _largest("opening.night", moves)


def largest_of_session(korea: KoreanPanel) -> Phrase | None:
    """Returns the same of the Korean indices in the panel's last session."""

    def moves() -> Iterator[tuple[str, float | None, float | None]]:
        for index in INDICES:
            returns = korea.index_returns(index)
            change = finite_or_none(returns[-1])
            yield index, change, ratio(change, rms_move(returns[:-1]))

    return _largest("opening.session", moves())


def _largest(key: str, moves: Iterable[tuple[str, float | None, float | None]]) -> Phrase | None:
    """Returns the sentence for the largest of these subjects' moves, each given as a return and in usual moves."""
    large = [(abs(z), subject, change) for subject, change, z in moves if z and abs(z) >= LARGE]
    if not large:
        return None
    times, subject, change = max(large)
    return phrase(key, subject=subject, change=change, times=times)
