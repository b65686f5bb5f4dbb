"""The Python manual's examples work, in order, on the examples' market."""

import re
from contextlib import closing

import pytest

from tests.docs.market import example_market
from tests.support.markets import desk_at, load
from tests.support.servers import ROOT

PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.slow
def test_the_worked_example_goes_from_a_scan_to_a_backtest(tmp_path):
    with closing(desk_at(tmp_path / "home")) as desk:
        load(desk, example_market())
    names = {}
    for block in PYTHON_BLOCK.findall((ROOT / "docs" / "python.md").read_text("utf-8")):
        exec(block, names)
    assert names["calmest"].height == names["worst_trades"].height == 5
    assert names["result"].last < names["result"].held_back_from < names["final"].last
    assert (names["result"].looks, names["final"].looks) == (None, 1)
    assert set(names["quoted"]["name"]) == {"삼성전자", "후성"}
