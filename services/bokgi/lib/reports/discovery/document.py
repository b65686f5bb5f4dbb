"""The daily report: the decision first, then everything that led to it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from bokgi.domain.formulas.fields import FIELDS
from bokgi.lib.market.completeness import list_first_few
from bokgi.lib.reports.account.holdings import format_shares, user_holdings_blocks
from bokgi.lib.reports.discovery.blocks import model_reasoning, position_blocks, verdict_card
from bokgi.lib.reports.discovery.charts import PickHistory, funnel_chart, pick_charts
from bokgi.lib.reports.discovery.records import record_blocks, record_notice
from bokgi.lib.reports.discovery.self_check import self_check_blocks
from bokgi.lib.reports.flags import flag_blocks, flag_lines, flagged_name
from bokgi.lib.reports.model_blocks import model_blocks, model_notices, run_spend_line
from bokgi.lib.reports.render.document import Block, Bullets, Document, Facts, Notice, Paragraph, Section, Table
from bokgi.lib.reports.render.tables import table_of
from bokgi.lib.text.words import Words
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import ANSWERS
from bokgi_contracts.discovery.agents.selection import Candidate, Plan
from bokgi_contracts.discovery.registry import DECIDING_AGENTS, STOCK_GATES
from bokgi_contracts.discovery.results import Result

CANDIDATES_SHOWN = 10
# Results from before candidates carried their terms were all scored on these.
ORIGINAL_TERMS = ("rs_vs_theme", "stock_rs", "accel_ratio", "ofm_cvd_z")


def daily_report(result: Result, words: Words, history: PickHistory | None = None) -> Document:
    """Returns a discovery's report. With the pick's history, it has charts too."""
    review = result.verdicts.D8
    holdings = review.holdings if review else ()
    sections = [
        Section("", list(_decision_blocks(result, words))),
        # Without holdings, the account's catalogue is not even parsed.
        Section(words("account.own") if holdings else "", user_holdings_blocks(holdings, words)),
        Section(words("report.chain"), _chain_blocks(result, words), in_terminal=result.stopped_at == "D1"),
        Section(words("report.charts"), pick_charts(history, words) if history else [], in_terminal=False),
        Section(words("report.candidates"), list(_candidate_blocks(result, words))),
        Section(words("model.title"), list(model_blocks(result, words))),
        Section(words("record.title"), record_blocks(result, words)),
        Section(words("watch.terms"), list(_plan_blocks(result, words)) if result.watch_only else []),
        Section(words("report.funnel"), list(_funnel_blocks(result, words))),
        Section(
            words("report.positions"),
            position_blocks(review, words) if review else [Paragraph(words("report.not_reviewed"))],
            in_terminal=review is not None,
        ),
        Section(words.word("D9"), list(self_check_blocks(result.verdicts.D9, words))),
        Section(words("report.data"), list(_data_blocks(result, words)), in_terminal=False),
    ]
    record = _record_label(result, words)
    return Document(
        language=words.language,
        banner=words.demo_banner(result.demo),
        kicker=words("report.kicker", status=result.status, strategy=result.strategy, record=record),
        title=_title(result, words),
        sections=[section for section in sections if section.blocks],
        footer=" ".join(
            filter(
                None, (words("report.footer", run_id=result.run_id, judge=result.judge), run_spend_line(result, words))
            )
        ),
    )


def _record_label(result: Result, words: Words) -> str:
    """Returns how the decision counts in the strategy's record: sealed, as a replay, or not at all."""
    if result.status not in ANSWERS or result.ignore_macro or _superseded_notes(result):
        return words("report.no_record")
    return words("report.sealed" if result.sealed else "report.replay")


def _superseded_notes(result: Result) -> list[Reason]:
    """Returns the notes that say that the day's sealed decision is another one."""
    return [note for note in result.notes if note.key.startswith("note.superseded")]


def _title(result: Result, words: Words) -> str:
    section = "watch" if result.watch_only and result.selected else "title"
    if len(result.picks) > 1:
        return words(f"{section}.several", date=result.date, names=", ".join(pick.name for pick in result.picks))
    stock = {"name": result.selected.name, "code": result.selected.code} if result.selected else {}
    return words(f"{section}.{result.status}", date=result.date, **stock)


