"""The parts that the editions of a brief have in common."""

from collections.abc import Iterable, Iterator, Sequence

from bokgi.lib.market.materials import title_with_company
from bokgi.lib.reports.cycle_blocks import agent_remarks, bullets, figures_table, view_of
from bokgi.lib.reports.render.document import Block, Card, Paragraph, Section
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.facts import CalendarEvent, Direction, Lead, Material
from bokgi_contracts.brief.results import Brief, MaterialView, Premise, SectorView, Signal

GAUGES_SHOWN = ("SPY", "SMH", "EWY", "VIX", "TLT", "USO")
SECTORS_A_SIDE = 3
LIGHT_SHOWN = 3


def section(key: str, blocks: Iterable[Block], words: Words, *, in_terminal: bool = True) -> Section:
    """Returns a section whose title has this key under `brief.` in the catalogue."""
    return Section(words(f"brief.{key}"), list(blocks), in_terminal)


def us_summary_lines(brief: Brief, words: Words) -> Iterator[str]:
    """Yields the US market in a few lines: its mood, and the sectors that stood out on each side."""
    yield from agent_remarks(brief, "global_observer", words)[:1]
    view = view_of(brief, "sector_observer", SectorView)
    is_week = brief.edition == "evening"
    excess = {sector.symbol: sector.excess_5d if is_week else sector.excess for sector in brief.sectors}
    for side, symbols in (("strong", view.into), ("weak", view.out_of)):
        if symbols:
            ranked = sorted(symbols, key=lambda symbol: -abs(excess[symbol] or 0))
            moves = ", ".join(words("brief.sector_move", sector=symbol, excess=excess[symbol]) for symbol in ranked)
            yield words(f"brief.{side}_sectors", span="five_sessions" if is_week else "overnight", moves=moves)


def us_market_blocks(brief: Brief, words: Words) -> Iterator[Block]:
    """Yields the detail of the US market: the gauges read in pairs and one by one, the ten-year yield and the won."""
    yield from bullets(agent_remarks(brief, "global_observer", words)[1:])
    rows = [
        (
            words.format_field(gauge.symbol, "term") + (f" {gauge.level:.1f}" if gauge.level else ""),
            *(words.format_field(change, "+.1%") for change in (gauge.change, gauge.change_5d, gauge.change_20d)),
        )
        for gauge in brief.gauges
        if gauge.symbol in GAUGES_SHOWN
    ]
    yield from figures_table(
        ("subject", "last" if brief.edition == "evening" else "night", "week", "month"), rows, words
    )
    rates = brief.rates
    series = {
        "yield": (rates.us_10y, rates.week_before_10y, rates.us_10y_date),
        "won": (rates.usd_krw, rates.week_before_usd_krw, rates.usd_krw_date),
    }
    lines = [
        words(f"brief.{key}_alone" if before is None else f"brief.{key}", level=level, before=before, date=date)
        for key, (level, before, date) in series.items()
        if date
    ]
    if lines:
        yield Paragraph(" ".join(lines))


def sector_blocks(brief: Brief, words: Words) -> Iterator[Block]:
    """Yields the month's strongest and weakest US sectors, with the put/call ratios."""
    if not brief.sectors:
        return
    yield from bullets(agent_remarks(brief, "sector_observer", words))
    month = sorted(
        (sector for sector in brief.sectors if sector.excess_20d is not None),
        key=lambda sector: -(sector.excess_20d or 0),
    )
    rows = [
        (
            words.format_field(item.symbol, "term"),
            *(words.format_field(move, "points") for move in (item.excess, item.excess_5d, item.excess_20d)),
        )
        for item in dict.fromkeys((*month[:SECTORS_A_SIDE], *month[-SECTORS_A_SIDE:]))
    ]
    yield from figures_table(("subject", "last", "week", "month"), rows, words)
    options = words("brief.no_options")
    ratios = [f"{mood.symbol} {mood.put_call_volume:.2f}" for mood in brief.options if mood.put_call_volume is not None]
    if ratios:
        options = words("brief.options", date=min(mood.date for mood in brief.options), ratios=", ".join(ratios))
    yield Paragraph(f"{words('brief.sectors_note', date=brief.us_sessions[-1])} {options}")


