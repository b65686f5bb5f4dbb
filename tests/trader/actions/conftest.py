from contextlib import closing

import pytest

from tests.support.hand_made import day
from tests.trader.actions.market import BOUGHT, tables


@pytest.fixture(scope="session")
def eventful(desk_with):
    """In place of the trader's usual market. Do not write to it."""
    with closing(desk_with(tables())) as desk:
        desk.journal.open_runs()
    return desk.settings.home


@pytest.fixture
def holder(user):
    """With 10 million won and no fees. `buys(name)` spends one million on 100 shares, before anything happens."""
    user("account open real --fee 0 --fee-usd 0")
    user(f"account deposit 1000만 --date {day(-40)}")
    user.buys = lambda name, more="", shares=100: user(f"account buy {name} {shares} 10000 --date {BOUGHT} {more}")
    return user
