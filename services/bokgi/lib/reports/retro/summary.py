"""The retrospective's summary, which is all that the terminal and the notification show."""

from collections.abc import Iterator

from bokgi.domain.features.strength import STEEP_RUN_UP
from bokgi.lib.reports.account.holdings import action_line, format_shares, period_lines
from bokgi.lib.reports.cycle_blocks import bullets, notices
from bokgi.lib.reports.render.document import Block, Bullets, Paragraph, Section
from bokgi.lib.reports.retro.lenses import record_lines
from bokgi.lib.reports.retro.prescriptions import new_defects
from bokgi.lib.reports.retro.story import day_name, week_story
from bokgi.lib.text.words import Words
from bokgi_contracts.retro.own_week import ActionOutcome, Choice, LastPlan, PicksLesson, StockFlows
from bokgi_contracts.retro.results import Retro


def summary_sections(retro: Retro, words: Words) -> list[Section]:
    """Returns the account's week and the market's story, and then each part that has something to say."""
    opening: list[Block] = [Paragraph(week_story(retro, words))]
    if retro.account:
        opening.insert(0, Paragraph(" ".join(period_lines(retro.account, words))))
    closing = [*bullets(_desk_lines(retro, words)), *notices(retro, words), Paragraph(words("week.see_appendix"))]
    ahead = words("week.ahead_plan", date=retro.plan.date) if retro.plan else words("week.ahead")
    sections = (
        Section("", opening),
        Section(words("week.paid"), _plan_results(retro, words)),
        Section(words("week.investors"), _investors(retro, words)),
        Section(words("week.picks"), [Paragraph(_lesson_line(lesson, words)) for lesson in retro.picks]),
        Section(ahead, bullets(_next_week(retro, words))),
        Section(words("week.desk"), closing),
    )
    return [section for section in sections if section.blocks]


def _desk_lines(retro: Retro, words: Words) -> list[str]:
    """Returns the record of the plan's actions and of the signals, the worst defect, and what awaits approval."""
    cards = {card.lens: card for card in retro.lenses}
    lines = [line for lens in ("L_plan", "L_signal") if lens in cards for line in record_lines(cards[lens], words)]
    briefed = any(day.what_we_saw.signals is not None for day in retro.days)
    if briefed and not any(day.what_we_saw.signals for day in retro.days):
        lines.append(words("week.no_signals"))
    lines += worst_defect_lines(retro, words)
    if proposed := sum(item.state == "PROPOSED" for item in retro.prescriptions):
        lines.append(words("notify.prescriptions", count=proposed))
    return lines


def worst_defect_lines(retro: Retro, words: Words) -> list[str]:
    """Returns a line on the week's most frequent defect, if it had any."""
    return [
        words("week.worst", defect=words(f"defect.{found.defect}"), count=len(found.cases))
        for found in new_defects(retro)[:1]
    ]


def _plan_results(retro: Retro, words: Words) -> list[Block]:
    """Returns a line for each action, and what their figures assume."""
    if not retro.actions:
        return [] if retro.actions is None else [Paragraph(words("paid.nothing_to_do"))]
    notes = [words("paid.assumed")]
    codes = [outcome.code for outcome in retro.actions]
    if len(set(codes)) < len(codes):
        notes.append(words("paid.overlap"))
    if not all(outcome.sealed for outcome in retro.actions):
        notes.append(words("paid.replayed"))
    by_stock = sorted(retro.actions, key=lambda outcome: codes.index(outcome.code))
    return [Bullets([_outcome_line(outcome, words) for outcome in by_stock]), Paragraph(" ".join(notes))]


def _outcome_line(outcome: ActionOutcome, words: Words) -> str:
    """Returns an action, what the user did about it, and what that gained or cost."""
    action = words(f"paid.{outcome.action}", shares=format_shares(outcome.size))
    sentences = [
        words("paid.action", name=outcome.name, date=outcome.date, action=action, mark="" if outcome.sealed else "*")
    ]
    for kind in ("followed", "late", "ignored", "off_plan"):
        choice: Choice | None = getattr(outcome, kind)
        if choice is None:
            continue
        did = "rest" if kind == "ignored" and (outcome.followed or outcome.late) else kind
        traded = words(f"paid.{outcome.side}")
        sentences.append(words(f"paid.{did}", date=choice.date, shares=format_shares(choice.shares), traded=traded))
        instead = "open" if kind in ("late", "ignored") else "nothing"
        sentences.append(_gain_text(choice, words(f"paid.than_{instead}_{outcome.side}"), words))
    return " ".join(sentences)


