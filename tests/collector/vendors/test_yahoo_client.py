"""yfinance's Ticker is replaced throughout, so it never makes a request."""

import json
import logging
import subprocess
import sys
import time
from math import nan
from types import SimpleNamespace

import pandas as pd
import pytest
import yfinance
from curl_cffi.requests import exceptions as http
from yfinance import exceptions as yahoo

from bokgi.collector.vendors.failures import Faltered, Malformed, NotFound, Refused, Throttled, Unreachable
from bokgi.collector.vendors.yahoo_client import BARS, Quote
from tests.support.syncing import day
from tests.support.vendor_server import Response, recorded, seoul

MAY = day("2026-05-01"), day("2026-05-26")


@pytest.fixture
def quote(vendors, monkeypatch, tmp_path):
    """Makes a Quote whose Ticker has these members. `sessions` collects those that it was given."""

    def make(timeout=20, **members):
        def ticker(symbol, session):
            make.sessions.append(session)
            return SimpleNamespace(**members)

        monkeypatch.setattr(yfinance, "Ticker", ticker)
        return Quote("GANA", tmp_path / "cache", timeout)

    make.sessions = []
    return make


def raising(error):
    def fail(*arguments, **options):
        raise error

    return fail


def test_a_recorded_chart_keeps_its_missing_close_missing(quote):
    [chart] = json.loads(recorded("yahoo/chart_005930_KS.json"))["chart"]["result"]
    prices = {name.title(): values for name, values in chart["indicators"]["quote"][0].items()}
    days = pd.to_datetime(chart["timestamp"], unit="s", utc=True).tz_convert("Asia/Seoul").normalize()
    frame = pd.DataFrame({**prices, "Adj Close": chart["indicators"]["adjclose"][0]["adjclose"]}, index=days)

    bars = quote(history=lambda **asked: frame).bars(day("2026-11-12"), day("2026-11-18"), "1d")

    assert bars.select("date", "close", "volume").rows()[-2:] == [
        (day("2026-11-17"), 190300, 16773338),
        (day("2026-11-18"), None, 19497849),
    ]


def test_bars_are_unadjusted_include_the_last_day_and_keep_the_exchanges_date(quote):
    starts = pd.DatetimeIndex(["2026-05-26 00:00"], tz="Europe/London")
    prices = {"Open": 1.0, "High": 4.0, "Low": 0.5, "Close": 2.0, "Adj Close": nan, "Volume": 7, "Dividends": 0.0}
    asked = {}

    bars = quote(history=lambda **options: asked.update(options) or pd.DataFrame(prices, index=starts)).bars(*MAY, "1d")

    assert asked == {"start": "2026-05-01", "end": "2026-05-27", "interval": "1d", "auto_adjust": False}
    assert bars.schema == BARS
    assert bars.rows() == [(seoul("2026-05-26 08:00"), day("2026-05-26"), 1, 4, 0.5, 2, None, 7)]


def test_events_run_to_the_present_so_that_no_later_split_is_missed(quote):
    days = pd.DatetimeIndex(["2026-05-26 00:00"], tz="Asia/Seoul")
    frame = pd.DataFrame({"Close": 2.0, "Dividends": 0.5, "Stock Splits": 0.0}, index=days)
    asked = {}

    events = quote(history=lambda **options: asked.update(options) or frame).events(MAY[0])

    assert asked == {"start": "2026-05-01", "interval": "1d", "auto_adjust": False}
    assert events.to_dicts() == [{"date": MAY[1], "close": 2, "dividend": 0.5, "split": 0}]


@pytest.mark.parametrize("history", [lambda **asked: pd.DataFrame(), raising(yahoo.YFPricesMissingError("GANA", ""))])
def test_days_without_prices_are_an_empty_frame(quote, history):
    assert quote(history=history).bars(*MAY, "30m").equals(BARS.to_frame())


def status(code):
    return http.HTTPError("failed", response=SimpleNamespace(status_code=code))


@pytest.mark.parametrize(
    ("error", "failure", "text"),
    [
        (http.DNSError("Could not resolve host"), Unreachable, "cannot be reached"),
        (http.ProxyError("refused"), Unreachable, "cannot be reached"),
        (http.Timeout("timed out"), Unreachable, "cannot be reached"),
        (yahoo.YFRateLimitError(), Throttled, "rate limiting"),
        (yahoo.YFTzMissingError("GANA"), NotFound, "does not know GANA"),
        (yahoo.YFPricesMissingError("GANA", "", "Not within 60 days"), NotFound, "60 days"),
        (yahoo.YFPricesMissingError("GANA", "(Yahoo status_code = 502)"), Faltered, "an error"),
        (yahoo.YFDataException("down"), Faltered, "down"),
        (json.JSONDecodeError("Expecting value", "<html>", 0), Malformed, "cannot be read"),
        (http.IncompleteRead("half"), Faltered, "cut the download off"),
        (status(404), NotFound, "does not know GANA"),
        (status(401), Refused, "401"),
        (status(503), Faltered, "503"),
    ],
)
def test_its_errors_become_ours(quote, error, failure, text):
    with pytest.raises(failure, match=text) as raised:
        quote(history=raising(error)).bars(*MAY, "1d")
    assert "delisted" not in str(raised.value)


def test_an_option_chain_keeps_an_untraded_contract_empty(quote):
    contracts = pd.DataFrame(
        {"strike": [100.0], "bid": [1.5], "volume": [nan], "openInterest": [12], "impliedVolatility": [0.25]}
    )
    chains = {"2026-05-29": (contracts, contracts[:0], {"regularMarketPrice": 101.0}), "2026-06-05": (None,) * 3}
    fund = quote(options=("2026-06-05", "2026-05-29"), option_chain=chains.get)

    near, far = map(fund.chain, fund.expiries())

    assert (near.calls.rows(), near.puts.height, near.underlying_price) == ([(100, 1.5, None, 12, 0.25)], 0, 101)
    assert far is None


def test_yfinance_raises_quietly_and_keeps_its_cache_in_our_home(quote, tmp_path):
    assert quote(get_news=lambda count: [{"id": count}]).news(3) == [{"id": 3}]

    assert yfinance.config.debug.hide_exceptions is False
    assert not logging.getLogger("yfinance").isEnabledFor(logging.ERROR)
    assert yfinance.cache._TzDBManager.get_location() == str(tmp_path / "cache")


def test_the_session_gives_up_after_our_timeout_whatever_the_caller_asks(quote, vendors):
    vendors.handlers["slow"] = lambda request: Response(hang=True)
    assert quote(timeout=0.1, get_info=dict).profile() == {}
    started = time.monotonic()

    with pytest.raises(http.Timeout):
        quote.sessions[0].get(f"http://127.0.0.1:{vendors.http.server_port}/slow/", timeout=30)
    assert time.monotonic() - started < 5


def test_the_vendors_load_without_yfinance():
    loaded = "import sys, bokgi.collector.vendors.catalogue; print({'yfinance', 'pandas'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", loaded], text=True).strip() == "set()"
