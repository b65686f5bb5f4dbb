"""Runs the benchmarks. Exits 1 if a goal is missed, and 2 if one could not be measured."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import BenchmarkError, print_tables
from benchmarks.workspace import Workspace

ROOT = Path(__file__).resolve().parents[1]
# Each is loaded in its turn. The last four load polars, which would count in the peak memory of later commands.
BENCHMARKS = ("discover", "backtest", "lab", "daily", "stack", "soak", "growth", "today")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=BENCHMARKS, action="append", help="by default, all")
    parser.add_argument("--market", type=Path, default=ROOT.parent / "shared/market", help="the real market's tables")
    parser.add_argument("--peers", type=Path, default=ROOT.parent / "shared/peers", help="the peers' scripts")
    parser.add_argument("--peer-venv", type=Path, default=ROOT / ".bench/vectorbt", help="made if it is not there")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--runs", type=int, default=1_000, help="of the soak")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for name in ("market", "peers"):
        if not getattr(options, name).is_dir():
            parser.error(f"{getattr(options, name)} is not a folder: name one with --{name}")

    missed = False
    (ROOT / ".bench").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / ".bench") as scratch:
        workspace = Workspace(options.market, options.peers, options.peer_venv, Path(scratch), options.runs)
        for name in [name for name in BENCHMARKS if name in (options.only or BENCHMARKS)]:
            try:
                timings, goals = import_module(f"benchmarks.{name}").measure(workspace, options.rounds)
            except BenchmarkError as error:
                print(error, file=sys.stderr)
                return 2
            print_tables(timings, goals)
            missed |= not all(goal.met for goal in goals)
    return int(missed)


sys.exit(main())
