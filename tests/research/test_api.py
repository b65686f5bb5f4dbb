"""bokgi from Python, with and without an event loop already running."""

import asyncio
import datetime as dt

import pytest

from bokgi import api
from tests.research.market import DAY, GANA, LOSER
from tests.support.hand_made import T0, one_of_each
from tests.support.markets import desk_at, load


def test_a_study_is_the_same_plain_in_a_running_loop_and_awaited(claude, desk):
    async def notebook():
        # With a model, the work starts event loops of its own.
        plain = api.research("가나전자", "2026-02-20")
        return plain, *await asyncio.gather(api.research_async(GANA, DAY), api.research_async(LOSER, DAY, lang="ko"))

    plain, awaited, korean = asyncio.run(notebook())
    assert plain == awaited == api.research(GANA, dt.datetime(2026, 2, 20, 9, tzinfo=dt.UTC))
    assert (plain.decision.rating, plain.spend.calls) == ("BUY", 3)
    assert ("가중 점수" in korean.decision.rationale, korean.reports[0][-6:]) == (True, ".ko.md")
    assert repr(plain) == f"<ResearchResult stock=가나전자 ({GANA}) date=2026-02-20 team=quick rating=BUY>"
    assert "가중 점수" in korean._repr_html_()


@pytest.mark.filterwarnings("ignore::bokgi.api.MissingDataWarning")
def test_discover_and_backtest_work_in_a_running_loop_and_awaited(tmp_path):
    home = load(desk_at(tmp_path / "elsewhere"), one_of_each()).settings.home

    async def notebook():
        assert api.discover(T0, home=home) == await api.discover_async(str(T0), home=str(home))
        assert api.backtest(home=home).trades == (await api.backtest_async(home=home)).trades

    asyncio.run(notebook())
    result = api.discover(T0, home=home)
    assert repr(result).startswith(f"<DiscoveryResult strategy=v6 date={T0} status=SELECTED picks=[")
    assert result.selected.name in result._repr_html_()
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: api.research("가나전차"), api.BadInput, "Near matches"),
        (lambda: api.research(10), api.BadInput, "10 is not a valid stock"),
        (lambda: api.research(GANA, "yesterday"), api.BadInput, "yesterday"),
        (lambda: api.research(GANA, judge="oracle"), api.BadInput, "'oracle' is not a valid judge"),
        (lambda: api.research(GANA, "2026-04-10"), api.BokgiError, "The lake has no prices"),
        (lambda: api.discover("2026-04-10"), api.BokgiError, "2026-04-10"),
        (lambda: api.backtest(costs="free"), api.BadInput, "costs should be"),
    ],
)
def test_where_there_is_no_answer_it_raises(desk, call, error, message):
    with pytest.raises(error, match=message):
        call()
