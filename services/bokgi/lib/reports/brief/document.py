"""A brief as a document, to be read on a phone. The terminal shows the short part, and the files all of it."""

from collections.abc import Iterator

from msgspec.structs import asdict

from bokgi.domain.calendar import SEOUL
from bokgi.lib.reports.account.holdings import holdings_table, unchecked_filings_note
from bokgi.lib.reports.brief.blocks import (
    calendar_blocks,
    describe_premise,
    fork_cards,
    material_blocks,
    section,
    sector_blocks,
    signal_card,
    us_market_blocks,
    us_summary_lines,
)
from bokgi.lib.reports.brief.close import close_sections, close_summary
from bokgi.lib.reports.brief.intraday import intraday_sections, intraday_summary
from bokgi.lib.reports.brief.opening import fact_lines, money_summary, own_lines, own_news_lines
from bokgi.lib.reports.cycle_blocks import agent_remarks, bullets, footer, notices, view_of
from bokgi.lib.reports.render.document import Block, Document, Paragraph, Section
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.facts import StockFlow
from bokgi_contracts.brief.results import Brief, FocusView, GlobalView, Premise

# The agents whose answers an edition lays out itself, as the morning's also does for the viewpoints.
PLACED_AGENTS = (
    "global_observer",
    "sector_observer",
    "material_observer",
    "premise_writer",
    "synthesizer",
    "linker",
    "narrator",
    "ranker",
)


def brief_report(brief: Brief, words: Words) -> Document:
    record = words("brief.replayed" if brief.replayed else "brief.live")
    sections = [Section("", list(notices(brief, words)))]
    if brief.status == "WRITTEN":
        summary, body = EDITIONS[brief.edition]
        title = words(f"brief.{brief.edition}", date=brief.date, summary=", ".join(summary(brief, words)))
        own, *others = body(brief, words)
        sections = [own, *sections, *others, *_unplaced_sections(brief, words)]
    else:
        record = words(f"brief.{brief.status}")
        title = words("brief.failed", date=brief.date, edition=brief.edition)
    kicker = words("brief.kicker", edition=brief.edition, time=f"{brief.as_of.astimezone(SEOUL):%H:%M}", record=record)
    banner = words.demo_banner(brief.demo)
    return Document(
        words.language, kicker, title, [item for item in sections if item.blocks], banner, footer(brief, words)
    )


def _unplaced_sections(brief: Brief, words: Words) -> Iterator[Section]:
    """Yields a section for each agent that no edition lays out, so that a new agent needs no layout to be seen."""
    for name, view in brief.agents.items():
        if name not in PLACED_AGENTS and not isinstance(view, FocusView):
            yield Section(words(f"term.{name}"), bullets(agent_remarks(brief, name, words)))


def _evening_summary(brief: Brief, words: Words) -> Iterator[str]:
    yield from money_summary(brief, words)
    mood = view_of(brief, "global_observer", GlobalView).mood
    yield words("brief.no_night") if mood == "UNKNOWN" else words("brief.mood", mood=mood)


def _evening_sections(brief: Brief, words: Words) -> Iterator[Section]:
    yield section("own", bullets([*own_lines(brief, words), *own_news_lines(brief, words)]), words)
    yield section("market", bullets([*fact_lines(brief, words), *us_summary_lines(brief, words)]), words)
    yield section("calendar", calendar_blocks(brief.calendar, words), words)
    premises = [
        f"{describe_premise(item, words)}. {words.phrase(item.basis)} "
        + words(f"premise.{item.lens}_refuted", level=item.refuted_at)
        for item in brief.premises
    ]
    written = [
        *bullets(agent_remarks(brief, "premise_writer", words)),
        *(bullets(premises) or [Paragraph(words("brief.no_premises"))]),
    ]
    yield section("premises", written, words, in_terminal=False)
    yield section("sectors", sector_blocks(brief, words), words, in_terminal=False)
    yield section("macro", us_market_blocks(brief, words), words, in_terminal=False)
    materials = [*material_blocks(brief, words), Paragraph(words("brief.filings_tomorrow"))]
    yield section("materials", materials, words, in_terminal=False)


