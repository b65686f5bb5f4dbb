"""The only door to yfinance, which does its own HTTP: pandas and its errors stay on this side of it."""

import datetime as dt
import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from bokgi.collector.vendors.failures import Faltered, Malformed, NotFound, Refused, Silent, Throttled, Unreachable
from bokgi.collector.vendors.link import CONNECT_SECONDS
from bokgi.domain.calendar import DAY

PRICES = {"Open": "open", "High": "high", "Low": "low", "Close": "close", "Adj Close": "adj_close", "Volume": "volume"}
CONTRACTS = {
    "strike": "strike",
    "bid": "bid",
    "volume": "volume",
    "openInterest": "open_interest",
    "impliedVolatility": "implied_volatility",
}
# `date` is the exchange's own, and `ts` the bar's start.
BARS = pl.Schema({"ts": pl.Datetime("us", "UTC"), "date": pl.Date(), **dict.fromkeys(PRICES.values(), pl.Float64())})
EVENTS = {"Close": "close", "Dividends": "dividend", "Stock Splits": "split"}
# A day without a dividend or a split has 0 for it.
DAYS_WITH_EVENTS = pl.Schema({"date": pl.Date(), **dict.fromkeys(EVENTS.values(), pl.Float64())})
_setting_up = threading.Lock()


@dataclass(frozen=True)
class Chain:
    """The options of one expiry."""

    calls: pl.DataFrame
    puts: pl.DataFrame
    underlying_price: float | None


class Quote:
    """What Yahoo has about one symbol."""

    def __init__(self, symbol: str, folder: Path, timeout: float) -> None:
        self.symbol = symbol
        self.folder = folder
        self.timeout = timeout
        self._ticker_with_expiries: Any = None

    def bars(self, first: dt.date, last: dt.date, interval: str) -> pl.DataFrame:
        """Fetches the bars of an interval such as "1d" or "30m", in the columns of `BARS`."""
        frame = self._history(start=str(first), end=str(last + DAY), interval=interval)
        if frame is None:
            return BARS.to_frame()
        times = {"ts": list(frame.index.tz_convert("UTC").to_pydatetime()), "date": list(frame.index.date)}
        return pl.DataFrame(times).hstack(_numbers(frame, PRICES)).cast(BARS)

    def events(self, first: dt.date) -> pl.DataFrame:
        """Fetches every day from `first` to the present, in the columns of `DAYS_WITH_EVENTS`."""
        frame = self._history(start=str(first), interval="1d")
        if frame is None:
            return DAYS_WITH_EVENTS.to_frame()
        return pl.DataFrame({"date": list(frame.index.date)}).hstack(_numbers(frame, EVENTS))

    def _history(self, **span: str) -> Any:
        """Fetches yfinance's frame of prices and events, or None if the span has none."""
        from yfinance.exceptions import YFPricesMissingError

        with self._ticker() as ticker:
            try:
                frame = ticker.history(**span, auto_adjust=False)
            except YFPricesMissingError as error:
                if error.yahoo_reason or "status_code" in error.debug_info:
                    raise
                return None
        return None if frame.empty else frame

    def news(self, count: int) -> list[dict[str, Any]]:
        with self._ticker() as ticker:
            return list(ticker.get_news(count=count))

    def profile(self) -> dict[str, Any]:
        """Fetches Yahoo's description and ratios of the symbol, under Yahoo's own names."""
        with self._ticker() as ticker:
            return dict(ticker.get_info())

    def expiries(self) -> list[dt.date]:
        """Fetches the days on which the symbol's options expire, earliest first."""
        with self._ticker() as ticker:
            days = sorted(map(dt.date.fromisoformat, ticker.options))
        self._ticker_with_expiries = ticker
        return days

    def chain(self, expiry: dt.date) -> Chain | None:
        """Fetches the options of one expiry, or None if there are none."""
        with self._ticker() as ticker:
            calls, puts, underlying = (self._ticker_with_expiries or ticker).option_chain(str(expiry))
        if calls is None:
            return None
        return Chain(_numbers(calls, CONTRACTS), _numbers(puts, CONTRACTS), underlying.get("regularMarketPrice"))

    @contextmanager
    def _ticker(self) -> Iterator[Any]:
        """Gives a yfinance Ticker, and turns the errors of its use into vendor failures.

        The Ticker is new each time, as one that has failed does not ask again.
        """
        import yfinance
        from curl_cffi.requests import exceptions as http
        from yfinance import exceptions as yahoo

        with _setting_up:
            session = _session(self.folder, self.timeout)
        try:
            yield yfinance.Ticker(self.symbol, session=session)
        except yahoo.YFRateLimitError:
            raise Throttled() from None
        except yahoo.YFPricesMissingError as error:
            if error.yahoo_reason:
                raise NotFound(f"has no prices for {self.symbol}: {error.yahoo_reason}") from None
            raise Faltered("answered with an error in place of prices") from None
        except yahoo.YFTickerMissingError:
            raise NotFound(f"does not know {self.symbol}") from None
        except yahoo.YFException as error:
            raise Faltered(f"failed ({error})") from None
        except http.Timeout:
            # By then yfinance has waited for up to three of Yahoo's hosts.
            raise Silent("cannot be reached (no answer in time)") from None
        except (http.ConnectionError, http.ProxyError) as error:
            raise Unreachable(f"cannot be reached ({type(error).__name__})") from None
        except (ValueError, LookupError, TypeError) as error:
            raise Malformed(f"sent a reply that cannot be read ({type(error).__name__}: {error})") from None
        except http.RequestException as error:
            raise _http_failure(self.symbol, getattr(error.response, "status_code", 0)) from None


def _http_failure(symbol: str, status: int) -> Exception:
    """Returns the vendor failure for an HTTP status. 0 is a download that was cut off."""
    if status == 404:
        return NotFound(f"does not know {symbol}")
    if status in (401, 403):
        return Refused(f"refused access (HTTP {status})")
    return Faltered(f"answered HTTP {status}" if status >= 400 else "cut the download off")


@cache
def _session(folder: Path, timeout: float) -> Any:
    """Sets yfinance up, once, and returns the HTTP session that it is to use."""
    import yfinance
    from curl_cffi import CurlOpt, requests

    # Otherwise it logs each failure and returns an empty frame, and a missing network reads "possibly delisted".
    yfinance.config.debug.hide_exceptions = False
    logging.getLogger("yfinance").setLevel(logging.CRITICAL)
    folder.mkdir(parents=True, exist_ok=True)
    yfinance.set_tz_cache_location(str(folder))
    # Most of its calls take no timeout and would wait 30 s for each host. These options override theirs.
    limits = {CurlOpt.CONNECTTIMEOUT_MS: min(CONNECT_SECONDS, timeout), CurlOpt.TIMEOUT_MS: timeout}
    options: dict[Any, Any] = {option: round(seconds * 1000) for option, seconds in limits.items()}
    return requests.Session(impersonate="chrome", curl_options=options)


def _numbers(frame: Any, names: Mapping[str, str]) -> pl.DataFrame:
    """Returns a pandas frame's columns as floats, renamed by `names`."""
    return pl.DataFrame({ours: frame[theirs].to_numpy(dtype=float) for theirs, ours in names.items()}).fill_nan(None)