def _decision_blocks(result: Result, words: Words) -> Iterator[Block]:
    """Yields the top of the report: its warnings, and the pick with its plan or why there is none."""
    choice = result.verdicts.D7
    if result.problem:
        yield Notice(words.reason(result.problem))
        return
    if result.stress:
        yield Notice(words.reason(result.stress))
    yield from map(Notice, flag_lines(result.picks, words))
    if result.status == "NEEDS_REVIEW":
        yield Notice(words("report.needs_review"))
    if result.ignore_macro:
        yield Notice(words("report.macro_ignored", verdict=result.macro.verdict))
    yield from (Notice(words.reason(note)) for note in _superseded_notes(result))
    picked = {pick.code for pick in result.picks}
    for held in result.verdicts.D8.holdings if result.verdicts.D8 else ():
        if held.code in picked:
            yield Notice(words("account.already_held", name=held.name, shares=format_shares(held.shares)))
    yield from model_notices(result, words)
    yield record_notice(result, words)
    if result.selected and result.watch_only:
        yield Paragraph(words("watch.why", strategy=result.strategy))
    elif result.selected:
        yield from _plan_blocks(result, words)
    elif choice and choice.opinion:
        yield Paragraph(f"{words('model.passed')} {model_reasoning(choice.opinion, words)}")
    elif choice:
        yield Paragraph(words.reason(choice.reasons[0]))
    if notes := [note for note in result.notes if note not in _superseded_notes(result)]:
        yield Bullets([words.reason(note) for note in notes])


def _plan_blocks(result: Result, words: Words) -> Iterator[Block]:
    """Yields the picks' dates and price levels, and the suggested exposure."""
    pick = result.selected
    choice = result.verdicts.D7
    if pick is None or choice is None:
        return
    if len(result.picks) > 1:
        yield _pick_table(result.picks, words)
        yield Paragraph(words("report.first_pick", name=pick.name))
    facts = _plan_facts(pick, words)
    # A score only compares candidates, so a lone one has none to speak of.
    if choice.n_passed > 1:
        facts.insert(0, (words("report.score"), f"{pick.final_score:.2f}"))
    if "D4" in result.gates and pick.primary_theme:
        facts.insert(0, (words("report.theme"), pick.primary_theme))
    if "D1" in result.gates:
        key = "report.exposure_in_stress" if result.stress else "report.exposure_value"
        facts.append((words("report.exposure"), words(key, share=choice.suggested_exposure)))
    yield Facts(facts)
    yield Paragraph(_plan_note(pick.plan, words))


def _pick_table(picks: Sequence[Candidate], words: Words) -> Table:
    """Returns each pick's close, stop and target, for a strategy that takes several."""
    levels = {
        name: [getattr(pick.plan, name) for pick in picks] for name in ("close", "stop", "target", "reward_to_risk")
    }
    columns = {"rank": "", "stock": "", "close": ",.0f", "stop": ",.0f", "target": ",.0f", "reward_to_risk": ".2f"}
    return table_of(picks, columns, words, stock=[flagged_name(pick, words) for pick in picks], **levels)


def _plan_note(plan: Plan, words: Words) -> str:
    """Returns the sentences that say whether the stop and target are the strategy's rules or only advice."""
    rules = [("stop_rule", plan.stop_loss), ("target_rule", plan.target_gain)]
    stated = [words(f"report.{name}", distance=distance) for name, distance in rules if distance]
    return " ".join([*stated, words("report.levels_note")]) if stated else words("report.plan_note")


def _plan_facts(pick: Candidate, words: Words) -> list[tuple[str, str]]:
    """Returns the label and text of the pick's dates and price levels."""
    plan = pick.plan
    missing = words("unit.missing")

    def level(price: float | None, otherwise: str) -> str:
        return words("report.level", price=price, change=price / plan.close - 1) if price else otherwise

    facts = {
        "close": words.format_field(plan.close, "won"),
        "entry": words("report.at_open", date=plan.entry_date),
        "exit": words("report.at_open", date=plan.exit_date),
        "own_stop" if plan.stop_loss else "stop": level(plan.stop, missing),
        "own_target" if plan.target_gain else "target": level(
            plan.target, words("report.at_high" if plan.high_52w else "report.short_year")
        ),
        "reward_to_risk": missing if plan.reward_to_risk is None else words("report.ratio", ratio=plan.reward_to_risk),
    }
    return [(words(f"report.{name}"), value) for name, value in facts.items()]


