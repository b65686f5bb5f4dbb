"""What is set up, and the way to the pages that a phone's bar has no room for."""

from collections.abc import Iterator

from litestar import get

from bokgi.app.configuration import BrokerSetup, Configuration, ModelSetup, configuration
from bokgi.app.status import Freshness
from bokgi.gateway.schedule.overview import clock_time
from bokgi.lib.reports.render.document import Bullets, Card, Facts, Notice, Paragraph, Table, Tone
from bokgi.lib.text.words import Words
from bokgi.web.forms import action_button, action_link
from bokgi.web.pages.setup import first_plan_page, get_setup, notification_blocks, setup_page
from bokgi.web.pages.today import table_name
from bokgi.web.request_context import MENU, ON_A_PHONE, Context, Page
from bokgi.web.widgets import Buttons, Link, Links, Panel, Widget


@get("/more", sync_to_thread=True)
def more_page(context: Context) -> Page:
    words = context.words
    rest = [Link(words(f"web.{name}"), path.lstrip("/")) for name, path in list(MENU.items())[ON_A_PHONE:]]
    return context.page("more", words("web.more"), [Panel("", [Links(rest)])])


@get("/settings", sync_to_thread=True)
def settings_page(context: Context) -> Page:
    words = context.words
    found = configuration(context.desk, words)
    details: dict[str, list[Widget]] = {
        "vendors": list(_vendors(found, words)),
        "model": [_model(found.model, words)],
        "notifications": notification_blocks(found.channels, words),
        "broker": list(_broker(found.broker, words)),
        "schedule": list(_schedule(found, words)),
        "limits": list(_limits(found, words)),
        "phone": [Bullets([words(f"web.phone_{step}") for step in ("reach", "open", "install", "safety")])],
    }
    panels = [
        Panel("", list(_summary(found, words))),
        Panel(words("web.freshness"), list(_freshness(found, words)), folded=True),
        *(Panel(words(f"web.settings_{name}"), blocks, folded=True) for name, blocks in details.items()),
    ]
    return context.page("settings", words("web.settings"), panels, footer=words("web.settings_how"))


def _summary(found: Configuration, words: Words) -> Iterator[Widget]:
    """Yields a line for each thing that can be on or off."""
    if found.offline:
        yield Notice(words("web.settings_offline"))
    if found.vendor_problem:
        yield Notice(found.vendor_problem)
    off = words("web.is_off")
    keyed = [vendor for vendor in found.vendors if vendor.keys]
    due = found.due_next[0] if found.schedule_on and found.due_next else None
    lines = {
        "data": _data_summary(found.data, words),
        "keys": words("web.keys_set", count=sum(vendor.has_keys for vendor in keyed), total=len(keyed)),
        "model": found.model.models[0] if found.model.is_on else words("web.rules_only"),
        "notifications": ", ".join(words(f"web.channel_{name}") for name in found.channels) or off,
        "broker": words(_broker_summary_key(found.broker)),
        "schedule": words("web.due_next", job=words(f"job.{due.job}"), time=clock_time(due.at)) if due else off,
    }
    yield Facts([(words(f"web.settings_{name}"), line) for name, line in lines.items()])
    yield Buttons([Link(words("web.setup"), "setup")])


def _data_summary(data: Freshness, words: Words) -> str:
    if not data.tables:
        return words("web.data_none")
    stale = sum(bool(table.stale) for table in data.tables)
    return words("web.data_stale", count=stale) if stale else words("web.is_fresh")


def _freshness(found: Configuration, words: Words) -> Iterator[Widget]:
    states = {True: words("web.is_stale"), False: words("web.is_fresh"), None: ""}
    rows = [
        (table_name(table.table, words), str(table.last), str(table.sessions_behind), states[table.stale])
        for table in found.data.tables
        if table.last
    ]
    if rows:
        yield Table([words(key) for key in ("column.kind", "web.newest", "web.behind", "column.status")], rows, (2,))
    if not found.offline:
        yield Buttons([action_button(words, "fetch_market", quiet=True)])


def _vendors(found: Configuration, words: Words) -> Iterator[Widget]:
    """Yields the vendors that need no key, and a card for each of the others."""
    names = {vendor.vendor: words.text(f"web.vendor_{vendor.vendor}") or vendor.vendor for vendor in found.vendors}
    keyless = [vendor for vendor in found.vendors if not vendor.keys]
    for key, is_on in (("web.keyless_on", True), ("web.keyless_off", False)):
        if listed := [names[vendor.vendor] for vendor in keyless if (vendor.state == "unchecked") == is_on]:
            yield Paragraph(words(key, names=", ".join(listed)))
    for vendor in (vendor for vendor in found.vendors if vendor.keys):
        lines = [words.text(f"web.adds_{vendor.vendor}") or ""]
        if not vendor.has_keys:
            key = "web.key_to_set_from" if vendor.signup_url else "web.key_to_set"
            lines.append(words(key, settings=", ".join(vendor.keys), url=vendor.signup_url))
        badge = words(f"web.vendor_is_{vendor.state.replace(' ', '_')}")
        tone: Tone = "good" if vendor.state == "unchecked" else "plain"
        yield Card(names[vendor.vendor], badge, tone, list(filter(None, lines)))


def _model(model: ModelSetup, words: Words) -> Paragraph:
    key = "web.model_on" if model.is_on else "web.model_off"
    return Paragraph(words(key, models=", ".join(model.models), run=model.budget_run_usd, day=model.budget_day_usd))


def _broker_summary_key(broker: BrokerSetup) -> str:
    """Returns the catalogue key of what the desk does at the broker."""
    if broker.sends_real_orders:
        return "web.broker_real"
    if broker.sends_practice_orders:
        return "web.broker_practice"
    return "web.broker_reads" if broker.is_connected or broker.is_linked else "web.broker_none"


def _broker(broker: BrokerSetup, words: Words) -> Iterator[Widget]:
    if broker.sends_real_orders or broker.sends_practice_orders:
        yield Paragraph(words("web.broker_caps", order=broker.order_cap_krw, day=broker.day_cap_krw))
    else:
        yield Paragraph(words("web.broker_sends_none"))
    if broker.is_connected:
        yield Buttons([action_button(words, "sync_broker", quiet=True)])
    else:
        yield Paragraph(words("web.broker_elsewhere" if broker.is_linked else "web.broker_to_set"))
    if broker.is_linked:
        yield Links([action_link(words, "unlink_broker")])


def _schedule(found: Configuration, words: Words) -> Iterator[Widget]:
    yield Paragraph(words("web.schedule_on" if found.schedule_on else "web.schedule_off"))
    if found.schedule_on:
        yield Facts([(words(f"job.{due.job}"), clock_time(due.at)) for due in found.due_next])


def _limits(found: Configuration, words: Words) -> Iterator[Widget]:
    lines = [
        words(f"web.limit_{name}", share=f"{share * 100:g}%", setting=f"BOKGI_{name.upper()}")
        for name, share in found.limits.items()
    ]
    yield Bullets([*lines, words("web.limit_cool_down", count=found.cool_down_sessions)])


@get("/settings", sync_to_thread=True)
def get_settings(context: Context) -> Configuration:
    """Returns what is switched on, and which keys are set. It holds no key, and no vendor is called for it."""
    return configuration(context.desk, context.words)


PAGES = [more_page, settings_page, setup_page, first_plan_page]
OPERATIONS = [get_settings, get_setup]
