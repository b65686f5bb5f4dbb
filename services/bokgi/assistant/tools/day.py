"""The tools about a day or a week: the data's state, the plan, the account, the pick, briefs and retrospectives."""

import datetime as dt
from typing import Annotated, ClassVar

from msgspec import Meta

from bokgi.app.accounts import overview_json, past_date, statement_and_performance
from bokgi.app.dates import optional_date
from bokgi.app.learning import written_retrospective
from bokgi.app.results import worded_result
from bokgi.app.status import home_status
from bokgi.assistant.tool import Effect, Offline, Session, Text, Tool
from bokgi.assistant.tools.runs import run_answer
from bokgi.domain.strategy_name import checked_name
from bokgi.lib.desk import Desk
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import REAL
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.brief.results import Edition
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.plan.events import PlanTrigger

TimeOfDay = Annotated[str, Meta(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$", max_length=5)]


class Status(Tool):
    """Show which market data the desk has now: each table's rows, first and last date, and staleness.

    `latest_session` is the latest trading day that has finished. The other tools can answer up to the last date of the
    table `bars`, and those that fetch can go further.
    """

    def answer(self, desk: Desk, words: Words) -> object:
        return home_status(desk)


class Plan(Tool):
    """Get the evening's plan: the account's day, and one action for each holding (keep, add, trim or exit), with why.

    `holdings` has those to act on first, `due` is what waits for the user, and `ideas` are the strategies' picks with
    their grades and cautions. There are ideas only if `discovered` is true; if not, call `discovery` first. The actions
    are rules of thumb with no measured edge. It fetches what the date lacks and records the run, but writes no order.
    """

    effect: ClassVar[Effect] = Effect.RUN
    numeric_money: ClassVar[bool] = True
    date: Session = None
    offline: Offline = False

    def answer(self, desk: Desk, words: Words) -> object:
        return run_answer(PlanTrigger(date=optional_date(self.date), judge="rules", offline=self.offline), desk, words)


class Account(Tool):
    """Show the user's cash, holdings, stops, alerts and returns against KOSPI, as known on a day's evening.

    `total` is in won. A holding's amounts are in its own `currency`. `halted` is the kill switch as it is now.
    """

    numeric_money: ClassVar[bool] = True
    date: Annotated[Text | None, Meta(description="As 2026-05-26. By default today.")] = None
    account: Annotated[Text, Meta(description="An account's name, `paper`, or `all` for the real ones' sum.")] = REAL

    def answer(self, desk: Desk, words: Words) -> object:
        day = past_date(optional_date(self.date), desk) if self.date else None
        return overview_json(*statement_and_performance(desk, self.account.lower(), day), words)


class Discovery(Tool):
    """Get a strategy's pick for a date: the market narrowed through its gates to ranked candidates, as of 20:00.

    `status` is SELECTED, NO_CANDIDATE, MACRO_PASS (the macro gate said to stay out) or NEEDS_REVIEW. `funnel` counts
    the stocks that passed each gate: D2 chart, D3 strength against KOSPI, D4 theme, D5 order flow, D6 earnings.
    `selected` is the pick and `record` the strategy's measured results: always report the two together. `positions` are
    the strategy's own earlier picks, not the user's holdings. It fetches what the date lacks, which takes minutes the
    first time, and records the decision. For one stock's fate, call `why` instead.
    """

    effect: ClassVar[Effect] = Effect.RUN
    date: Session = None
    strategy: Annotated[Text, Meta(description="One of `strategies` whose kind is picks.")] = "v6"
    offline: Offline = False

    def answer(self, desk: Desk, words: Words) -> object:
        trigger = Trigger(date=optional_date(self.date), strategy=checked_name(self.strategy), offline=self.offline)
        return run_answer(trigger, desk, words)


class Brief(Tool):
    """Get one of a day's briefs, each of which opens with the user's holdings.

    morning (as of 08:30): the US night, and up to six `signals`, which have been right less than half of the time from
    the open. intraday: those signals against the session so far. close (16:00): what happened, and the morning's
    `scorecard`. evening (21:00): the user's day, and tonight's `premises`. It fetches, and records the run.
    """

    effect: ClassVar[Effect] = Effect.RUN
    edition: Edition
    date: Annotated[
        Text | None,
        Meta(description="A trading day. By default the latest finished, or for morning the current or next."),
    ] = None
    at: Annotated[TimeOfDay | None, Meta(description="For intraday: HH:MM in Seoul. By default now.")] = None
    offline: Offline = False

    def answer(self, desk: Desk, words: Words) -> object:
        at = dt.time.fromisoformat(self.at) if self.at else None
        trigger = BriefTrigger(edition=self.edition, date=optional_date(self.date), at=at, offline=self.offline)
        return run_answer(trigger, desk, words)


class Retrospective(Tool):
    """Read a week's retrospective, as the desk's schedule or `bokgi retro week` wrote it.

    It has the user's week (`account`), whether following the plan paid (`actions`), how the `picks` and each source of
    calls (`lenses`) fared, the desk's recurring `defects`, and the corrections that it proposes (`prescriptions`),
    which only the user can approve. Writing one proposes and retires prescriptions, so this tool writes none.
    """

    effect: ClassVar[Effect] = Effect.CATCHES_UP
    date: Annotated[Text | None, Meta(description="Any day of the week. By default the last finished week.")] = None

    def answer(self, desk: Desk, words: Words) -> object:
        return worded_result(written_retrospective(desk, optional_date(self.date)), words)


TOOLS = (Status, Plan, Account, Discovery, Brief, Retrospective)