def _chain_blocks(result: Result, words: Words) -> Sequence[Block]:
    """Returns a card for each verdict that led to the decision, in the agents' order."""
    verdicts = asdict(result.verdicts)
    cards = [verdict_card(agent, verdicts[agent], words) for agent in DECIDING_AGENTS if verdicts[agent]]
    return [Paragraph(words("report.confidence_note")), *cards] if cards else []


def _candidate_blocks(result: Result, words: Words) -> Iterator[Block]:
    """Yields the table of the best candidates with their score terms, and who came close."""
    shown = result.candidates[:CANDIDATES_SHOWN]
    if not shown or not result.verdicts.D7:
        return
    names = [flagged_name(candidate, words) for candidate in shown]
    terms = {term: [item.terms[term] for item in shown] for term in shown[0].terms}
    figures = list(terms or ORIGINAL_TERMS)
    # Beside the score's own terms, the figure behind D6's weight.
    if "D6" in result.gates:
        figures.append("ea_z")
    # A score's one formula is the score itself, and needs no column of its own.
    formats = {name: FIELDS[name].format for name in figures if name in FIELDS}
    columns = {"rank": "", "stock": "", "final_score": ".2f", **formats}
    if "D4" in result.gates:
        columns["theme"] = ""
    yield table_of(shown, columns, words, stock=names, theme=[item.primary_theme for item in shown], **terms)
    yield from flag_blocks([item for item in shown if item not in result.picks], words)
    close = result.verdicts.D7.runners_up
    if close and result.picks[:1] == shown[:1]:
        yield Paragraph(words("report.runners_up", names=list_first_few([rival.name for rival in close])))
    if hidden := len(result.candidates) - len(shown):
        yield Paragraph(words("report.more", count=hidden))


def _funnel_blocks(result: Result, words: Words) -> Iterator[Block]:
    """Yields how many stocks passed each gate that applies, and which were left out as suspect."""
    counts = asdict(result.funnel)
    gates = [gate for gate in STOCK_GATES if gate in result.gates]
    steps = [(words.word(step), counts[step]) for step in ("universe", *gates) if counts[step] is not None]
    if not steps:
        return
    yield Paragraph(" → ".join(f"{step}: {count}" for step, count in steps))
    if unchecked := sum(item.verdict_chain.get("D5") == "UNAVAILABLE" for item in result.candidates):
        yield Paragraph(words("report.unchecked_flow", count=unchecked, total=len(result.candidates)))
    if liquid := [suspect for suspect in result.suspects if suspect.liquid_enough]:
        yield Bullets([words("report.suspect", **asdict(suspect)) for suspect in liquid])
    if thin := [f"{suspect.name} ({suspect.code})" for suspect in result.suspects if not suspect.liquid_enough]:
        yield Paragraph(words("report.other_suspects", count=len(thin), names=list_first_few(thin)))
    yield funnel_chart(steps, words)


def _data_blocks(result: Result, words: Words) -> Iterator[Block]:
    """Yields the date of each kind of data, and of each macro series, that the run read."""
    if not result.data_dates:
        return
    yield Paragraph(words("report.data_dates", time=f"{result.as_of:%Y-%m-%d %H:%M}"))
    rows = [(words.word(table), str(day or words("report.no_data"))) for table, day in result.data_dates.items()]
    yield Table([words("column.kind"), words("column.date")], rows)
    if any(pick.designations is None for pick in result.picks):
        yield Paragraph(words("flag.designations_unknown"))
    if result.series_dates:
        days = sorted(set(result.series_dates.values()), reverse=True)
        groups = (f"{day} ({', '.join(name for name, on in result.series_dates.items() if on == day)})" for day in days)
        yield Paragraph(words("report.series_dates", series="; ".join(groups)))
