"""One thing to be judged, as the model sees it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from bokgi.lib.llm.answers import Answer
from bokgi.lib.llm.definitions import Definition
from bokgi.lib.llm.facts import Fact
from bokgi.lib.text.words import Words


@dataclass(frozen=True)
class Case:
    """One question for a model. Its id is unique among the cases that are asked together."""

    id: str
    facts: Mapping[str, Fact]
    """By id. Only these can reach the reader."""
    setting: Mapping[str, object]
    """What else it takes to answer, such as the date, the strategy's thresholds and the choices on offer."""
    objections: Callable[[Any], Iterable[str]] = lambda answer: ()
    """What is wrong with an answer's verdict, such as a choice that was not on offer."""
    needs_evidence: Callable[[Answer], bool] = lambda answer: True

    def shown(self) -> dict[str, Any]:
        """Returns the case as the JSON data that the model is sent."""
        return {"id": self.id, **as_shown(dict(self.setting)), "facts": shown_facts(self.facts.values())}

    def key(self, definition: Definition, effort: str) -> str:
        """Returns the key of this case's stored answers: a hash of all that is asked, and of the effort."""
        return hashlib.sha256(
            json.dumps([definition.digest, effort, self.shown()], sort_keys=True).encode()
        ).hexdigest()


def shown_facts(facts: Iterable[Fact]) -> dict[str, list[list[Any]]]:
    """Returns the facts by subject, each as a row of its id, label, value, unit and, if it has one, period."""
    rows: dict[str, list[list[Any]]] = {}
    for fact in facts:
        words = Words("en", fact.currency)
        unit = fact.currency if fact.unit in ("price", "amount") else fact.unit
        row = [fact.id, words.phrase(fact.label), as_shown(words.fill_phrases(fact.value)), unit]
        if period := fact.when(words):
            row.append(period)
        rows.setdefault(words.phrase(fact.subject), []).append(row)
    return rows


def as_shown(value: object) -> Any:
    """Returns the value as plain JSON data, without the digits that would cost tokens and tell a reader nothing."""
    if not isinstance(value, dict | list | float):
        value = msgspec.to_builtins(value)
    if isinstance(value, dict):
        return {name: as_shown(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_shown(inner) for inner in value]
    if isinstance(value, float):
        rounded = round(value, 2) if abs(value) >= 100 else float(f"{value:.4g}")
        return int(rounded) if rounded.is_integer() else rounded
    return value


def opening_message(cases: Sequence[Case]) -> str:
    """Returns the first message of a conversation about these cases."""
    return as_data({"cases": [case.shown() for case in cases]}) + "\nAnswer each case."


def as_data(value: object) -> str:
    """Returns the value as JSON inside a <data> tag. No text can close the tag, because each `<` is escaped."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return "<data>\n" + text.replace("<", "\\u003c") + "\n</data>"
