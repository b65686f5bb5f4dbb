"""A scan against vectorbt's screen, and the backtest of `core` against that of `v6` and against its own placebos."""

import json

from benchmarks.backtest import PLAIN, RANGE
from benchmarks.harness import BenchmarkError, Goal, Timing, compare
from benchmarks.workspace import Workspace

SCAN = ("--where", "mean(value, 20) > 10억 and close > mean(close, 20)", "--rank", "change(close, 60)", "--json")
PLACEBOS = 100
MIN_TRADES = 200


def measure(workspace: Workspace, rounds: int) -> tuple[list[Timing], list[Goal]]:
    home = workspace.imported_home
    core = ("backtest", "--strategy=core")
    jobs = [
        workspace.vectorbt("screen"),
        workspace.bokgi("bokgi scan", home, "scan", *SCAN),
        workspace.bokgi("bokgi backtest of v6", home, "backtest", *PLAIN),
        workspace.bokgi("bokgi backtest of core", home, *core, *PLAIN),
        workspace.bokgi("bokgi backtest of core, 100 placebos", home, *core, f"--placebos={PLACEBOS}", *RANGE),
    ]
    timings = compare(jobs, rounds)
    peer, scan, picks, portfolio, with_placebos = timings
    found, held, compared = (json.loads(timing.samples[0].output) for timing in (scan, portfolio, with_placebos))
    if not found["rows"] or len(held["trades"]) < MIN_TRADES or compared["placebos"]["count"] != PLACEBOS:
        raise BenchmarkError("A job did not do the work expected, so its time means nothing.")
    return list(timings), [
        Goal("scan: time over vectorbt's screen", scan.seconds / peer.seconds, 1 / 3),
        Goal("core: time over v6's backtest", portfolio.seconds / picks.seconds, 1),
        Goal("core: time with 100 placebos", with_placebos.seconds / portfolio.seconds, 5),
    ]