def material_blocks(brief: Brief, words: Words) -> Iterator[Block]:
    """Yields the news that the observer kept, and how much it dropped. If the rules kept none, the first few show."""
    view = view_of(brief, "material_observer", MaterialView)
    offered = {material.id: material for material in brief.materials}
    yield from map(Paragraph, agent_remarks(brief, "material_observer", words))
    yield from bullets([_material_line(brief, offered[item.id], item.direction, words) for item in view.kept])
    if offered and not view.kept and view.judged_by == "rules":
        yield Paragraph(words("brief.none_kept"))
        yield from bullets(
            [_material_line(brief, item, item.direction, words) for item in brief.materials[:LIGHT_SHOWN]]
        )
    if offered or brief.unlinked_headlines:
        yield Paragraph(
            words("brief.dropped", dropped=len(offered) - len(view.kept), unlinked=brief.unlinked_headlines)
        )


def _material_line(brief: Brief, material: Material, way: Direction | None, words: Words) -> str:
    """Returns a material with its kind and its direction. Only one that can move a theme has its path to themes."""
    direction = {"UP": "positive", "DOWN": "negative", None: "unclear"}[way]
    event = ", ".join(words.format_field(name, "term") for name in (material.event, direction) if name != "other")
    parts = [words("brief.material", title=title_with_company(material), date=f"{material.date:%m-%d}", event=event)]
    if material.moves_theme:
        parts.append(f"{theme_path(material, words)}.")
    return " ".join([*parts, *_heat_lines(brief, material, words)])


def _heat_lines(brief: Brief, material: Material, words: Words) -> list[str]:
    """Returns the warning that a material's company is overheated, or nothing."""
    heat = brief.overheated.get(material.code or "")
    return [f"{material.company} {words.phrase(heat)}"] if heat else []


def theme_path(material: Material, words: Words) -> str:
    """Returns the themes that a material bears on, in the order in which it reaches them."""
    steps = (words(f"brief.path_{step.path}", theme=step.theme) for step in material.themes)
    return " → ".join(steps) or words("brief.no_path")


def calendar_blocks(events: Sequence[CalendarEvent], words: Words) -> list[Block]:
    return bullets([event_line(event, words) for event in events])


def event_line(event: CalendarEvent, words: Words) -> str:
    """Returns an event's date and title, with the theme that it should move and which way."""
    direction = words.format_field(event.direction, "term") if event.direction else None
    about = " ".join(filter(None, (event.theme, direction)))
    return f"{event.date}: {words.phrase(event.title)}" + (f" ({about})" if about else "")


def describe_premise(premise: Premise, words: Words) -> str:
    """Returns what a premise claims, as a sentence."""
    return words(f"premise.{premise.lens}_{premise.direction}", subject=premise.subject)


def describe_call(lead: Lead, words: Words) -> str:
    """Returns the move that a signal predicts, as a sentence."""
    key = "brief.index_signal" if lead.kind == "index" else f"brief.theme_signal_{lead.direction}"
    return words(key, target=lead.target, direction=lead.direction, threshold=lead.threshold * 100)


def prescription_lines(signal: Signal, words: Words) -> list[str]:
    """Returns a line that names the prescriptions that shaped the signal, or none."""
    return [words("brief.shaped", ids=", ".join(signal.shaped_by))] if signal.shaped_by else []


def signal_card(brief: Brief, signal: Signal, words: Words) -> Card:
    """Returns a signal with its reason, and with what speaks against it."""
    lines = [words.phrase(signal.why)]
    for material in brief.materials:
        if material.id == signal.driver:
            lines += _heat_lines(brief, material, words)
    sides = (side for fork in brief.forks if fork.lead.id == signal.id for side in fork.viewpoints)
    lines += [
        words("brief.against", says=words.phrase(side.says)) for side in sides if side.direction != signal.direction
    ]
    badge = words("brief.confidence", confidence=signal.confidence)
    return Card(describe_call(signal, words), badge, "plain", [*lines, *prescription_lines(signal, words)])


def fork_cards(brief: Brief, words: Words) -> Iterator[Block]:
    """Yields a card for each call on which the viewpoints disagree, with what will decide it."""
    called = {signal.id: words.format_field(signal.direction, "term") for signal in brief.signals}
    for fork in brief.forks:
        sides = (
            words(
                "brief.side", focus=words(f"focus.{side.focus}"), direction=side.direction, says=words.phrase(side.says)
            )
            for side in fork.viewpoints
        )
        decider = words(f"brief.decider_{fork.lead.kind}", threshold=fork.lead.threshold, down=-fork.lead.threshold)
        badge = called.get(fork.lead.id) or words("brief.withdrawn")
        yield Card(
            words.format_field(fork.lead.target, "term"),
            badge,
            "caution",
            [words.phrase(fork.phenomenon), *sides, decider],
        )
