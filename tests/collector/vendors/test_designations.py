import pytest

from bokgi.collector.plans.downloads import notes_on
from bokgi.collector.vendors.failures import Malformed
from bokgi.lib.market.guards import designations
from tests.support.designations import kind_lists, kind_page, master_file, masters
from tests.support.syncing import day, fetch, sync
from tests.support.vendor_server import LOGIN_PAGE, Response, recorded, seoul
from tests.support.world_desks import desk_knowing

A, B, C, D, E = CODES = ("000010", "000020", "000030", "000040", "000050")
ADMINISTRATIVE = [(A, "2026-03-02")]


def synced(home, now):
    desk = desk_knowing(home, now)
    return desk, sync(desk, "designations", first="2026-05-20")


def known(desk, instant):
    found = designations(desk.lake.snapshot(seoul(instant)), day(instant[:10]), CODES)
    return {code: [(one.kind, one.since and str(one.since)) for one in listed] for code, listed in found.items()}


def fetched(home, vendor):
    return fetch(desk_knowing(home, "2026-05-26 18:00"), vendor, "designations", "market", "2026-05-26", "2026-05-26")


def test_a_designation_is_known_from_its_list_until_a_list_releases_it(vendors, tmp_path):
    vendors.handlers["kis_master"] = masters({A: "administrative", B: None}, {C: "warning", D: None, E: "caution"})
    synced(tmp_path, "2026-05-26 18:00")
    vendors.handlers["kis_master"] = masters({A: "administrative", B: "liquidation"}, {C: None, D: "risk", E: None})
    desk, _ = synced(tmp_path, "2026-05-27 18:00")

    first = {A: [("administrative", None)], C: [("warning", None)], E: [("caution", None)]}
    assert known(desk, "2026-05-26 17:00") == {}
    assert known(desk, "2026-05-26 20:00") == known(desk, "2026-05-27 08:30") == first
    assert known(desk, "2026-05-27 20:00") == {
        A: [("administrative", None)],
        B: [("liquidation", "2026-05-27")],
        D: [("risk", "2026-05-27")],
    }
    assert known(desk, "2026-06-30 20:00") == {}


def test_one_board_alone_releases_nothing_and_is_reported(vendors, tmp_path):
    vendors.handlers["kis_master"] = masters({A: "administrative"}, {C: "warning"})
    synced(tmp_path, "2026-05-26 18:00")
    whole = masters({A: "administrative"}, {C: None})
    vendors.handlers["kis_master"] = lambda request: whole(request)[: None if "kospi" in request.path else 99]

    desk, report = synced(tmp_path, "2026-05-27 18:00")

    assert known(desk, "2026-05-27 20:00").keys() == {A, C}
    assert [note.values["kind"] for note in notes_on(report)] == ["designations"]


def test_the_recorded_files_line_up_and_flag_nothing(vendors, tmp_path):
    files = {board: recorded(f"kis/{board}_code_sample.mst.zip") for board in ("kospi", "kosdaq")}
    vendors.handlers["kis_master"] = lambda request: files["kospi" if "kospi" in request.path else "kosdaq"]

    assert not fetched(tmp_path, "kis_master")
    assert len(vendors.requests) == 2


@pytest.mark.parametrize(("flags", "problem"), [({A: "0NN0"}, "not where they were"), ({}, "only 0 KOSPI")])
def test_a_master_file_of_another_layout_or_without_stocks_is_refused(vendors, tmp_path, flags, problem):
    vendors.handlers["kis_master"] = lambda request: master_file("kospi", flags)

    with pytest.raises(Malformed, match=problem):
        fetched(tmp_path, "kis_master")


def test_kind_stands_in_with_the_alerts_in_force_and_keeps_a_liquidation(vendors, tmp_path):
    vendors.handlers["kis_master"] = masters({A: None}, {E: "liquidation"})
    synced(tmp_path, "2026-05-26 18:00")
    vendors.handlers["kis_master"] = lambda request: Response(status=404)
    vendors.handlers["kind"] = kind_lists(
        adminissue=ADMINISTRATIVE,
        invstcautnisu=[("10", "2026-05-27"), (B, "2026-05-26")],
        invstwarnisu=[(B, "2026-05-11", "2026-05-27"), (C, "2026-05-20", "2026-05-28"), (D, "2026-05-28", "-")],
    )

    desk, _ = synced(tmp_path, "2026-05-27 21:00")

    assert known(desk, "2026-05-27 20:00") == {
        A: [("administrative", "2026-03-02"), ("caution", "2026-05-27")],
        C: [("warning", "2026-05-20")],
        E: [("liquidation", None)],
    }


@pytest.mark.parametrize(
    "reply",
    [
        LOGIN_PAGE,
        kind_page(["종목코드", "지정일"], [(B, "2026-05-26")])[:-30],
        kind_page(["페이지를 찾을 수 없습니다"], [("잠시 후 다시 이용해 주세요",)]),
        kind_page(["종목코드", "지정일"], [(B, "2026-05-26")] * 3_000),
    ],
    ids=["a login page", "cut off", "an error page", "one page of several"],
)
def test_a_bad_list_of_alerts_is_not_an_empty_one(vendors, tmp_path, reply):
    good = kind_lists(adminissue=ADMINISTRATIVE)
    vendors.handlers["kind"] = lambda request: good(request) if "adminissue" in request.path else reply

    with pytest.raises(Malformed):
        fetched(tmp_path, "kind")
