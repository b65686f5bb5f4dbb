"""Timing whole processes against each other.

Seconds depend on the machine and on what else it is doing, so goals are ratios within one run, and the
contenders take turns. Keep heavy imports out of the measuring process: a child's peak memory starts
from its parent's.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
# Medians of one and the same command differ by about this much on a shared machine.
NOISE = 1.15


class BenchmarkError(Exception):
    """Something could not be measured."""


@dataclass(frozen=True)
class Job:
    """A command to time."""

    name: str
    command: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)
    prepare: Callable[[], object] | None = None
    """Runs before each sample, off the clock."""


@dataclass(frozen=True)
class Sample:
    """One run's time, peak memory and output."""

    seconds: float
    peak_mb: float
    output: str
    cpu_seconds: float = math.nan
    """Known only of a single process."""


@dataclass(frozen=True)
class Timing:
    """A job's samples: their median time and highest peak of memory."""

    name: str
    samples: Sequence[Sample]

    @property
    def seconds(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)

    @property
    def cpu_seconds(self) -> float:
        return statistics.median(sample.cpu_seconds for sample in self.samples)

    @property
    def peak_mb(self) -> float:
        return max(sample.peak_mb for sample in self.samples)


@dataclass(frozen=True)
class Goal:
    """A measured figure, and the most that it may be."""

    name: str
    measured: float
    limit: float

    @property
    def met(self) -> bool:
        return self.measured <= self.limit


def run(job: Job) -> Sample:
    """Runs the job once, offline, and returns its sample. Raises BenchmarkError if it fails."""
    if job.prepare:
        job.prepare()
    # The user's settings could point a job at the real journal.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("BOKGI_", "ANTHROPIC_"))}
    env = inherited | {"BOKGI_OFFLINE": "1"} | dict(job.env)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(job.command, env=env, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise BenchmarkError(f"{job.name} exited with {process.returncode}:\n{errors.read().decode()[-2000:]}")
        peak_mb = usage.ru_maxrss * RSS_UNIT_BYTES / 1e6
        return Sample(seconds, peak_mb, output.read().decode(), usage.ru_utime + usage.ru_stime)


def compare(jobs: Sequence[Job], rounds: int) -> list[Timing]:
    """Times the jobs: one warm-up of each, then `rounds` turns each."""
    progress("Warming up")
    for job in jobs:
        run(job)
    turns = []
    for number in range(1, rounds + 1):
        progress(f"Round {number} of {rounds}")
        turns.append([run(job) for job in jobs])
    return [Timing(job.name, samples) for job, samples in zip(jobs, zip(*turns, strict=True), strict=True)]


def progress(step: str) -> None:
    print(f"{step} ...", file=sys.stderr, flush=True)


def print_tables(timings: Sequence[Timing], goals: Sequence[Goal]) -> None:
    print(f"\n{'Process':<52}{'Median s':>10}{'Range s':>14}{'CPU s':>8}{'Peak MB':>10}")
    for timing in timings:
        seconds = [sample.seconds for sample in timing.samples]
        spread = f"{min(seconds):.2f}-{max(seconds):.2f}"
        print(f"{timing.name:<52}{timing.seconds:>10.2f}{spread:>14}{timing.cpu_seconds:>8.2f}{timing.peak_mb:>10.0f}")
    print(f"\n{'Goal':<52}{'Measured':>10}{'At most':>14}")
    for goal in goals:
        print(f"{goal.name:<52}{goal.measured:>10.3g}{goal.limit:>14.3g}{'met' if goal.met else 'MISSED':>10}")
