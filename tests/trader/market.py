"""A market with a stock for each thing that can happen to a holder, and a user who types commands at it."""

import datetime as dt
import json
import shlex
from dataclasses import dataclass
from decimal import Decimal

import polars as pl
import pytest
from typer.main import get_command

from bokgi.cli.main import app
from bokgi.domain.calendar import in_seoul
from bokgi.domain.sessions import UsCalendar
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import entries_of
from bokgi.trader.entries import Trade, record_trade
from tests.support.hand_made import T0, backdrop, day, halt, kospi, market_tables, stock, table, themes

BARS = 70
ODD_NAME = '=HYPERLINK("x")<b>[red]&_*'


def evening(date):
    return in_seoul(date, dt.time(21))


def at(close, **cells):
    """A bar whose range is 2% of its close."""
    return {"close": close, "low": close * 99 // 100, "high": close * 101 // 100, **cells}


def ending(*last, before=10_000):
    return [at(before)] * (BARS - len(last)) + list(last)


HALTS = [halt(10_000)] * 3
STOCKS = {
    "Winner": ending(at(10_600), at(11_200), at(11_800)),
    **{name: ending() for name in ("Flat", "Second", "Third", "Loner", "Listed", "Diluter", ODD_NAME)},
    "Thin": [at(10_000, volume=1_000)] * BARS,
    "Halted": ending(*[halt(10_000)] * 30),
    "Suspect": ending(at(20_000), at(20_000)),
    "Absent": ending(),
    "Faller": ending(at(8_000)),
    "Splitter": ending(at(10_000, change_pct=0.0, shares=500_000_000), at(10_000, shares=500_000_000), before=50_000),
    "Bonus": ending(at(8_000, change_pct=0.0), at(8_000)),
    # Ten shares became one, and the reopening auction then moved the price too.
    "Merger": ending(*HALTS, at(93_000, change_pct=0.0, shares=10_000_000)),
    # After a long halt the published change is from the auction, and hides the gap.
    "Reopener": ending(*HALTS, at(7_000, change_pct=0.0)),
}
CODES = {name: f"{10 * number:06}" for number, name in enumerate(STOCKS, 1)}


def tables():
    stocks = [
        stock(CODES[name], own, day(-1) if name == "Absent" else T0, volume=10**6, shares=10**8)
        for name, own in STOCKS.items()
    ]
    filed = [
        ("Listed", -20, "관리종목지정(자본잠식)"),
        ("Diluter", -30, "유상증자결정"),
        ("Diluter", -9, "주요사항보고서(전환사채권발행결정)"),
        ("Diluter", -9, "(주)가나 전환사채권발행결정"),
        ("Diluter", -8, "주요사항보고서(유상증자결정)"),
        *(("Diluter", offset, "투자경고종목지정") for offset in range(-7, -2)),
        ("Diluter", -2, "매매거래정지 예고"),
        ("Diluter", -1, "유상증자결정(종속회사의주요경영사항)"),
        ("Diluter", 0, "회생절차개시신청"),
    ]
    new_york = UsCalendar().sessions(T0 - dt.timedelta(days=60), T0)
    quoted = {date: 400.0 if date < new_york[-3] else 200.0 for date in new_york}
    return market_tables(
        *(rows.filter(pl.col("date") > day(-BARS)) for rows in stocks),
        listings={CODES[name]: {"name": name} for name in STOCKS},
        indices=kospi([2_000] * (BARS - 1) + [2_020]),
        themes=themes({"Kites": [CODES[name] for name in ("Winner", "Flat", "Second", "Third")]}),
        macro=backdrop(),
        disclosures=table("disclosures", ({"code": CODES[n], "date": day(on), "title": t} for n, on, t in filed)),
        us_bars=table(
            "us_bars",
            (
                {"date": date, "symbol": "ACME", "open": price, "adj_close": 200.0, "volume": 10**6}
                | {"close": price, "low": price - 2, "high": price + 2}
                for date, price in quoted.items()
            ),
        ),
    )


# typer's CliRunner builds this anew for each command, which takes longer than most of them do.
COMMANDS = get_command(app)


@dataclass
class User:
    desk: Desk
    capture: pytest.CaptureFixture

    def at(self, now):
        self.desk.clock.now = now

    def bought(self, name, shares, price=10_000, on=0, *, side="buy", **terms):
        """Sets the scene, `on` sessions from T0, without printing a statement."""
        terms = {key: Decimal(value) for key, value in terms.items()}
        trade = Trade(CODES[name], name, "KRW", side, Decimal(shares), Decimal(price), day(on), force=True, **terms)
        record_trade(trade, self.desk)

    def sees(self, line, exits=0):
        """What the command prints. Any exception, which would be a traceback, fails the test."""
        with pytest.raises(SystemExit) as ending:
            COMMANDS.main(shlex.split(line), prog_name="bokgi")
        out, err = self.capture.readouterr()
        assert ending.value.code == exits, out + err
        return out if "--json" in line else " ".join(out.split())

    def __call__(self, line, exits=0):
        return json.loads(self.sees(f"{line} --json", exits))

    def order(self, line, exits=0):
        [order] = self(f"orders {line}", exits)["orders"]
        return order

    def holding(self, line="account"):
        [held] = self(line)["holdings"]
        return held

    def is_refused(self, line, exits=2):
        """The error, once it is known that the book is as it was."""
        before = entries_of(self.desk.journal, "real")
        error = self(line, exits)["error"]
        assert entries_of(self.desk.journal, "real") == before
        return error


def has(value, /, **expected):
    assert {name: value[name] for name in expected} == expected
