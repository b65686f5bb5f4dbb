"""Importing one more session, records included, after the market's history and after four times as much."""

import shutil
import statistics
import sys
from pathlib import Path

from benchmarks.harness import BenchmarkError, Goal, Job, Timing, compare, progress, run
from benchmarks.workspace import BOKGI, Workspace

# A Wednesday, and the Thursday after it.
BEFORE = "2026-06-24"
DAY = "2026-06-25"
# On a month's last session a portfolio decides, which takes a year of every stock's bars.
UNTIL_MONTH_END = ("2026-06-26", "2026-06-29")
MONTH_END = "2026-06-30"
# One import's CPU time varies by a tenth. The median ratio of this many pairs varies by about 1%.
LEAST_PAIRS = 60
NO_SLOWER = 1.05


def measure(workspace: Workspace, rounds: int) -> tuple[list[Timing], list[Goal]]:
    history = _days(workspace, "1900-01-01", BEFORE)
    session = _days(workspace, DAY, DAY)
    usual, long = workspace.scratch / "usual", workspace.scratch / "long"
    progress("Importing the market, and then 22 years of it")
    first = _once("a first import, 5.5 years", usual, history)
    longest = _once("a first import, 22 years", long, *map(workspace.older_copy, (3, 2, 1)), history)
    late = shutil.copytree(usual, workspace.scratch / "late")
    _once("the month's rest", late, session, _days(workspace, *UNTIL_MONTH_END))

    jobs = [
        _on_a_copy("one more session", usual, session),
        _on_a_copy("one more session, four times the history", long, session),
    ]
    daily, longer = compare(jobs, max(rounds, LEAST_PAIRS))
    [month_end] = compare([_on_a_copy("a month's last session", late, _days(workspace, MONTH_END, MONTH_END))], rounds)
    pairs = zip(daily.samples, longer.samples, strict=True)
    growth = statistics.median(after.cpu_seconds / before.cpu_seconds for before, after in pairs)
    for timing, day in ((daily, DAY), (longer, DAY), (month_end, MONTH_END)):
        if not all(f"v6, steady, trend, core through {day}" in sample.output for sample in timing.samples):
            raise BenchmarkError(f"{timing.name} did not measure every record, so its time means nothing.")
    return [first, longest, daily, longer, month_end], [
        Goal("one more session: seconds of CPU", daily.cpu_seconds, 3),
        Goal("one more session: peak memory, MB", max(daily.peak_mb, longer.peak_mb), 600),
        Goal("one more session: CPU at four times the history", growth, NO_SLOWER),
        Goal("a month's last session: seconds of CPU", month_end.cpu_seconds, 3),
        Goal("a month's last session: peak memory, MB", month_end.peak_mb, 600),
        Goal("a first import of 22 years: peak memory, MB", longest.peak_mb, 4000),
    ]


def _days(workspace: Workspace, first: str, last: str) -> Path:
    """Returns a folder with the market's rows about these days."""
    folder = workspace.scratch / f"{first}-{last}"
    run(Job("days", [sys.executable, "-m", "benchmarks.history", "days", workspace.market, folder, first, last]))
    return folder


def _once(name: str, home: Path, *folders: Path) -> Timing:
    return Timing(name, [run(Job(name, [BOKGI, "import", *folders], {"BOKGI_HOME": str(home)}))])


def _on_a_copy(name: str, imported: Path, folder: Path) -> Job:
    """Returns the job that imports a folder into a copy of a home."""
    home = imported.with_name("copy")

    def copy() -> None:
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(imported, home)

    return Job(name, [BOKGI, "import", folder], {"BOKGI_HOME": str(home), "COLUMNS": "200"}, copy)
