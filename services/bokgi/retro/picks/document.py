"""The review of the picks as a page, and its files."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from bokgi.domain.features.strength import STEEP_RUN_UP
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.document import Block, Card, Document, Facts, Notice, Paragraph, Section, Table, Tone
from bokgi.lib.reports.report import Report, ReportFiles, write_report
from bokgi.lib.text.words import Words
from bokgi.retro.picks.outcomes import HEADLINE, HORIZONS
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.core.windows import Window
from bokgi_contracts.retro.picks import Group, PickOutcome, PickReview, Reading, Record, StockOutcome

ROWS_SHOWN = 100
NO_FIGURE = "–"
TONES: dict[str, Tone] = {"LED": "good", "LAGGED": "bad"}


def write_picks_reports(review: PickReview, desk: Desk) -> PickReview:
    """Writes the review's reports, and returns it with their paths."""
    name = f"{review.strategy}.{review.since}.{review.date}.{review.judge}"
    return write_report(Report(picks_report, picks_json), review, ReportFiles.usual(desk.reports, "picks", name))


def picks_json(review: PickReview, words: Words) -> PickReview:
    """Returns the review with the rules' sentences as text, and this language's reports first."""

    def with_text(record: Record | None) -> Record | None:
        if record is None or record.reading is None or record.reading.opinion:
            return record
        points = {words.language: tuple(map(words.reason, record.reading.reasons))}
        return replace(record, reading=replace(record.reading, points=points))

    reports = words.own_reports_first(review.reports)
    return replace(review, sealed=with_text(review.sealed), replayed=with_text(review.replayed), reports=tuple(reports))


def picks_report(review: PickReview, words: Words) -> Document:
    """Returns the review as a document: the verdicts, the ledger, and each record's groups, gates and factors."""
    records = [(kind, record) for kind in ("sealed", "replayed") if (record := getattr(review, kind))]
    opening = [block for kind, record in records for block in _verdict_blocks(kind, record, words)]
    if review.data_through < review.date:
        opening.append(Notice(words("car.data_ends", date=review.data_through)))
    sections = [
        Section("", [*opening, Paragraph(words("car.method"))]),
        Section(words("car.ledger"), list(_ledger(review.picks, words))),
        Section(words("car.runners_up"), list(_ledger(review.runners_up, words))[:2], in_terminal=False),
        *(
            Section(f"{words(f'car.{part}_title')} · {words(f'car.{kind}')}", list(blocks(record, words)))
            for kind, record in records
            for part, blocks in (("groups", _group_blocks), ("gates", _gate_blocks), ("factors", _factor_blocks))
        ),
    ]
    bill = words("car.bill", calls=review.spend.calls, usd=review.spend.usd) if review.spend else ""
    return Document(
        language=words.language,
        banner=words.demo_banner(review.demo),
        kicker=words("car.kicker", strategy=review.strategy, since=review.since),
        title=words("car.title", date=review.date),
        sections=[section for section in sections if section.blocks],
        footer=f"{words('car.footer')} {bill}".strip(),
    )


def stock_blocks(outcome: StockOutcome, words: Words) -> list[Block]:
    """Returns the table and facts that `bokgi retro car` prints for one stock."""

    def change(value: float | None) -> str:
        return "" if value is None else f"{value:+z.2%}"

    def points(value: float | None) -> str:
        return NO_FIGURE if value is None else words.format_field(value, "points")

    rows = [
        [day, str(window.due), change(window.stock_return), change(window.kospi_return), _excess_cell(window, words, 2)]
        for day, window in zip(_horizons(words), outcome.windows.values(), strict=True)
    ]
    headers = ["", *_headers(words, "due", "return", "kospi", "excess")]
    facts = {
        "run_up": points(outcome.run_up),
        "opening_gap": points(outcome.opening_gap),
        "timing": words(f"car.timing_{outcome.timing}"),
    }
    labelled = Facts(list(zip(_headers(words, *facts), facts.values(), strict=True)))
    return [Table(headers, rows, (2, 3, 4)), labelled, Paragraph(words("car.ledger_note", limit=STEEP_RUN_UP))]


def _headers(words: Words, *names: str) -> list[str]:
    """Returns the catalogue's headings for these columns."""
    return [words(f"car.column_{name}") for name in names]


def _horizons(words: Words) -> list[str]:
    return [words("car.horizon", sessions=sessions) for sessions in HORIZONS.values()]


def _verdict_blocks(kind: str, record: Record, words: Words) -> Iterator[Block]:
    """Yields the card with a record's verdict, and a notice for a failed model or for days without verdicts."""
    reading: Reading | None = record.reading
    if reading is None:
        return
    badge = words(f"car.{reading.verdict}")
    lines = [words.reason(reason) for reason in reading.reasons]
    if reading.opinion:
        badge += f" · {reading.judged_by}"
        rules = words("car.rules_read", verdict=words(f"car.{reading.rules_verdict}"))
        lines = [*reading.points[words.language], " ".join([rules, *lines])]
    title = words("car.record_of", kind=words(f"car.{kind}"), days=record.days)
    yield Card(title, badge, TONES.get(reading.verdict, "plain"), lines)
    if reading.opinion:
        yield Notice(words("model.opinion"))
    if reading.model_failure:
        yield Notice(f"{words('model.rules_stand')} {words.reason(reading.model_failure)}")
    if record.days_without_verdicts:
        yield Notice(words("car.without_verdicts", days=record.days_without_verdicts))


