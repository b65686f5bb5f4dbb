"""What is triggered and what goes wrong, drawn from a seed.

Positions and D9 read a strategy's earlier days. So each strategy is a lane whose dates run in order, and the lanes
run side by side: then everything that a run records can be compared with an undisturbed one.
"""

from dataclasses import dataclass
from itertools import zip_longest
from random import Random

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.wiring import ROUTES
from bokgi.domain.calendar import Calendar
from bokgi.lib.store.strategy_files import SHIPPED_PICKS
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.retro.events import RetroTrigger
from bokgi_contracts.study.events import ResearchTrigger

BY_MODEL = "asked"
SERVICES = list(dict.fromkeys(route.service.partition(".")[0] for route in ROUTES))
DAILY = ["collector", "gateway", "indicator", "judge", "monitor", "selector"]
OF_ANY_RUN = ["kill_before_commit", "kill_after_commit"]
OF_SERVERS = ["restart_nats", "wipe_nats", "restart_postgres"]
OF_MODEL_CALLS = ["kill_mid_call", "restart_postgres_mid_call"]


@dataclass(frozen=True)
class Plan:
    seed: int
    processes: list
    """Names parted by spaces share one."""
    lanes: list
    faults: dict
    """By request id: a method of Storm, and the service that then has a message of that run in hand."""
    has_bucket: bool = False
    """The lake is on SeaweedFS, and each process has a home of its own."""

    @property
    def triggers(self):
        """A turn from each lane at a time, so that runs of one date share its figures."""
        return [trigger for turn in zip_longest(*self.lanes) for trigger in turn if trigger]

    @property
    def services(self):
        return sorted({name for names in self.processes for name in names.split()})

    @property
    def days(self):
        return sorted({trigger.date for trigger in self.triggers})


def _lane(strategy, length):
    calendar = Calendar()
    judge = "hybrid" if strategy == BY_MODEL else "rules"
    days = calendar.sessions(calendar.shift(LAST_DAY, -length), calendar.shift(LAST_DAY, -1))
    return [Trigger(date=day, strategy=strategy, judge=judge, request_id=f"{strategy}-{day}") for day in days]


def quick(seed):
    """Starting a process is most of the cost, so there are two, and three faults."""
    ruled = _lane("v6", 2)
    asked = _lane(BY_MODEL, 1)
    faults = {
        ruled[0]: ("kill_before_commit", "judge"),
        ruled[1]: ("wipe_nats", "selector"),
        asked[0]: ("restart_postgres_mid_call", "judge"),
    }
    processes = ["gateway collector selector monitor trader judge indicator", "judge indicator"]
    return Plan(seed, processes, [ruled, asked], _by_request(faults))


def full(seed, stock):
    """Ten strategies on twenty dates, with briefs, studies and a retrospective so that every service has work."""
    chance = Random(seed)
    asked, *ruled = (_lane(name, 20) for name in (BY_MODEL, *SHIPPED_PICKS, *(f"hold{days}" for days in range(2, 8))))
    wanted = [(kind, service) for kind in OF_ANY_RUN for service in DAILY]
    wanted += [(kind, chance.choice(DAILY)) for kind in OF_SERVERS * 3]
    wanted += [("restart_store", service) for service in chance.sample(DAILY, 3)]
    wanted += [("kill_after_parking", "gateway"), ("kill_mid_fill", "trader")]
    faults = dict(zip(chance.sample([trigger for lane in ruled for trigger in lane], len(wanted)), wanted, strict=True))
    faults |= dict(zip(chance.sample(asked, 4), [(kind, "judge") for kind in OF_MODEL_CALLS * 2], strict=True))

    # These read v6's book, so they take their turns in its lane.
    followed = ruled[SHIPPED_PICKS.index("v6")]
    terms = {"judge": "rules"}
    for place, kind in zip((14, 9), OF_ANY_RUN, strict=True):
        terms["date"] = day = followed[place].date
        others = {
            "briefing": BriefTrigger(edition="evening", request_id=f"brief-{day}", **terms),
            "research": ResearchTrigger(stock=stock, request_id=f"study-{day}", **terms),
        }
        followed[place + 1 : place + 1] = others.values()
        faults |= {trigger: (kind, service) for service, trigger in others.items()}
    followed.append(RetroTrigger(request_id="retro", **terms))
    faults[followed[-1]] = ("kill_before_commit", "retro")
    return Plan(seed, [*SERVICES, "indicator", "judge"], [asked, *ruled], _by_request(faults), has_bucket=True)


def _by_request(faults):
    return {trigger.request_id: fault for trigger, fault in faults.items()}
