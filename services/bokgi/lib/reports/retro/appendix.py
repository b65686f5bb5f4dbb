"""The retrospective's appendix: sectors and themes, their causes, the diagnosis, tendencies and the records."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import asdict

from bokgi.domain.marking import sign
from bokgi.lib.reports.cycle_blocks import agent_remarks, bullets, view_of
from bokgi.lib.reports.render.document import Block, Card, Notice, Paragraph, Section, Tone
from bokgi.lib.reports.retro.charts import flow_chart, flow_reach, heat_map, subject_label
from bokgi.lib.reports.retro.lenses import lens_blocks
from bokgi.lib.reports.retro.prescriptions import CASES_SHOWN, prescription_card, untreated_defect_cards
from bokgi.lib.reports.retro.story import day_name, own_return
from bokgi.lib.text.words import Words
from bokgi_contracts.retro.results import (
    Arrival,
    BigMove,
    CauseStage,
    Claim,
    DiagnosisStage,
    Flow,
    FlowStage,
    LensStage,
    Retro,
)

TONES: dict[str | None, Tone] = {"ADEQUATE": "good", "WEAK": "caution", "FAILED": "bad"}
CASES_NAMED = 5


def appendix_sections(retro: Retro, words: Words) -> Iterator[Section]:
    """Yields the sections that the files have and the terminal leaves out."""
    parts = {
        "money": _strength_blocks(retro, words),
        "materials": _cause_blocks(retro, words),
        "diagnosis": _diagnosis_blocks(retro, words),
        "next": _tendency_blocks(retro, words),
        "prescriptions": _prescription_blocks(retro, words),
        "lenses": lens_blocks(retro.lenses, words),
        "days": _day_blocks(retro, words),
    }
    for key, blocks in parts.items():
        yield Section(words(f"week.{key}"), list(blocks), in_terminal=False)


def _strength_blocks(retro: Retro, words: Words) -> Iterator[Block]:
    """Yields what beat and what lagged its market: the remarks, a card for each claim, and the two charts."""
    lines = agent_remarks(retro, "flow_tracker", words)
    friday = [sector for sector in retro.friday_us_close or () if sector.excess is not None]
    if len(friday) > 1:
        best = friday[0]
        worst = friday[-1]
        lines.append(
            words(
                "money_flow.friday",
                best=best.symbol,
                best_excess=best.excess,
                worst=worst.symbol,
                worst_excess=worst.excess,
            )
        )
    elif not friday:
        lines.append(words("money_flow.no_friday"))
    yield Paragraph(words("money_flow.note"))
    yield from bullets(lines)
    flows = {flow.subject: flow for flow in retro.flows}
    claims = view_of(retro, "flow_tracker", FlowStage).claims
    yield from flow_chart([(flows[claim.subject], sign(claim.direction)) for claim in claims], words)
    yield from (_claim_card(claim, flows[claim.subject], retro, words) for claim in claims)
    yield from heat_map(retro, words)


def _claim_card(claim: Claim, flow: Flow, retro: Retro, words: Words) -> Card:
    """Returns a claim about a sector or a theme, with the figures that check it and the themes that went with it."""
    figures = {
        "own": own_return(flow, retro),
        f"week_{flow.market}": flow.excess,
        "before": flow.week_before,
        "month": flow.excess_20d,
        "trading": flow.money_ratio,
    }
    lines = [" ".join(words(f"money_flow.{key}", value=value) for key, value in figures.items() if value is not None)]
    if flow.spread:
        check = words(f"money_flow.members_{claim.direction}", **asdict(claim), median=flow.spread.median)
        if flow.without_leader is not None:
            led = flow.spread.best_return if claim.direction == "IN" else flow.spread.worst_return
            check += " " + words("money_flow.without", leader=claim.leader, led=led, rest=flow.without_leader)
        lines.append(check)
    else:
        lines.append(words("money_flow.no_members"))
    lines += (
        _arrival_line(arrival, sign(claim.direction), words) for arrival in flow.arrivals if arrival.excess is not None
    )
    badge = words("money_flow.badge", direction=claim.direction, check=words(f"money_flow.{claim.check}"))
    return Card(subject_label(flow, words), badge, "plain" if claim.check == "BROAD" else "caution", lines)


def _arrival_line(arrival: Arrival, way: int, words: Words) -> str:
    """Returns a sentence on how far one theme went with a US sector."""
    key, agreeing, members = flow_reach(arrival, way)
    return words(
        f"money_flow.{key}", **asdict(arrival), correlation=arrival.link.correlation, agreeing=agreeing, members=members
    )


def _cause_blocks(retro: Retro, words: Words) -> list[Block]:
    """Returns the cause found for each theme's move."""
    causes = [
        f"{cause.theme}: {words.phrase(cause.why)}" for cause in view_of(retro, "material_cause", CauseStage).causes
    ]
    return bullets([*causes, *agent_remarks(retro, "material_cause", words)]) or [Paragraph(words("cause.nothing"))]


