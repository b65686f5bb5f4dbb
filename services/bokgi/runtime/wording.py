"""The catalogue that words reasons and labels, in English and Korean."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any, TypeVar

from msgspec.structs import replace

from bokgi_contracts.agents.earnings import D6Output
from bokgi_contracts.common import Reason, Verdict
from bokgi_contracts.runs import Chain, Result

V = TypeVar("V", bound=Verdict)
LANGUAGES = ("en", "ko")


@cache
def catalogue(language: str) -> dict[str, str]:
    sections = tomllib.loads((files("bokgi.runtime") / "locales" / f"{language}.toml").read_text("utf-8"))
    return {f"{section}.{key}": text for section, entries in sections.items() for key, text in entries.items()}


class Words(Formatter):
    """Templates use Python's format specs, and four more: `won`, `big_won`, `points` and `word`."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.texts = catalogue(language)

    def __call__(self, key: str, /, **values: Any) -> str:
        return self.vformat(self.texts[key], (), values)

    def format_field(self, value: Any, format_spec: str) -> str:
        if value is None:
            return self.texts["unit.missing"]
        match format_spec:
            case "word":
                return self.texts.get(f"word.{value}", str(value))
            case "won":
                return self("unit.won", amount=value)
            case "big_won":
                return self("unit.big_won", billions=value / 1e9, eok=value / 1e8)
            case "points":
                return self("unit.points", points=value * 100)
        return format(value, format_spec)

    def word(self, value: str | None) -> str:
        return self.format_field(value, "word")

    def reason(self, reason: Reason) -> str:
        return self(reason.key, **reason.values)

    def reasons(self, reasons: Iterable[Reason]) -> str:
        return " ".join(map(self.reason, reasons))

    def verdict(self, verdict: V) -> V:
        text = verdict.reasoning or self.reasons(verdict.reasons)
        also = {"rationale": text} if isinstance(verdict, D6Output) else {}
        return replace(verdict, reasoning=text, **also)

    def result(self, result: Result) -> Result:
        """The result with its sentences filled in, and this language's reports first."""
        verdicts = {name: getattr(result.verdicts, name) for name in Chain.__struct_fields__}
        return replace(
            result,
            message=self.reason(result.problem) if result.problem else None,
            verdicts=Chain(**{name: verdict and self.verdict(verdict) for name, verdict in verdicts.items()}),
            reports=tuple(sorted(result.reports, key=lambda path: path.split(".")[-2] != self.language)),
        )
