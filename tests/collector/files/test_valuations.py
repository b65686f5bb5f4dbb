import datetime as dt

import pytest

from bokgi.collector.status import table_statuses
from bokgi.domain.calendar import in_seoul
from bokgi.domain.errors import BadInput
from tests.lib.market.support import fetch, store
from tests.support.exports import bring, stored
from tests.support.hand_made import table
from tests.support.markets import desk_at
from tests.support.syncing import day

DATE = day("2024-06-14")
ROWS = [(DATE, "000010", 10.5, 0.8), (DATE, "000020", None, 2.0)]


@pytest.fixture
def desk(tmp_path):
    return desk_at(tmp_path / "home")


@pytest.mark.parametrize("suffix", ["parquet", "csv", "xlsx"])
def test_a_file_of_valuations_is_known_by_its_columns_and_counts_from_the_close(desk, tmp_path, suffix):
    path = tmp_path / f"mine.{suffix}"
    getattr(table("valuations", ROWS), "write_excel" if suffix == "xlsx" else f"write_{suffix}")(path)
    bring(desk, path)

    assert stored(desk, "valuations").rows() == ROWS
    for time, known in ((dt.time(15, 29), 0), (dt.time(15, 30), 2)):
        assert desk.lake.snapshot(in_seoul(DATE, time)).scan("valuations").collect().height == known


@pytest.mark.parametrize(("row", "cause"), [("2024-06-15,000010,10,1", "weekend"), ("2024-06-14,000010,low,1", "per")])
def test_a_weekend_or_a_word_is_refused(desk, tmp_path, row, cause):
    (tmp_path / "valuations.csv").write_text(f"date,code,per,pbr\n{row}\n")
    with pytest.raises(BadInput, match=cause):
        bring(desk, tmp_path / "valuations.csv")


def test_monthly_valuations_are_stale_only_once_one_is_missed(desk):
    store(desk.lake, valuations=table("valuations", ROWS))

    def is_stale(today):
        statuses = table_statuses(desk.lake.manifest(), desk.calendar(), day(today))
        return next(status.stale for status in statuses if status.table == "valuations")

    assert (is_stale("2024-07-15"), is_stale("2024-08-01")) == (False, True)


def test_an_import_of_what_formulas_read_dates_the_records_but_a_sync_of_some_stocks_does_not(desk):
    by_stock = {
        "dividends": table("dividends", [{"code": "000010", "ex_date": DATE, "amount": 100}]),
        "stock_flows": table("stock_flows", [(DATE, "000010", 1, 2, 3.0)]),
    }
    histories = []
    for name, rows in {"valuations": table("valuations", ROWS), **by_stock}.items():
        store(desk.lake, **{name: rows})
        histories.append(desk.lake.manifest().history)
    for name, rows in by_stock.items():
        fetch(desk.lake, in_seoul(DATE, dt.time(18)), name, rows.with_columns(rows["code"].replace("000010", "000020")))

    assert len(set(histories)) == 3
    assert (desk.lake.manifest().version, desk.lake.manifest().history) == (5, histories[-1])
