"""Runs the benchmarks. Exits 1 if a goal is missed, and 2 if one could not be measured."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import backtest, discover
from benchmarks.harness import BenchmarkError, print_tables
from benchmarks.workspace import Workspace

ROOT = Path(__file__).resolve().parents[1]
BENCHMARKS = {"discover": discover.measure, "backtest": backtest.measure}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=BENCHMARKS, action="append", help="by default, all")
    parser.add_argument("--market", type=Path, default=ROOT.parent / "shared/market", help="the real market's tables")
    parser.add_argument("--peers", type=Path, default=ROOT.parent / "shared/peers", help="the peers' scripts")
    parser.add_argument("--peer-venv", type=Path, default=ROOT / ".bench/vectorbt", help="made if it is not there")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for name in ("market", "peers"):
        if not getattr(options, name).is_dir():
            parser.error(f"{getattr(options, name)} is not a folder: name one with --{name}")

    missed = False
    (ROOT / ".bench").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / ".bench") as scratch:
        workspace = Workspace(options.market, options.peers, options.peer_venv, Path(scratch))
        for name in options.only or BENCHMARKS:
            try:
                timings, goals = BENCHMARKS[name](workspace, options.rounds)
            except BenchmarkError as error:
                print(error, file=sys.stderr)
                return 2
            print_tables(timings, goals)
            missed |= not all(goal.met for goal in goals)
    return int(missed)


sys.exit(main())
