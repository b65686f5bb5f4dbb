"""A first `bokgi discover` of a date, reports included, against vectorbt's screen of the same day."""

import json

from benchmarks.harness import NOISE, BenchmarkError, Goal, Timing, compare
from benchmarks.workspace import Workspace

DAY = "2026-05-26"
PICK = "069540"


def measure(workspace: Workspace, rounds: int) -> tuple[list[Timing], list[Goal]]:
    arguments = ("discover", DAY, "--json")
    jobs = [
        workspace.vectorbt("screen"),
        workspace.bokgi("bokgi discover", workspace.imported_home, *arguments),
        workspace.bokgi("bokgi discover, ten times the history", workspace.longer_home(10), *arguments),
    ]
    peer, ours, longer = compare(jobs, rounds)
    for sample in (*ours.samples, *longer.samples):
        result = json.loads(sample.output)
        if result["status"] != "SELECTED" or result["selected"]["code"] != PICK or not result["reports"]:
            raise BenchmarkError(f"discover did not select {PICK} and report it, so its time means nothing.")
    return [peer, ours, longer], [
        Goal("discover: time over vectorbt's", ours.seconds / peer.seconds, 1 / 5),
        Goal("discover: peak memory, MB", max(ours.peak_mb, longer.peak_mb), 600),
        Goal("discover: time at ten times the history", longer.seconds / ours.seconds, NOISE),
    ]
