"""The daily report: the decision first, then everything that led to it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from bokgi.gateway.blocks import position_blocks, table_of, verdict_card
from bokgi.gateway.charts import PickHistory, funnel_chart, pick_charts
from bokgi.runtime.render.document import Block, Bullets, Document, Facts, Notice, Paragraph, Section, Table
from bokgi.runtime.wording import Words
from bokgi_contracts.agents.selection import Candidate
from bokgi_contracts.runs import ANSWERS, Result

CANDIDATES_SHOWN = 10
SUSPECTS_NAMED = 5
CANDIDATE_COLUMNS = {
    "rank": "",
    "stock": "",
    "final_score": ".2f",
    "stock_rs": "points",
    "rs_vs_theme": "points",
    "accel_ratio": ".2f",
    "ofm_cvd_z": "+.2f",
    "ea_z": "+.2f",
    "theme": "",
}


def daily_report(result: Result, words: Words, history: PickHistory | None = None) -> Document:
    pick, review = result.selected, result.verdicts.D8
    sections = [
        Section("", list(_decision(result, words))),
        Section(words("report.chain"), _chain(result, words), in_terminal=result.stopped_at == "D1"),
        Section(words("report.charts"), pick_charts(history, words) if history else [], in_terminal=False),
        Section(words("report.candidates"), list(_candidates(result, words))),
        Section(words("report.funnel"), list(_funnel(result, words))),
        Section(
            words("report.positions"),
            position_blocks(review, words) if review else [Paragraph(words("report.not_reviewed"))],
            in_terminal=review is not None,
        ),
        Section(words("report.data"), list(_data(result, words)), in_terminal=False),
    ]
    recorded = result.status in ANSWERS and not result.ignore_macro
    record = words("report.sealed" if result.sealed else "report.replay" if recorded else "report.no_record")
    return Document(
        language=words.language,
        banner=words("report.demo") if result.demo else "",
        kicker=words("report.kicker", status=result.status, strategy=result.strategy, record=record),
        title=words(f"title.{result.status}", date=result.date, name=pick and pick.name, code=pick and pick.code),
        sections=[section for section in sections if section.blocks],
        footer=words("report.footer", run_id=result.run_id, judge=result.judge),
    )


def _decision(result: Result, words: Words) -> Iterator[Block]:
    choice = result.verdicts.D7
    if result.problem:
        yield Notice(words.reason(result.problem))
        return
    if result.status == "NEEDS_REVIEW":
        yield Notice(words("report.needs_review"))
    if result.ignore_macro:
        yield Notice(words("report.macro_ignored", verdict=result.macro.verdict))
    yield Notice(words("report.unproven", strategy=result.strategy))
    if choice and result.selected:
        exposure = words("report.exposure_value", share=choice.suggested_exposure)
        yield Facts([*_plan(result.selected, words), (words("report.exposure"), exposure)])
        yield Paragraph(words("report.plan_note"))
    elif choice:
        yield Paragraph(words.reason(choice.reasons[0]))
    if result.notes:
        yield Bullets([words.reason(note) for note in result.notes])


def _plan(pick: Candidate, words: Words) -> list[tuple[str, str]]:
    plan, missing = pick.plan, words("unit.missing")

    def level(price: float | None, otherwise: str) -> str:
        return words("report.level", price=price, change=price / plan.close - 1) if price else otherwise

    facts = {
        "theme": pick.primary_theme or missing,
        "score": f"{pick.final_score:.2f}",
        "close": words.format_field(plan.close, "won"),
        "entry": words("report.at_open", date=plan.entry_date),
        "exit": words("report.at_open", date=plan.exit_date),
        "stop": level(plan.stop, missing),
        "target": level(plan.target, words("report.at_high" if plan.high_52w else "report.short_year")),
        "reward_to_risk": missing if plan.reward_to_risk is None else words("report.ratio", ratio=plan.reward_to_risk),
    }
    return [(words(f"report.{name}"), value) for name, value in facts.items()]


def _chain(result: Result, words: Words) -> Sequence[Block]:
    verdicts = asdict(result.verdicts).items()
    return [verdict_card(agent, verdict, words) for agent, verdict in verdicts if verdict and agent != "D8"]


def _candidates(result: Result, words: Words) -> Iterator[Block]:
    shown = result.candidates[:CANDIDATES_SHOWN]
    if not shown or not result.verdicts.D7:
        return
    names = [f"{candidate.name} ({candidate.code})" for candidate in shown]
    yield table_of(shown, CANDIDATE_COLUMNS, words, stock=names, theme=[item.primary_theme for item in shown])
    if close := result.verdicts.D7.runners_up:
        yield Paragraph(words("report.runners_up", names=", ".join(rival.name for rival in close)))
    if hidden := len(result.candidates) - len(shown):
        yield Paragraph(words("report.more", count=hidden))


def _funnel(result: Result, words: Words) -> Iterator[Block]:
    steps = [(words.word(step), count) for step, count in asdict(result.funnel).items() if count is not None]
    if not steps:
        return
    yield Paragraph(" → ".join(f"{step}: {count}" for step, count in steps))
    if unchecked := sum(item.verdict_chain.get("D5") == "UNAVAILABLE" for item in result.candidates):
        yield Paragraph(words("report.unchecked_flow", count=unchecked, total=len(result.candidates)))
    if liquid := [suspect for suspect in result.suspects if suspect.liquid_enough]:
        yield Bullets([words("report.suspect", **asdict(suspect)) for suspect in liquid])
    if thin := [f"{suspect.name} ({suspect.code})" for suspect in result.suspects if not suspect.liquid_enough]:
        names = ", ".join(thin[:SUSPECTS_NAMED]) + (", …" if len(thin) > SUSPECTS_NAMED else "")
        yield Paragraph(words("report.other_suspects", count=len(thin), names=names))
    yield funnel_chart(steps, words)


def _data(result: Result, words: Words) -> Iterator[Block]:
    if not result.data_dates:
        return
    yield Paragraph(words("report.data_dates", time=f"{result.as_of:%Y-%m-%d %H:%M}"))
    rows = [(words.word(table), str(day or words("report.no_data"))) for table, day in result.data_dates.items()]
    yield Table([words("column.kind"), words("column.date")], rows)
    if result.series_dates:
        days = sorted(set(result.series_dates.values()), reverse=True)
        groups = (f"{day} ({', '.join(name for name, on in result.series_dates.items() if on == day)})" for day in days)
        yield Paragraph(words("report.series_dates", series="; ".join(groups)))
