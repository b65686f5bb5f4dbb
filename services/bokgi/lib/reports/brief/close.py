"""The closing brief's sections."""

from collections.abc import Iterator

from bokgi.domain.marking import move_from_open, right_from_open
from bokgi.lib.market.materials import title_with_company
from bokgi.lib.reports.brief.blocks import describe_call, prescription_lines, section
from bokgi.lib.reports.brief.opening import fact_lines, money_summary, own_lines
from bokgi.lib.reports.cycle_blocks import agent_remarks, bullets, figures_table
from bokgi.lib.reports.render.document import Block, Card, Paragraph, Section, Tone
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.facts import SessionFacts, ThemeDay
from bokgi_contracts.brief.results import Brief, Fork, Marked

THEMES_SUMMED_UP = 3
TONES: dict[str, Tone] = {"HIT": "good", "MISS": "caution", "REVERSE": "bad"}
BEHIND_FOR_A_MONTH = ("fading", "lagging", "extinction")


def close_summary(brief: Brief, words: Words) -> Iterator[str]:
    """Yields the parts of the closing brief's title: the account's day, and each index's move."""
    yield from money_summary(brief, words)
    moved = [day for day in (brief.session.indices if brief.session else ()) if day.change is not None]
    yield from (words("brief.index_move", index=day.index, change=day.change) for day in moved)
    if not moved:
        yield words("brief.no_index")


def close_sections(brief: Brief, words: Words) -> Iterator[Section]:
    session = brief.session
    assert session, "a closing brief has one"
    yield section("own", bullets(own_lines(brief, words)), words)
    told, outlook = _story_and_outlook(brief, words)
    story = [*fact_lines(brief, words), *told, *_theme_summary(session, words)]
    yield section("story", bullets([*story, *_record_lines(brief, words)]), words)
    yield section("flows", _flow_blocks(session, words), words, in_terminal=False)
    yield section("themes", _theme_blocks(brief, session, words), words, in_terminal=False)
    cards = [_outcome_card(marked, words) for marked in brief.scorecard]
    forks = bullets([_fork_line(fork, words) for fork in brief.forks])
    yield section("scorecard", [*_hit_count(brief, words), *cards, *forks], words, in_terminal=False)
    yield section("outlook", bullets([*outlook, *agent_remarks(brief, "ranker", words)]), words, in_terminal=False)


def _story_and_outlook(brief: Brief, words: Words) -> tuple[list[str], list[str]]:
    """Returns the narrator's remarks on the day, and apart from them the rules' call, which is their last remark."""
    remarks = agent_remarks(brief, "narrator", words)
    if any(call.source == "narrator" and call.judged_by == "rules" for call in brief.other_calls):
        return remarks[:-1], remarks[-1:]
    return remarks, []


def _theme_summary(session: SessionFacts, words: Words) -> Iterator[str]:
    """Yields the few strongest and weakest themes, each with its own return."""
    for side, days in (("best", session.strongest), ("worst", session.weakest)):
        if days:
            moves = (words("opening.move", name=day.theme, change=day.change) for day in days[:THEMES_SUMMED_UP])
            yield words(f"brief.{side}_themes", moves=", ".join(moves))


def _record_lines(brief: Brief, words: Words) -> list[str]:
    """Returns a line on how the morning's signals did from the open, or none if that is not known of any."""
    right = right_from_open(brief.scorecard)
    key = "brief.record" if any(right) else "brief.record_none"
    return [words(key, right=sum(right), count=len(right))] if right else []


def _hit_count(brief: Brief, words: Words) -> list[Block]:
    """Returns how many of the scored signals hit from the previous close, or nothing if none was scored."""
    scored = [marked.verdict for marked in brief.scorecard if marked.verdict != "UNSCORED"]
    return [Paragraph(words("brief.hits", hits=scored.count("HIT"), count=len(scored)))] if scored else []


def _flow_blocks(session: SessionFacts, words: Words) -> list[Block]:
    """Returns a table of each kind of investor's net buying."""
    rows = [
        (
            f"{words.format_field(flow.market, 'term')} {words.format_field(flow.investor, 'term')}",
            *(words("brief.net_buying", won=net) for net in (flow.net_buy_krw, flow.net_buy_5d_krw)),
        )
        for flow in session.flows
    ]
    return figures_table(("investor", "day", "week"), rows, words)


def _theme_blocks(brief: Brief, session: SessionFacts, words: Words) -> Iterator[Block]:
    """Yields the strongest and weakest themes, as lines: a table would hide the stage beyond a phone's edge."""
    titles = {material.id: title_with_company(material) for material in brief.materials}

    def line(day: ThemeDay) -> str:
        parts = [words("brief.theme_day", theme=day.theme, change=day.change, day=day.excess)]
        if day.spread:
            parts.append(words("brief.rising", rising=day.spread.rising, members=day.spread.members))
        if day.excess_5d is not None:
            parts.append(words("brief.theme_week", week=day.excess_5d))
        if day.money_ratio is not None:
            parts.append(words("brief.money", times=day.money_ratio))
        if day.stage:
            month = "behind" if day.stage in BEHIND_FOR_A_MONTH else "ahead"
            parts.append(words(f"brief.month_{month}", stage=day.stage, days=day.days_in_stage))
        if day.material:
            parts.append(f"“{titles[day.material]}”")
        return " · ".join(parts)

    for side, days in (("strongest", session.strongest), ("weakest", session.weakest)):
        if days:
            yield from (Paragraph(words(f"brief.{side}")), *bullets(list(map(line, days))))
    if session.strongest:
        yield Paragraph(words("brief.themes_note"))


def _outcome_card(marked: Marked, words: Words) -> Card:
    """Returns a morning signal with its outcome, and its cause if it missed."""
    lines = [words("brief.no_result")]
    if marked.actual is not None:
        lines = [words(f"brief.result_{marked.kind}", actual=marked.actual, source=words(f"source.{marked.source}"))]
    if (move := move_from_open(marked)) is not None:
        lines.append(words(f"brief.from_open_{marked.kind}", at_open=marked.at_open, move=move))
    if cause := marked.root_cause:
        lines.append(words("brief.cause", name=words(f"cause_name.{cause}"), meaning=words(f"root_cause.{cause}")))
    badge = words.format_field(marked.verdict, "term")
    return Card(
        describe_call(marked, words),
        badge,
        TONES.get(marked.verdict, "plain"),
        [*lines, *prescription_lines(marked, words)],
    )


def _fork_line(fork: Fork, words: Words) -> str:
    """Returns how a call on which the viewpoints disagreed turned out, and who was right."""
    focus = words(f"focus.{fork.winner}") if fork.winner else None
    if fork.actual is None:
        return words("brief.fork_unscored", target=fork.lead.target)
    ended = words(f"brief.fork_{fork.lead.kind}", target=fork.lead.target, actual=fork.actual)
    return f"{ended} {words('brief.fork_won', focus=focus) if focus else words('brief.fork_open')}"
