import pytest

from bokgi.domain.errors import BadInput
from bokgi.lib.market.dividends import read_dividends
from tests.support.exports import bring, stored
from tests.support.markets import desk_at
from tests.support.syncing import day
from tests.support.vendor_server import seoul

ACTIONS = "date,code,kind,ratio,new_code,new_ratio,amount,listed,announced"
DIVIDENDS = "code,ex_date,record_date,pay_date,amount,filed"
BARS = "date,code,market,open,high,low,close,volume,value,change_pct,shares,market_cap"


@pytest.fixture
def desk(tmp_path):
    return desk_at(tmp_path / "home")


@pytest.fixture
def imported(desk, tmp_path):
    def load(name, *lines):
        (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n")
        return bring(desk, tmp_path / f"{name}.csv")

    return load


def bar(date, close):
    return f"{date},000010,KOSPI,{close},{close},{close},{close},1,{close},0,1,{close}"


def read(desk, evening="2026-01-02"):
    return read_dividends(desk.lake.snapshot(seoul(f"{evening} 20:00")), ["000010"], day("2020-01-01"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("dividend,,,,100,,", "kind must be one of split"),
        ("split,,,,,,", "ratio is required"),
        ("split,0,,,,,", "ratio must be above 0"),
        ("bonus,0.5,,,,,", "must be above 1"),
        ("reduction,10,,,,,", "must be below 1"),
        ("spin_off,0.8,,0.2,,,", "new_code is required"),
        ("merger,,000020,,,,", "new_ratio is required"),
        ("merger,,000010,1,,,", "another stock's code"),
        ("distribution,,,,,,", "amount is required"),
        ("rights,,,0.2,-1,,", "amount must be above 0"),
        ("bonus,2,,,,2025-05-01,", "listed cannot be before date"),
        ("split,5,,,,,2025-06-01", "date cannot be before announced"),
    ],
)
def test_an_action_without_sound_terms_refuses_the_file(desk, imported, row, cause):
    with pytest.raises(BadInput, match=cause):
        imported("actions", ACTIONS, f"2025-05-26,000010,{row}")
    assert stored(desk, "actions").is_empty()


def test_an_action_needs_only_the_columns_of_its_kind(desk, imported):
    imported("actions", "date,code,kind,ratio", "2025-05-26,10,Split,5")
    assert stored(desk, "actions").select("code", "kind", "ratio").rows() == [("000010", "split", 5)]


@pytest.mark.parametrize(
    ("row", "cause"), [("2024-06-30,,0,", "amount must be above 0"), ("2024-06-20,,5,", "record_date cannot be before")]
)
def test_an_unsound_dividend_refuses_the_file(imported, row, cause):
    with pytest.raises(BadInput, match=cause):
        imported("dividends", DIVIDENDS, f"000010,2024-06-27,{row}")


@pytest.mark.parametrize("bars_first", [True, False])
def test_an_amount_beyond_the_price_is_named_and_never_read(desk, imported, bars_first):
    files = [
        ("bars", BARS, bar("2022-12-13", 1_675), bar("2022-12-14", 22), bar("2022-12-27", 25), bar("2022-12-28", 25)),
        (
            "dividends",
            "code,ex_date,amount",
            "000010,2022-12-14,1670",
            "000010,2022-12-28,26",
            "000010,2021-12-29,9999",
        ),
    ]
    _, second = (imported(*file) for file in (files if bars_first else reversed(files)))
    assert "2 amount(s) exceed the share's price" in " ".join(second.notes)
    assert [item.amount for item in read(desk)] == [1_670]
    assert imported("bars", BARS, bar("2022-12-29", 25)).notes == []


def test_a_pay_date_before_the_ex_date_is_named_and_unknown(desk, imported):
    done = imported("dividends", DIVIDENDS, "000010,2022-12-28,2022-12-31,2022-04-17,300,2023-03-03")
    assert "pay date(s) lie before the ex-date" in done.notes[0]
    assert read(desk, "2023-03-03") == []
    assert [item.pay_date for item in read(desk, "2023-03-04")] == [None]


@pytest.mark.parametrize(
    ("pay_date", "filed", "eve", "first_evening"),
    [
        ("2025-04-18", "2025-01-31", "2025-01-31", "2025-02-01"),
        ("", "2024-11-01", "2024-12-26", "2024-12-27"),
        ("2025-02-10", "", "2025-02-09", "2025-02-10"),
        ("2025-04-11", "2025-04-15", "2025-04-10", "2025-04-11"),
        ("", "", "2025-04-05", "2025-04-06"),
    ],
)
def test_a_dividend_is_read_once_it_has_gone_ex_and_its_amount_was_public(
    desk, imported, pay_date, filed, eve, first_evening
):
    imported("dividends", DIVIDENDS, f"000010,2024-12-27,,{pay_date},363,{filed}")
    assert (len(read(desk, eve)), len(read(desk, first_evening))) == (0, 1)
