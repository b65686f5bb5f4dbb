"""`bokgi backtest` of v6, with its files and from no stored result, against vectorbt's backtest of the same years."""

import json
from importlib.resources import files

from benchmarks.harness import BenchmarkError, Goal, Timing, compare, progress, run
from benchmarks.workspace import Workspace

RANGE = ("--from", "2022-01-03", "--to", "2026-06-30", "--json")
# The peer runs no placebos.
PLAIN = (*RANGE, "--placebos=0")
GRID = """[walk_forward.grid]
"gates.D2.min_accel_ratio" = [0.8, 1.0, 1.2, 1.5, 2.0]
"gates.D3.stock_rs_above" = [0.0, 0.1, 0.2, 0.4, 0.8]
"trade.hold_sessions" = [5, 10, 20, 40]
"""
MIN_TRADES = 200


def measure(workspace: Workspace, rounds: int) -> tuple[list[Timing], list[Goal]]:
    home = workspace.imported_home
    shipped = (files("bokgi.domain") / "strategies" / "v6.toml").read_text("utf-8")
    (home / "strategies").mkdir(exist_ok=True)
    (home / "strategies" / "grid.toml").write_text(shipped.partition("[walk_forward")[0] + GRID, "utf-8")
    jobs = [
        workspace.vectorbt("backtest"),
        workspace.bokgi("bokgi backtest", home, "backtest", *PLAIN),
        workspace.bokgi("bokgi backtest, 100 variants", home, "backtest", "--strategy=grid", "--walk-forward", *RANGE),
    ]
    wide = workspace.bokgi("bokgi backtest, ten times the stocks", workspace.wider_home(10), "backtest", *PLAIN)
    peer, ours, grid = compare(jobs, rounds)
    progress("Ten times the stocks, once")
    wider = Timing(wide.name, [run(wide)])

    for timing, variants in ((ours, 0), (grid, 100), (wider, 0)):
        result = json.loads(timing.samples[0].output)
        if len(result["trades"]) < MIN_TRADES or result["grid_variants"] != variants:
            raise BenchmarkError(f"{timing.name} did not do the work expected, so its time means nothing.")
    return [peer, ours, grid, wider], [
        Goal("backtest: time over vectorbt's", ours.seconds / peer.seconds, 1 / 6),
        Goal("backtest: peak memory, MB", ours.peak_mb, 1000),
        Goal("backtest: time of 100 variants", grid.seconds / ours.seconds, 10),
        Goal("backtest: time at ten times the stocks", wider.seconds / ours.seconds, 10),
    ]
