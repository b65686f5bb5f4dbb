"""The strategy's track record, which is shown beside every pick."""

from collections.abc import Mapping

from bokgi.lib.reports.flags import flag_lines, flagged_name
from bokgi.lib.reports.render.document import Block, Card, Notice, Paragraph, Tone
from bokgi.lib.text.words import Words
from bokgi_contracts.core.evidence import Grade, TrackRecord, classify_excess
from bokgi_contracts.discovery.results import Result, Standing

GRADE_TONES: dict[Grade, Tone] = {"behind": "bad", "unproven": "caution", "proven": "good", "unmeasured": "plain"}


def grade_sentence(backtest: TrackRecord | None, words: Words) -> str:
    """Returns a strategy's grade, with its backtest's return beside KOSPI's."""
    if backtest is None or backtest.grade == "unmeasured":
        return words("grade.missing")
    span = {"since": backtest.since, "through": backtest.through}
    returns = words("grade.returns", own=backtest.total_return, kospi=backtest.kospi_return, **span)
    return f"{words(f'grade.{backtest.grade}')} {returns}"


def record_sentences(
    name: str,
    backtest: TrackRecord | None,
    sealed: TrackRecord | None,
    caveat: Mapping[str, str],
    words: Words,
    outdated: bool,
) -> list[str]:
    """Returns the sentences on a strategy's grade, backtest and sealed record, and then its caveat."""
    sentences = [] if backtest else [words("record.missing", strategy=name)]
    if backtest and backtest.grade != "unmeasured":
        sentences.append(grade_sentence(backtest, words))
    for kind, record in (("backtest", backtest), ("sealed", sealed)):
        if record:
            excess = record.excess_vs_kospi
            span = words(f"record.{kind}", since=record.since, through=record.through)
            sentences.append(words(f"record.{classify_excess(excess)}", span=span, excess=excess, n=excess.n))
    if outdated and (backtest or sealed):
        sentences.append(words("record.outdated"))
    if caveat.get(words.language):
        sentences.append(caveat[words.language])
    return sentences


def _sentences_of(standing: Standing, words: Words) -> list[str]:
    return record_sentences(
        standing.strategy, standing.backtest, standing.sealed, standing.caveat, words, standing.outdated
    )


def record_notice(result: Result, words: Words) -> Notice:
    """Returns the notice above the pick: the strategy's record, with a warning if it lagged KOSPI."""
    if result.record is None:
        return Notice(words("record.missing", strategy=result.strategy))
    warning = [words("record.warning", strategy=result.strategy)] if result.record.lagged else []
    return Notice(" ".join([*warning, *_sentences_of(result.record, words)]))


def record_blocks(result: Result, words: Words) -> list[Block]:
    """Returns a card for the run's strategy and each other shipped one, and how records are measured."""
    if result.record is None:
        return []
    cards = [_strategy_card(standing, words) for standing in (result.record, *result.other_strategies)]
    return [*cards, Paragraph(words("record.method"))]


def _strategy_card(standing: Standing, words: Words) -> Card:
    """Returns one strategy's picks of the day, beside its record."""
    names = ", ".join(flagged_name(pick, words) for pick in standing.picks)
    today = "watch.today" if standing.watch_only and standing.picks else f"record.today_{standing.status}"
    lines = [words(today, names=names), *flag_lines(standing.picks, words), *_sentences_of(standing, words)]
    record = standing.backtest
    if record and record.hit_rate.n:
        lines.append(words("record.details", **{name: getattr(record, name) for name in record.__struct_fields__}))
    if standing.sealed is None:
        lines.append(words("record.no_sealed"))
    grade = standing.grade or ("behind" if standing.lagged else "unproven")
    return Card(standing.strategy, words(f"grade.badge_{grade}"), GRADE_TONES[grade], lines)
