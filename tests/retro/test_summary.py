"""The summary of a week in which the user held two stocks, from real plans and a real book."""

from bokgi.app.submit import submit
from bokgi.domain.calendar import DAY
from bokgi.domain.cycle import week_cutoff
from bokgi.gateway.notify.digests import retro_lines
from bokgi.lib.reports.account.holdings import action_line
from bokgi.lib.text.words import Words
from bokgi_contracts.plan.events import PlanTrigger
from tests.lib.llm.helpers import bokgi, printed
from tests.retro.support import FIRST, SECOND, raw_codes, review_week

EVE, FRIDAY = FIRST - 3 * DAY, FIRST + 4 * DAY
SOLD, HELD = "000010", "000040"


def test_the_summary_has_the_users_week_and_repeats_the_last_plan(desk, set_env):
    def close(code, day):
        return desk.lake.snapshot(desk.clock()).scan("bars", day, day).filter(code=code).collect()["close"].item()

    set_env({"BOKGI_CLOCK": (week_cutoff(FIRST) - DAY / 24).isoformat()})
    bokgi("account", "deposit", 10**9, "--date", EVE - DAY)
    for code in (SOLD, HELD):
        bokgi("account", "buy", code, 10, close(code, EVE - DAY), "--date", EVE - DAY, "--horizon", EVE)
    bokgi("account", "sell", SOLD, 10, close(SOLD, FIRST), "--date", FIRST)
    bokgi("events", "add", SECOND + DAY, "주주총회")
    plans = [submit(PlanTrigger(date=day), desk) for day in (EVE, FRIDAY)]
    retro = review_week(desk, FIRST)

    followed, ignored = sorted(retro.actions, key=lambda outcome: outcome.code)
    assert followed.followed.gain == 10 * (close(SOLD, FIRST) - close(SOLD, FRIDAY))
    assert ignored.ignored.gain == 10 * (close(HELD, FRIDAY) - close(HELD, EVE))
    assert {cause.code: cause.profit for cause in retro.account.causes}[HELD] == ignored.ignored.gain
    assert (retro.plan.holdings, retro.plan.due) == (plans[-1].holdings, plans[-1].due)

    words = Words("ko")
    message = list(retro_lines(retro, words))
    set_env({"BOKGI_CLOCK": desk.clock().isoformat()})
    terminal = printed("retro", "week", FIRST, "--lang", "ko")
    assert message[1].startswith("내 계좌")
    for text in ("\n".join(message), terminal):
        assert action_line(plans[-1].holdings[0], words) in text
        assert "화요일(03-17) 주주총회" in text
        assert words("week.money") not in text
        assert raw_codes(text) == set()