def _morning_summary(brief: Brief, words: Words) -> Iterator[str]:
    yield from money_summary(brief, words)
    mood = view_of(brief, "global_observer", GlobalView).mood
    if not brief.us_sessions:
        yield words("brief.us_closed")
    else:
        yield words("brief.no_night") if mood == "UNKNOWN" else words("brief.night", mood=mood)
    yield words("brief.signal_count", count=len(brief.signals)) if brief.signals else words("brief.withdrawn")


def _morning_sections(brief: Brief, words: Words) -> Iterator[Section]:
    own = bullets([*own_lines(brief, words), *own_news_lines(brief, words)])
    yield section("own", own or [Paragraph(words("brief.no_holdings"))], words)
    yield section("market", bullets([*fact_lines(brief, words), *us_summary_lines(brief, words)]), words)
    cards = [signal_card(brief, signal, words) for signal in brief.signals]
    closing = Paragraph(words("brief.signals_note" if cards else "brief.no_signals"))
    yield section("signals", [*map(Paragraph, agent_remarks(brief, "synthesizer", words)), *cards, closing], words)
    yield section("calendar", calendar_blocks(brief.calendar, words), words)
    details: dict[str, list[Block]] = {
        "holdings": _holding_blocks(brief, words),
        "overnight": [*us_market_blocks(brief, words), *bullets(agent_remarks(brief, "sector_observer", words))],
        "checked_premises": bullets([_checked_premise_line(item, words) for item in brief.premises]),
        "forks": list(fork_cards(brief, words)),
        "viewpoints": bullets(list(_stance_lines(brief, words))),
        "stocks": _stock_blocks(brief, words),
        "materials": list(material_blocks(brief, words)),
    }
    yield from (section(key, blocks, words, in_terminal=False) for key, blocks in details.items())


def _holding_blocks(brief: Brief, words: Words) -> list[Block]:
    if not brief.holdings:
        return []
    return [holdings_table(brief.holdings, words), *unchecked_filings_note(brief.holdings, words)]


def _checked_premise_line(premise: Premise, words: Words) -> str:
    return words(
        "premise.unchecked" if premise.actual is None else f"premise.{premise.lens}_checked",
        claim=describe_premise(premise, words),
        status=premise.status,
        actual=premise.actual,
        level=premise.refuted_at,
    )


def _stock_blocks(brief: Brief, words: Words) -> list[Block]:
    """Returns the stocks that the linker named, if any theme is called up."""
    if not any(signal.kind == "theme" and signal.direction == "UP" for signal in brief.signals):
        return []
    stocks = bullets([_stock_line(stock, words) for stock in brief.stocks]) or [Paragraph(words("brief.no_stocks"))]
    return [*map(Paragraph, agent_remarks(brief, "linker", words)), *stocks]


def _stance_lines(brief: Brief, words: Words) -> Iterator[str]:
    """Yields what each added viewpoint said of a call as it stood before any prescription shaped it."""
    for call in (call for call in brief.other_calls if call.role == "unshaped"):
        for name, view in brief.agents.items():
            for stance in view.stances if isinstance(view, FocusView) else ():
                if stance.lead == call.id:
                    yield words(
                        "brief.stance", focus=words(f"focus.{name}"), target=call.target, says=words.phrase(stance.says)
                    )


def _stock_line(stock: StockFlow, words: Words) -> str:
    """Returns a stock in a signal's theme, with its big buyers and whether discovery has it too."""
    parts = [words("brief.stock", **asdict(stock))]
    if stock.big_buyers_krw is not None:
        parts.append(words("brief.big_buyers", amount=stock.big_buyers_krw))
    if stock.in_discovery:
        parts.append(words("brief.in_discovery"))
    return " ".join(parts)


# For each edition, what yields the parts of its title, and what yields its sections, the user's stocks first.
EDITIONS = {
    "evening": (_evening_summary, _evening_sections),
    "morning": (_morning_summary, _morning_sections),
    "intraday": (intraday_summary, intraday_sections),
    "close": (close_summary, close_sections),
}
