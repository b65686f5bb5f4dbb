"""Hypothesis strategies for the histories that break formulas."""

from random import Random

from hypothesis import strategies as st

from tests.support.hand_made import halt

SPELLS = ("walk", "rise", "flat", "halt", "no volume", "split", "limit")


@st.composite
def histories(draw, shortest=1, longest=90):
    """Bars for `stock`, in spells of one kind each."""
    random, length = Random(draw(st.integers(0, 999))), draw(st.sampled_from([longest, 62, 61, 40, 21, 20, shortest]))
    spells = draw(st.lists(st.tuples(st.sampled_from(SPELLS), st.sampled_from([1, 3, 25, 70])), min_size=1, max_size=4))
    days = [(kind, step) for kind, count in spells for step in range(count)] * longest
    bars, close = [], draw(st.sampled_from([10_000, 7]))
    for kind, step in days[: max(length, shortest)]:
        previous, bar = close, {"close": close}
        if kind == "halt":
            bar = halt(close)
        elif kind == "no volume":
            bar["volume"] = 0
        elif kind == "split" and step == 0:
            close = close // 5 if close > 5000 else close * 5
            bar = {"close": close, "change_pct": 1.5}
        elif kind == "limit" and step < 3 and close < 1e6:
            close = int(close * 1.3)
            bar = {"close": close}
        elif kind in ("walk", "rise"):
            close = max(2, round(close * (1 + random.gauss(0.02 if kind == "rise" else 0, 0.02))))
            bar = {"open": previous, "close": close, "volume": random.randint(1, 5000)}
            bar |= {"high": max(previous, close) + random.randint(0, 1), "low": min(previous, close) - 1}
        bars.append(bar)
    return bars
