import pytest

from bokgi.collector.vendors.failures import Malformed
from tests.support.korean_vendors import serve_korean_market
from tests.support.syncing import day, fetch, stored, sync
from tests.support.vendor_server import keys
from tests.support.world_desks import desk_knowing

CODE = "000010"


@pytest.fixture
def desk(vendors, set_env, tmp_path):
    set_env(keys("kis"))
    return desk_knowing(tmp_path)


@pytest.fixture
def schedules(desk, vendors):
    return serve_korean_market(vendors, {}, desk.clock)["kis"].schedules


def entry(record, **fields):
    return {"record_date": record, "sht_cd": CODE, **fields}


def dividend(record, amount, pay="", **more):
    return entry(record, per_sto_divi_amt=f"{amount:012}", divi_pay_dt=pay, **{"stk_kind": "보통", **more})


def par_change(record, before, after, listed):
    return entry(record, inter_bf_face_amt=f"{before:09}", inter_af_face_amt=f"{after:09}", list_dt=listed)


def dividends(desk):
    return fetch(desk, "kis", "dividends", CODE, "2024-01-01", "2026-05-26")["dividends"].sort("ex_date")


def test_dividends_are_this_shares_decided_ones_up_to_todays_ex_date(desk, schedules):
    schedules["dividend"] = [
        dividend("20240630", 361, "2024/08/20"),
        dividend("20240630", 362, stk_kind="우선"),
        dividend("20240930", 100, sht_cd="000020"),
        dividend("20260331", 0),
        dividend("20260527", 400),
        dividend("20260528", 500),
    ]
    assert dividends(desk).select("ex_date", "pay_date", "amount").rows() == [
        (day("2024-06-27"), day("2024-08-20"), 361),
        (day("2026-05-26"), None, 400),
    ]


def test_a_reply_that_is_cut_short_is_asked_for_in_parts(desk, schedules):
    schedules["dividend"] = [dividend(f"{year}{month:02}15", 50) for year in (2024, 2025) for month in range(1, 13)]
    assert dividends(desk)["ex_date"].n_unique() == dividends(desk).height == 24


def test_a_single_day_that_is_cut_short_fails(desk, schedules):
    schedules["dividend"] = [dividend("20250115", 50)] * 11
    with pytest.raises(Malformed, match="only part"):
        dividends(desk)


def test_actions_have_the_tables_terms_and_only_those_in_effect_are_stored(desk, schedules):
    schedules["bonus-issue"] = [
        entry("20260527", fix_rate="100.00", right_dt="20260526", list_date="20260618", stk_kind="01"),
        entry("20250312", fix_rate="  7.00", right_dt="", list_date="", stk_kind="01"),
        entry("20250312", fix_rate="  9.00", right_dt="", list_date="", stk_kind="02"),
    ]
    schedules["paidin-capin"] = [
        entry("20250122", fix_rate=" 20.00", fix_price="     500", right_dt="20250121", list_date=""),
        entry("20250722", fix_rate="  0.00", fix_price="     500", right_dt="", list_date=""),
    ]
    schedules["rev-split"] = [
        par_change("20250409", 5000, 1000, "2025/04/14"),
        par_change("20250909", 100, 1000, "2025/09/30"),
        par_change("20251009", 1000, 0, "2025/10/30"),
        par_change("20260512", 1000, 500, "2026/06/01"),
        par_change("20260513", 1000, 500, ""),
    ]

    [report] = sync(desk, "actions", first="2025-01-02", stocks=[CODE]).kinds

    assert (report.state, report.remarks) == ("fetched", [])
    assert stored(desk, "actions").select("date", "kind", "ratio", "new_ratio", "amount", "listed").rows() == [
        (day("2025-01-21"), "rights", None, 0.2, 500, None),
        (day("2025-03-11"), "bonus", 1.07, None, None, None),
        (day("2025-04-14"), "split", 5, None, None, None),
        (day("2025-09-30"), "split", 0.1, None, None, None),
        (day("2026-05-26"), "bonus", 2, None, None, day("2026-06-18")),
    ]
    assert desk.lake.manifest().history_stamp == desk.lake.manifest().stamp
