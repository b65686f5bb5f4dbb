"""The running stack's speed and memory over many runs of a small invented market."""

from contextlib import closing
from itertools import islice
from statistics import median

from benchmarks.harness import NOISE, BenchmarkError, Goal, Timing, progress
from benchmarks.services import answered, copy_of_v6, resident_mb, running
from benchmarks.workspace import Workspace
from bokgi.app.demo.market import LAST_DAY
from bokgi.domain.calendar import Calendar
from bokgi.lib.records.model_book import MARKED_SESSIONS
from tests.support.markets import desk_at, load, small_market

STRATEGIES = 5
PARTS = 5
WARM_UP_SESSIONS = 130
# The market's last sessions have themes, filings and half-hour bars, and so are more work than the others.
RICHER_SESSIONS = 40
FLAT = 1.1


def measure(workspace: Workspace, rounds: int) -> tuple[list[Timing], list[Goal]]:
    dates_a_part, rest = divmod(workspace.soak_runs, STRATEGIES * PARTS)
    if rest or dates_a_part < 1:
        raise BenchmarkError(f"--runs must be a multiple of {STRATEGIES * PARTS}.")
    calendar = Calendar()
    # A run has all its work only once there are earlier calls to mark and positions to review.
    dates = MARKED_SESSIONS + dates_a_part * PARTS
    last = calendar.shift(LAST_DAY, -RICHER_SESSIONS)
    days = iter(calendar.sessions(calendar.shift(last, 1 - dates), last))
    market = small_market(sessions=WARM_UP_SESSIONS + dates + RICHER_SESSIONS)
    with closing(load(desk_at(workspace.scratch / "small"), market)) as small:
        lake = small.lake.root

    timings = []
    sizes = []
    with running(lake, workspace.scratch) as stack:
        strategies = [copy_of_v6(stack, f"copy-{number}") for number in range(STRATEGIES)]
        progress(f"soak, the {MARKED_SESSIONS} dates before those that are timed")
        for day in islice(days, MARKED_SESSIONS):
            answered(stack, [(day, strategy) for strategy in strategies])
        for part in range(1, PARTS + 1):
            name = f"soak, to run {workspace.soak_runs * part // PARTS}"
            progress(name)
            samples = []
            memories = []
            for day in islice(days, dates_a_part):
                samples.append(answered(stack, [(day, strategy) for strategy in strategies]))
                memories.append(resident_mb(stack))
            # A date without a pick is half the work, and some parts have more of those than others.
            with_a_pick = [sample for sample in samples if sample.output]
            if not with_a_pick:
                raise BenchmarkError(f"{name} has no date with a pick. Give more --runs.")
            timings.append(Timing(f"{name} ({len(with_a_pick)} of {len(samples)} dates with a pick)", with_a_pick))
            sizes.append({service: median(memory[service] for memory in memories) for service in stack.services})
    # Memory is compared with the second part: in the first, the caches still fill.
    memory_goals = [
        Goal(f"soak: {service}'s memory, last fifth over second", sizes[-1][service] / early, FLAT)
        for service, early in sizes[1].items()
    ]
    slowing = timings[-1].seconds / timings[0].seconds
    return timings, [Goal("soak: time, last fifth over first", slowing, NOISE), *memory_goals]
