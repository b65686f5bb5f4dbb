"""A company is found by the names that the lake has seen it go by."""

import polars as pl
import pytest
from polars import col

from bokgi.domain.errors import BadInput
from bokgi.lib.records.instruments import find_instrument
from tests.support.exports import LISTING, bring, portal, save, stored
from tests.support.hand_made import T0, day, table
from tests.support.markets import desk_at, load


@pytest.fixture
def home(tmp_path):
    return load(desk_at(tmp_path / "home"), {"instruments": LISTING})


def renamed(**names):
    return {"instruments": LISTING.with_columns(col("name").replace(names))}


def test_a_name_that_a_new_listing_replaces_still_finds_its_stock(home):
    load(home, renamed(가온전자="가온홀딩스"))
    load(home, renamed(가온전자="GAON"))
    assert [find_instrument(home, name).display_name for name in ("가온전자", "(주)가온홀딩스")] == ["GAON", "GAON"]


def test_a_name_that_another_company_has_taken_is_that_companys(home):
    load(home, renamed(가온전자="가온홀딩스", 나래="가온전자"))
    assert find_instrument(home, "가온전자").code == "0126Z0"


def test_a_name_that_two_companies_have_given_up_is_ambiguous(home, tmp_path):
    bring(home, save(tmp_path / "former_names.csv", "code,former_name\n001230,옛이름\n000700,옛이름\n"))
    with pytest.raises(BadInput, match=r"SK다솜 \(000700\), 가온전자 \(001230\)"):
        find_instrument(home, "옛이름")


def test_an_old_file_of_the_whole_market_brings_its_names(tmp_path):
    home = load(desk_at(tmp_path / "home"), renamed(나래="나래홀딩스"))
    bring(home, save(tmp_path / "krx.csv", portal(T0)), date=T0)
    assert stored(home, "former_names").rows() == [("0126Z0", "나래")]
    assert find_instrument(home, "나래").code == "0126Z0"


@pytest.mark.parametrize("title", ["(주)가온과컴퓨터 주주총회소집결의", "가온과컴퓨터(주) 상호변경안내"])
def test_a_list_of_themes_may_use_the_name_in_a_filings_title(title, home, tmp_path):
    load(home, {"disclosures": table("disclosures", [{"date": day(-3), "code": "001230", "title": title}])})
    bring(home, save(tmp_path / "my_themes.csv", f"date,theme,stock\n{T0},소프트웨어,가온과컴퓨터\n"))
    assert stored(home, "themes").select(pl.col("theme", "code")).rows() == [("소프트웨어", "001230")]
