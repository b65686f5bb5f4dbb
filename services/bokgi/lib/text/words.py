"""The catalogue, which turns keys and their values into sentences, in English and Korean."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any, Self, TypeVar

import tomli
from msgspec import Struct
from msgspec.structs import asdict, replace

from bokgi.domain.errors import BokgiError, Sentence
from bokgi_contracts.core.common import Reason, Verdict
from bokgi_contracts.core.evidence import Estimate
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.discovery.agents.earnings import D6Output
from bokgi_contracts.discovery.results import Chain, Result

V = TypeVar("V", bound=Verdict)
LANGUAGES = ("en", "ko")
ERROR_AREAS = ("runs", "account", "files", "sync", "store", "domain", "agents", "teams", "commands", "lab")
WEB_AREAS = ("desk", "account", "stocks", "lab", "review", "setup")
# The files in locales/, without their language, in the order in which they are searched. Those that a daily report
# needs come first, so that it parses no others.
PARTS = (
    "",
    "guards.",
    "account.",
    "plan.",
    "broker.",
    "vendors.",
    "research.",
    "reviews.",
    "operations.",
    "picks.",
    "lab.",
    "briefs.",
    "retro.",
    "schedule.",
    "imports.",
    "facts.",
    *(f"web/{area}." for area in WEB_AREAS),
    *(f"errors/{area}." for area in ERROR_AREAS),
)
AMOUNT_UNITS = {
    "en": ((1e12, "tn"), (1e9, "bn"), (1e6, "m"), (1e3, "k")),
    "ko": ((1e12, "조"), (1e8, "억"), (1e4, "만")),
}


@cache
def catalogue(language: str, part: str) -> dict[str, str]:
    """Returns the templates of one catalogue file, by `section.key`."""
    sections = tomli.loads((files(__package__) / "locales" / f"{part}{language}.toml").read_text("utf-8"))
    return {f"{section}.{key}": text for section, entries in sections.items() for key, text in entries.items()}


class Words(Formatter):
    """The catalogue in one language. `words(key, **values)` returns a sentence.

    Templates use Python's format specs, and those that `format_field` adds. Prices and amounts are in `currency`.
    """

    def __init__(self, language: str, currency: str = "KRW") -> None:
        self.language = language
        self.currency = currency

    def in_currency(self, currency: str) -> Self:
        """Returns the same catalogue, with prices and amounts in another currency."""
        return type(self)(self.language, currency)

    def text(self, key: str) -> str | None:
        """Returns the template for a key, or None if there is none.

        A part of the catalogue is read only when those before it lack the key.
        """
        for part in PARTS:
            texts = catalogue(self.language, part)
            if key in texts:
                return texts[key]
        return None

    @property
    def texts(self) -> dict[str, str]:
        """Returns every template by its key."""
        return {key: text for part in PARTS for key, text in catalogue(self.language, part).items()}

    def __call__(self, key: str, /, **values: object) -> str:
        """Returns the sentence for a key, filled in. Raises KeyError if the catalogue lacks the key."""
        template = self.text(key)
        if template is None:
            raise KeyError(key)
        return self.vformat(template, (), values)

    def format_field(self, value: Any, format_spec: str) -> str:
        """Returns a value as text, by a Python format spec or one of ours, such as "price". None reads "n/a"."""
        if value is None:
            return self("unit.missing")
        if isinstance(value, BokgiError):
            return self.sentence(value.sentence)
        if isinstance(value, Sentence):
            return self.sentence(value)
        if isinstance(value, Reason):
            return self.reason(value)
        if format_spec.startswith("count "):
            return f"{value:,.0f} {format_spec.removeprefix('count ')}{'' if value == 1 else 's'}"
        match format_spec:
            case "word":
                return catalogue(self.language, "").get(f"word.{value}", str(value))
            case "term":
                return self.text(f"term.{value}") or self.word(value)
            case "price":
                return self._price(value)
            case "amount":
                return self._amount(value)
            case "net_amount":
                return f"{'+' if value > 0 else ''}{self._amount(value)}"
            case "won":
                return self("unit.won", amount=value)
            case "points_range" | "share_range" | "ratio_range" | "ic_range":
                return self._estimate(value, format_spec.removesuffix("_range"))
            case "big_dollars":
                trillions, eok = divmod(round(value * 10), 10_000)
                return self("unit.big_dollars", billions=value, trillions=trillions, eok=eok)
            case "usd":
                return f"${value:,.2f}" if value >= 0.1 or value == 0 else f"${value:.4f}"
            case "points":
                return self("unit.points", points=value * 100)
        if format_spec.endswith(("%", "f")):
            # With "z", a small fall that rounds to zero is not printed as -0.0%.
            sign = "+" if format_spec.startswith("+") else ""
            format_spec = f"{sign}z{format_spec.removeprefix('+')}"
        return format(value, format_spec)

    def _price(self, value: float) -> str:
        """Returns a price as text, in won or in dollars as the currency is."""
        if self.currency == "KRW":
            return self("unit.won", amount=value)
        sign = "-" if value < 0 else ""
        return f"{sign}${abs(value):,.2f}"

    def _amount(self, value: float) -> str:
        """Returns a large amount in the stock's currency, and in the units that the reader's language counts in."""
        scale, unit = next((step for step in AMOUNT_UNITS[self.language] if abs(value) >= step[0]), (1, ""))
        decimals = 1 if abs(value) < 100 * scale else 0
        digits = f"{abs(value) / scale:,.{decimals}f}{unit}"
        sign = "-" if value < 0 else ""
        return sign + self("money.won" if self.currency == "KRW" else "money.dollars", digits=digits)

    def phrase(self, phrase: Phrase) -> str:
        """Returns what a model wrote in this language, or else the rules' reasons as sentences."""
        return phrase.text.get(self.language) or self.reasons(phrase.reasons)

    def fill_phrases(self, value: Any) -> Any:
        """Returns the same structure, with text in place of each phrase."""
        if isinstance(value, Phrase):
            return self.phrase(value)
        if isinstance(value, Struct):
            return replace(value, **{name: self.fill_phrases(inner) for name, inner in asdict(value).items()})
        if isinstance(value, dict):
            return {name: self.fill_phrases(inner) for name, inner in value.items()}
        return type(value)(map(self.fill_phrases, value)) if isinstance(value, list | tuple) else value

    def _estimate(self, estimate: Estimate, unit: str) -> str:
        """Returns the mean, with its interval if it has one. `unit` is "points", "share", "ratio" or "ic"."""
        if estimate.mean is None:
            return self("unit.missing")
        if estimate.low is None or estimate.high is None:
            return self.format_field(estimate.mean, {"share": ".0%", "ratio": "+.2f", "ic": "+.3f"}.get(unit, unit))
        scale = 1 if unit in ("ratio", "ic") else 100
        return self(
            f"unit.{unit}_range", mean=estimate.mean * scale, low=estimate.low * scale, high=estimate.high * scale
        )

    def word(self, value: str | None) -> str:
        """Returns the translation of a single word, such as a status, or the word itself if there is none."""
        return self.format_field(value, "word")

    def sentence(self, sentence: Sentence) -> str:
        """Returns an error's sentence. A key that the catalogue lacks is returned as it is."""
        return self(sentence.key, **sentence.values) if self.text(sentence.key) else sentence.key

    def reason(self, reason: Reason) -> str:
        """Returns the reason as a sentence in this language."""
        return self(reason.key, **reason.values)

    def reasons(self, reasons: Iterable[Reason]) -> str:
        """Returns the reasons' sentences as one text."""
        return " ".join(map(self.reason, reasons))

    def lines(self, reasons: Iterable[Reason]) -> list[str]:
        """Returns one line for each reason, but keeps a signal's measured record on the signal's line."""
        lines: list[str] = []
        for reason in reasons:
            if reason.key.startswith("measured."):
                lines[-1] += f" {self.reason(reason)}"
            else:
                lines.append(self.reason(reason))
        return lines

    def demo_banner(self, is_demo: bool) -> str:
        """Returns the warning that the data is invented, or an empty string for real data."""
        return self("report.demo") if is_demo else ""

    def is_own_report(self, path: str) -> bool:
        """Returns whether a report's file, named as in `name.ko.html`, is in this language."""
        return path.split(".")[-2] == self.language

    def own_reports_first(self, paths: Iterable[str]) -> tuple[str, ...]:
        """Returns the paths of a report's files, with those in this language first."""
        return tuple(sorted(paths, key=lambda path: not self.is_own_report(path)))

    def verdict(self, verdict: V) -> V:
        """Returns the verdict with its reasoning in this language: the model's if it gave one, else the rules'."""
        text = verdict.reasoning or self.reasons(verdict.reasons)
        if verdict.opinion:
            text = verdict.opinion.reasoning[self.language]
        also = {"rationale": text} if isinstance(verdict, D6Output) else {}
        return replace(verdict, reasoning=text, **also)

    def result(self, result: Result) -> Result:
        """Returns a discovery's result with its sentences filled in, and this language's reports first."""
        verdicts = {name: getattr(result.verdicts, name) for name in Chain.__struct_fields__}
        return replace(
            result,
            message=self.reason(result.problem) if result.problem else None,
            verdicts=Chain(**{name: self.verdict(verdict) if verdict else None for name, verdict in verdicts.items()}),
            reports=self.own_reports_first(result.reports),
        )
