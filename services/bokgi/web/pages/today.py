"""The front page: what waits for the user, the plan, the pick, the holdings, the brief and the data's age."""

from collections.abc import Iterator
from dataclasses import replace

from litestar import get

from bokgi.app.accounts import list_orders, whole_statement
from bokgi.app.history import Day, list_days
from bokgi.app.learning import all_prescriptions
from bokgi.app.status import Freshness, freshness
from bokgi.lib.reports.account.blocks import statement_notices
from bokgi.lib.reports.account.holdings import holdings_table
from bokgi.lib.reports.render.document import Notice, Paragraph, Table
from bokgi.lib.text.words import Words
from bokgi.web.pages.days import decision_blocks
from bokgi.web.pages.forms import date_form
from bokgi.web.pages.reports import day_links, preview
from bokgi.web.request_context import Context, Page, RequestContext
from bokgi.web.widgets import Link, Links, Panel, Widget
from bokgi_contracts.account.book import ALL

# Over a long holiday only briefs are written, and the last decision is still the current one.
DAYS_SEARCHED = 5
# In this order, so that a phone shows the return without scrolling.
AT_A_GLANCE = ("stock", "return", "kospi", "unrealised", "value", "close", "stop")


@get("/", sync_to_thread=True)
def today_page(context: Context) -> Page:
    desk = context.desk
    words = context.words
    days = list_days(desk, None, limit=DAYS_SEARCHED)
    data = freshness(desk)
    decided = next((day for day in days if day.discovery), None)
    planned = next((day.plan for day in days if day.plan), None)
    briefed = next((day for day in days if day.briefs), None)
    panels = [
        Panel("", list(_attention(context, data, decided))),
        Panel(words("web.plan"), preview(planned, context) if planned else []),
        Panel(words("web.pick"), decision_blocks(decided, context) if decided else [Paragraph(words("web.no_pick"))]),
        Panel(words("account.holdings"), list(_holdings(context))),
        Panel(words("web.brief"), _brief(briefed, context) if briefed else [Paragraph(words("web.no_brief"))]),
        Panel(words("web.run_a_date"), [date_form(context)]),
        Panel(words("web.freshness"), [_freshness_table(data, words)] if data.tables else []),
    ]
    kicker = words("web.latest_session", date=data.latest_session)
    return context.page("today", words("web.today"), panels, kicker=kicker)


def _attention(context: RequestContext, data: Freshness, decided: Day | None) -> Iterator[Widget]:
    """Yields what needs the user: missing or stale data, an old pick, and decisions that wait."""
    desk = context.desk
    words = context.words
    if not data.tables:
        yield Notice(words("web.no_data"))
    if stale := [_table_name(table.table, words) for table in data.tables if table.stale]:
        yield Notice(words("web.stale", tables=", ".join(stale)))
    if decided and decided.date < data.latest_session:
        yield Notice(words("web.old_pick", date=decided.date, latest=data.latest_session))
    counts = {
        "account": sum(order.state == "proposed" for order in list_orders(desk, ALL)),
        "prescriptions": sum(item.state == "PROPOSED" for item in all_prescriptions(desk)),
    }
    waiting = [Link(words(f"web.waiting_{page}", count=count), page) for page, count in counts.items() if count]
    if waiting:
        yield Links(waiting)


def _holdings(context: RequestContext) -> Iterator[Widget]:
    """Yields the real accounts' alerts, and their holdings in the few columns that fit a phone."""
    words = context.words
    statement = whole_statement(context.desk)
    yield from statement_notices(statement, words)
    if not statement.holdings:
        yield Paragraph(words("web.no_holdings"))
        return
    table = holdings_table(statement.holdings, words)
    columns = [table.headers.index(words(f"account.column_{name}")) for name in AT_A_GLANCE]
    headers = [table.headers[index] for index in columns]
    rows = [[row[index] for index in columns] for row in table.rows]
    yield Table(headers, rows, range(1, len(columns)))


def _brief(day: Day, context: RequestContext) -> list[Widget]:
    """Returns the opening of the day's latest brief, and links to its others."""
    links = day_links(replace(day, discovery=None, plan=None), context.words)
    return [*preview(list(day.briefs.values())[-1], context), Links(links)]


def _table_name(table: str, words: Words) -> str:
    return words.text(f"web.table_{table}") or words.word(table)


def _freshness_table(data: Freshness, words: Words) -> Table:
    states = {True: words("web.is_stale"), False: words("web.is_fresh"), None: ""}
    rows = [
        (
            _table_name(table.table, words),
            str(table.last),
            str(table.sessions_behind),
            states[table.stale],
        )
        for table in data.tables
        if table.last
    ]
    return Table([words(key) for key in ("column.kind", "web.newest", "web.behind", "column.status")], rows, (2,))


PAGES = [today_page]