def _gain_text(choice: Choice, than: str, words: Words) -> str:
    if choice.gain is None:
        return words("paid.no_price")
    if not choice.gain:
        return words("paid.even")
    return words("paid.better" if choice.gain > 0 else "paid.worse", than=than, gain=abs(choice.gain))


def _investors(retro: Retro, words: Words) -> list[Block]:
    """Returns each board's net buying by kind of investor, and the stocks that were bought and sold most."""
    lines = []
    for market in dict.fromkeys(flow.market for flow in retro.investors):
        nets = (
            words(
                "investors.bought" if flow.net_buy_krw >= 0 else "investors.sold",
                investor=words(f"investors.{flow.investor}"),
                amount=abs(flow.net_buy_krw),
            )
            for flow in retro.investors
            if flow.market == market
        )
        lines.append(f"{words(f'card.{market}')}: {', '.join(nets)}")
    stocks = retro.stock_flows
    if stocks is None:
        return bullets(lines)
    coverage = words("investors.coverage", covered=stocks.covered, listed=stocks.listed)
    return [Bullets([*lines, *_stock_lines(stocks, words)]), Paragraph(coverage)]


def _stock_lines(stocks: StockFlows, words: Words) -> Iterator[str]:
    for investor in dict.fromkeys(item.investor for item in stocks.largest):
        for key, way in (("most_bought", 1), ("most_sold", -1)):
            named = [
                f"{item.name} {words.format_field(abs(item.net_buy_krw), 'amount')}"
                for item in stocks.largest
                if item.investor == investor and item.net_buy_krw * way > 0
            ]
            if named:
                yield words(f"investors.{key}", investor=words(f"investors.{investor}"), stocks=", ".join(named))


def _lesson_line(lesson: PicksLesson, words: Words) -> str:
    """Returns how many picks were chased, and how those and the others then fared."""
    key = {0: "none_chased", lesson.picks: "all_chased"}.get(lesson.chased, "some_chased")
    kind = words("chasing.sealed" if lesson.sealed else "chasing.replayed")
    heading = {"strategy": lesson.strategy, "since": lesson.since, "kind": kind}
    sentences = [words(f"chasing.{key}", **heading, picks=lesson.picks, chased=lesson.chased, limit=STEEP_RUN_UP * 100)]
    groups = {"chased": lesson.after_chased, "others": lesson.after_others}
    sentences += (
        words(f"chasing.after_{name}", n=after.n, mean=after.mean) for name, after in groups.items() if after.n
    )
    sentences.append(words("chasing.few" if any(after.n for after in groups.values()) else "chasing.pending"))
    return " ".join(sentences)


def _next_week(retro: Retro, words: Words) -> list[str]:
    """Returns the last plan's actions and what is due, as that plan gave them, and next week's calendar."""
    lines = list(_plan_lines(retro.plan, words)) if retro.plan else []
    last = retro.days[-1].date
    if retro.plan and retro.plan.date < last:
        lines.insert(0, words("ahead.old_plan", date=retro.plan.date, last=last))
    elif retro.account and not retro.plan:
        lines.append(words("ahead.no_plan", last=last))
    lines += (f"{day_name(event.date, words)} {words.phrase(event.title)}" for event in retro.calendar)
    return lines


def _plan_lines(plan: LastPlan, words: Words) -> Iterator[str]:
    yield from (action_line(held, words) for held in plan.holdings if held.action != "keep")
    if kept := [held.name for held in plan.holdings if held.action == "keep"]:
        yield words("ahead.keep", names=", ".join(kept))
    yield from (words.phrase(item.text) for item in plan.due)
