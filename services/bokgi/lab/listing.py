"""The strategies of a home, for `bokgi strategies`."""

import datetime as dt
from dataclasses import dataclass, field

from bokgi.domain.errors import BadInput
from bokgi.domain.strategy import StrategyKind
from bokgi.lib.desk import Desk
from bokgi.lib.records.statistics import Statistics
from bokgi.lib.store.strategy_files import SHIPPED
from bokgi.lib.text.words import Words
from bokgi_contracts.core.evidence import Grade, TrackRecord


@dataclass(frozen=True)
class ListedStrategy:
    """One strategy file with its records, or with the `error` that keeps it from being read."""

    name: str
    file: str
    shipped: bool = False
    kind: StrategyKind | None = None
    grade: Grade = "unmeasured"
    error: str | None = None
    about: dict[str, str] = field(default_factory=dict)
    caveat: dict[str, str] = field(default_factory=dict)
    backtest: TrackRecord | None = None
    sealed: TrackRecord | None = None
    outdated: bool = False
    draft: bool = False


@dataclass(frozen=True)
class StrategyListing:
    """What `bokgi strategies --json` prints. `folder` is where the user's own files go."""

    folder: str
    strategies: list[ListedStrategy]


def strategy_listing(desk: Desk, language: str, day: dt.date | None) -> StrategyListing:
    return StrategyListing(str(desk.strategies.folder), list_strategies(desk, language, day))


def list_strategies(desk: Desk, language: str | Words = "en", day: dt.date | None = None) -> list[ListedStrategy]:
    """Returns the home's strategies, each with its backtest and its record of sealed picks as known on `day`.

    A file that is wrong is listed with its error, and hides none of the others. A page gives its own words
    for the `language` of that error.
    """
    words = Words(language) if isinstance(language, str) else language
    files = desk.strategies
    statistics = Statistics.latest(desk.journal, day or dt.date.max)
    listed = []
    outdated = day is None and statistics.is_outdated(desk.lake.manifest())
    for name in files.names():
        try:
            strategy = files.rules(name)
        except BadInput as error:
            cause = words.sentence(error.sentence)
            listed.append(ListedStrategy(name, str(files.folder / f"{name}.toml"), error=cause))
            continue
        backtest, sealed = statistics.records(name, strategy)
        listed.append(
            ListedStrategy(
                name=name,
                file=str(files.path(name)),
                shipped=name in SHIPPED,
                kind=strategy.kind,
                grade=backtest.grade if backtest else "unmeasured",
                about=strategy.about.by_language(),
                caveat=strategy.caveat.by_language(),
                backtest=backtest,
                sealed=sealed,
                outdated=outdated,
                draft=strategy.draft,
            )
        )
    for path in files.shadowed():
        clash = BadInput("error.strategy_file_shadowed", path=path)
        listed.append(ListedStrategy(path.stem, str(path), error=words.sentence(clash.sentence)))
    return listed