def _diagnosis_blocks(retro: Retro, words: Words) -> Iterator[Block]:
    """Yields the grade on each axis, where an agent overstepped its role, and the big moves."""
    yield from map(Paragraph, agent_remarks(retro, "diagnoser", words))
    graded = [axis for axis in view_of(retro, "diagnoser", DiagnosisStage).axes if axis.grade]
    if not graded:
        yield Paragraph(words("axis.no_cases"))
    for axis in graded:
        # A case's id begins with its year, which is left out.
        named = "; ".join(case[5:] for case in axis.cases[:CASES_NAMED])
        more = len(axis.cases[CASES_NAMED:])
        lines = [words.phrase(axis.why)]
        if named:
            lines.append(words("axis.more_cases" if more else "axis.cases", cases=named, more=more))
        badge = words(f"axis.{axis.grade}")
        yield Card(words.format_field(axis.axis, "term"), badge, TONES[axis.grade], lines)
    yield from (Notice(words("axis.overstep", **asdict(item))) for item in retro.oversteps)
    if retro.moves:
        yield from _big_moves(retro, words)


def _big_moves(retro: Retro, words: Words) -> Iterator[Block]:
    """Yields the week's big moves by whether they could be known. Those with no cause on record share a line."""
    kinds = Counter(move.kind for move in retro.moves)
    called = sum(move.called for move in retro.moves if move.kind == "knowable")
    counts = {
        "knowable": kinds["knowable"],
        "new": kinds["new_during_day"],
        "market": kinds["market"],
        "blind": kinds["cannot_tell"],
    }
    yield Paragraph(words("moves.summary", total=len(retro.moves), called=called, **counts))
    unexplained = [move for move in retro.moves if move.kind == "cannot_tell" and not (move.material or move.called)]
    lines = [_move_line(move, words) for move in retro.moves if move not in unexplained]
    for key in dict.fromkeys(move.why.key for move in unexplained):
        alike = (
            f"{move.date:%m-%d} {move.theme} {words.format_field(move.excess, 'points')}"
            for move in unexplained
            if move.why.key == key
        )
        lines.append(words("moves.unexplained", why=words(key), moves="; ".join(alike)))
    yield from bullets(lines)
    if unexplained:
        yield Paragraph(words("moves.held", count=retro.materials_held))


def _move_line(move: BigMove, words: Words) -> str:
    """Returns a big move, its cause, and whether a brief called it or dropped it."""
    fate = ""
    if move.called:
        fate = words("moves.called")
    elif move.dropped_by:
        fate = words(f"moves.{move.dropped_by}")
    return words(
        "moves.line",
        date=f"{move.date:%m-%d}",
        theme=move.theme,
        excess=move.excess,
        why=words.reason(move.why),
        fate=fate,
    ).strip()


def _tendency_blocks(retro: Retro, words: Words) -> Iterator[Block]:
    """Yields the tendencies for next week, and how last week's turned out."""
    if not retro.finished:
        yield Paragraph(words("week.unfinished", date=retro.days[-1].date))
        return
    yield from map(Paragraph, agent_remarks(retro, "forward_lens", words))
    tendencies = view_of(retro, "forward_lens", LensStage).tendencies
    for item in tendencies:
        yield Card(
            subject_label(item, words),
            words("lens.badge", call=words(f"lens.{item.direction}")),
            "plain",
            [words.phrase(item.why), words("lens.levels", **asdict(item), against=words(f"lens.market_{item.market}"))],
        )
    yield Paragraph(words("lens.tendencies" if tendencies else "lens.none"))
    if retro.last_lens is None:
        yield Paragraph(words("lens.no_last"))
    elif outcomes := [item.outcome for item in retro.last_lens]:
        yield Paragraph(
            words(
                "lens.last",
                confirmed=outcomes.count("CONFIRMED"),
                refuted=outcomes.count("REFUTED"),
                total=len(outcomes),
            )
        )
        yield from bullets(
            [
                words(
                    "lens.unscored" if item.actual is None else "lens.scored",
                    market=words(f"lens.market_{item.market}"),
                    subject=subject_label(item, words),
                    call=words(f"lens.{item.direction}"),
                    outcome=item.outcome,
                    actual=item.actual,
                )
                for item in retro.last_lens
            ]
        )


def _prescription_blocks(retro: Retro, words: Words) -> list[Block]:
    """Returns the prescriptions, and the week's defects that got none."""
    cards = [
        prescription_card(item, words, cases=CASES_SHOWN if item.week == retro.monday else 0)
        for item in retro.prescriptions
    ]
    others = untreated_defect_cards(retro, words)
    dated = [Paragraph(words("prescription.as_of"))] if cards else []
    return [*cards, *others, *dated] or [Paragraph(words("prescription.none"))]


def _day_blocks(retro: Retro, words: Words) -> list[Block]:
    """Returns a line for each day: the facts that the agents had to cite, and the data that was missing."""
    lines = []
    for day in retro.days:
        cited = day.must_cite
        facts = {
            "us": cited.strongest_us_sector,
            "rate": cited.us_10y,
            "theme": cited.strongest_theme,
        }
        known = (words(f"week.day_{name}", **asdict(cited)) for name, value in facts.items() if value is not None)
        token = words("week.day_token", token=cited.token)
        lines.append(" ".join([f"{day_name(day.date, words)}:", *known, *map(words.reason, day.gaps.values()), token]))
    return bullets(lines)
