"""What is switched on, for a person to read. No key, address or account number is in it, and nobody is called."""

import datetime as dt
from dataclasses import dataclass

from bokgi.app.accounts import sends_orders
from bokgi.app.brokers import connected_books
from bokgi.app.notifications import channel_names
from bokgi.app.status import Freshness, freshness
from bokgi.app.submit import judge_for
from bokgi.collector.doctor import VendorSetup, vendor_setups
from bokgi.domain.errors import BadInput
from bokgi.gateway.schedule.overview import overview
from bokgi.gateway.schedule.progress import is_schedule_on
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.broker_link import link_of
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import MOCK

LIMITS = ("risk_per_trade", "max_position", "max_theme", "max_heat", "max_traded_share", "max_daily_loss")


@dataclass(frozen=True)
class ModelSetup:
    is_on: bool
    models: list[str]
    budget_run_usd: float
    budget_day_usd: float


@dataclass(frozen=True)
class BrokerSetup:
    is_connected: bool
    """This process has an account's settings."""
    is_linked: bool
    """Some process has synced an account."""
    sends_real_orders: bool
    sends_practice_orders: bool
    order_cap_krw: int
    day_cap_krw: int


@dataclass(frozen=True)
class Due:
    job: str
    at: dt.datetime


@dataclass(frozen=True)
class Configuration:
    offline: bool
    vendors: list[VendorSetup]
    vendor_problem: str | None
    """A wrong setting, which keeps the vendors from being listed."""
    model: ModelSetup
    channels: list[str]
    broker: BrokerSetup
    schedule_on: bool
    due_next: list[Due]
    limits: dict[str, float]
    """Each as a fraction, by its setting."""
    cool_down_sessions: int
    data: Freshness


def configuration(desk: Desk, words: Words) -> Configuration:
    settings = desk.settings
    vendors = []
    vendor_problem = None
    try:
        vendors = vendor_setups(desk)
    except BadInput as error:
        vendor_problem = words.sentence(error.sentence)
    return Configuration(
        offline=settings.offline,
        vendors=vendors,
        vendor_problem=vendor_problem,
        model=ModelSetup(
            judge_for(desk) != "rules", list(settings.model_chain), settings.budget_run_usd, settings.budget_day_usd
        ),
        channels=channel_names(settings),
        broker=_broker_setup(desk),
        schedule_on=is_schedule_on(desk),
        due_next=[Due(slot.job, slot.due) for slot in overview(desk, words, 0).next],
        limits={name: float(getattr(settings, name)) for name in LIMITS},
        cool_down_sessions=settings.cool_down_sessions,
        data=freshness(desk),
    )


def _broker_setup(desk: Desk) -> BrokerSetup:
    settings = desk.settings
    return BrokerSetup(
        is_connected=bool(connected_books(settings)),
        is_linked=any(link_of(entries_of(desk.journal, book)) for book in (settings.kis_book, MOCK)),
        sends_real_orders=sends_orders(settings.kis_book, desk),
        sends_practice_orders=sends_orders(MOCK, desk),
        order_cap_krw=settings.broker_order_krw,
        day_cap_krw=settings.broker_day_krw,
    )