def _excess_cell(window: Window, words: Words, digits: int = 1) -> str:
    """Returns a window's excess return in points or, if it has none, the reason."""
    if window.excess is None:
        return words(f"car.state_{window.state}")
    figure = f"{window.excess * 100:+.{digits}f}"
    if window.state == "DELISTED":
        return words("car.delisted", figure=figure)
    return figure if window.known_on == window.due else words("car.late", figure=figure, date=window.known_on)


def _ledger(picks: Sequence[PickOutcome], words: Words) -> Iterator[Block]:
    """Yields the table of the latest picks, and then its two notes."""
    if not picks:
        return
    rows = [
        [
            str(pick.date),
            f"{pick.name} ({pick.code}){'' if pick.sealed else ' *'}",
            words("car.judge_" + pick.judge),
            *(_excess_cell(window, words) for window in pick.windows.values()),
            *(NO_FIGURE if value is None else f"{value * 100:+z.1f}" for value in (pick.run_up, pick.opening_gap)),
            words(f"car.timing_{pick.timing}"),
        ]
        for pick in picks[-ROWS_SHOWN:]
    ]
    headers = [
        *_headers(words, "date", "stock", "judge"),
        *_horizons(words),
        *_headers(words, "run_up", "opening_gap", "timing"),
    ]
    yield Table(headers, rows, range(3, 9))
    hidden = [words("car.earlier", count=len(picks) - len(rows))] if len(picks) > len(rows) else []
    yield Paragraph(" ".join([words("car.replay_mark"), *hidden]))
    yield Paragraph(words("car.ledger_note", limit=STEEP_RUN_UP))


def _mean_cell(measured: Estimate, words: Words, scale: int = 100) -> str:
    """Returns a mean with its interval and n: in points, or with `scale` 1 as a correlation."""
    if measured.mean is None:
        return NO_FIGURE
    digits = "+.1f" if scale == 100 else "+.2f"
    mean, low, high = (format((value or 0) * scale, digits) for value in (measured.mean, measured.low, measured.high))
    if measured.low is None:
        return words("car.mean", mean=mean, n=measured.n)
    return words("car.mean_range", mean=mean, low=low, high=high, n=measured.n)


def _group_table(groups: Mapping[str, Group], heading: str, words: Words) -> Table:
    """Returns a table of each group's mean excess at every horizon."""

    def cell(group: Group, horizon: str) -> str:
        waiting = group.pending[horizon] and not group.excess[horizon].n
        return words("car.state_PENDING") if waiting else _mean_cell(group.excess[horizon], words)

    rows = [[name, f"{group.cases:,}", *(cell(group, key) for key in HORIZONS)] for name, group in groups.items()]
    return Table([*_headers(words, heading, "cases"), *_horizons(words)], rows, range(1, 6))


def _group_blocks(record: Record, words: Words) -> Iterator[Block]:
    """Yields the table that compares the picks with the runners-up and with what each gate rejected."""
    groups = {words("car.all_picks"): record.picks}
    if len(record.months) > 1:
        groups |= {words("car.month", month=month): group for month, group in record.months.items()}
    groups |= {words(f"car.group_{name}"): getattr(record, name) for name in ("after_run_up", "fresh")}
    groups[words("car.runners_up")] = record.runners_up
    groups |= {words("car.rejected", gate=item.gate): item.rejected for item in record.gates if item.gate != "D1"}
    groups |= {words("car.blocked"): item.rejected for item in record.gates if item.gate == "D1"}
    if filled := {name: group for name, group in groups.items() if group.cases}:
        yield _group_table(filled, "group", words)
        yield Paragraph(words("car.groups_note"))
    measured = (record.picks, *(item.rejected for item in record.gates))
    if unscored := sum(group.unscored[HEADLINE] for group in measured):
        yield Paragraph(words("car.unscored", count=unscored))


def _gate_blocks(record: Record, words: Words) -> Iterator[Block]:
    """Yields the table of what each gate added, if any has been measured."""
    rows = [
        [
            words.format_field(item.gate, "term"),
            *(_mean_cell(mean, words) for mean in item.added.values()),
            words(f"car.added_{item.finding}"),
        ]
        for item in record.gates
        if any(mean.n for mean in item.added.values())
    ]
    if rows:
        yield Table([*_headers(words, "gate"), *_horizons(words), *_headers(words, "finding")], rows, range(1, 5))
        yield Paragraph(words("car.gates_note"))


def _factor_blocks(record: Record, words: Words) -> Iterator[Block]:
    """Yields the table of each factor's correlation with what followed, if any has been measured."""
    rows = [
        [
            words.word(item.name),
            "" if item.score_weight is None else f"{item.score_weight:+g}",
            *(_mean_cell(mean, words, scale=1) for mean in item.correlation.values()),
            words(f"car.told_{item.finding}"),
        ]
        for item in record.factors
    ]
    if rows:
        yield Table(
            [*_headers(words, "factor", "weight"), *_horizons(words), *_headers(words, "finding")], rows, range(1, 6)
        )
        yield Paragraph(words("car.factors_note"))
