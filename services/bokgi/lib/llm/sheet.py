"""Gathering a case's facts."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from bokgi.domain.phrases import phrase
from bokgi.domain.stated_amounts import stated_amount_krw
from bokgi.lib.llm.facts import NOTHING, Fact
from bokgi.lib.llm.glossary import sections
from bokgi_contracts.core.phrases import Phrase

# A reference is an id between braces, so a theme's or a formula's own braces cannot stay in one.
BRACES = str.maketrans("{}", "()")


@dataclass(frozen=True)
class Sheet:
    """Writes facts about one subject into a case. The sheets that are made from it write into the same `facts`.

    A fact's id is the `key` and the name of its field, joined by a dot.
    """

    facts: dict[str, Fact] = field(default_factory=dict)
    key: str = ""
    subject: Phrase = NOTHING
    period: Phrase = NOTHING
    as_of: dt.date | None = None
    currency: str = "KRW"

    def under(self, key: object, **changes: Any) -> "Sheet":
        """Returns a sheet whose ids go on with `key`, and which differs in these fields."""
        return replace(self, key=self._id(key), **changes)

    def on(self, date: dt.date, key: object = "") -> "Sheet":
        """Returns a sheet for what happened on one day."""
        return self.under(key, period=phrase("span.on", date=date))

    def stock(self, name: str, key: str = "") -> "Sheet":
        """Returns a sheet about a stock."""
        return self._named(phrase("subject.stock", name=name), key)

    def theme(self, name: str, key: str = "") -> "Sheet":
        """Returns a sheet about a Korean theme."""
        return self._named(phrase("subject.theme", name=name), key)

    def index(self, name: str, key: str = "") -> "Sheet":
        """Returns a sheet about an index, or about a US gauge by its symbol."""
        return self._named(phrase("subject.index", name=name), key)

    def us_sector(self, symbol: str, key: str = "") -> "Sheet":
        """Returns a sheet about a US sector's fund."""
        return self._named(phrase("subject.us_sector", name=symbol), key)

    def add(self, section: str, values: Struct | Mapping[str, Any] | None = None, /, **more: Any) -> "Sheet":
        """Adds a fact for each value that the glossary's section has an entry for, and returns this sheet."""
        given = {**(asdict(values) if isinstance(values, Struct) else values or {}), **more}
        for name, entry in sections()[section].items():
            if name in given:
                self._put(name, entry.label, given[name], entry.unit, entry.period_or(self.period))
        return self

    def event(self, key: object, kind: str, date: dt.date, title: str, amount_krw: float | None = None) -> str:
        """Adds a filing, if `kind` says so, or else a headline, with the sum that it names. Returns the fact's id."""
        source = "filing" if kind in ("filing", "disclosure") else "headline"
        dated = self.on(date, key)
        dated.add("event", **{source: title})
        if amount := amount_krw or stated_amount_krw(title):
            # In won, whatever the stock trades in.
            replace(dated, currency="KRW").add(source, amount_krw=amount)
        return dated._id(source)

    def points(self, said: Iterable[Phrase | None]) -> list[str]:
        """Adds what earlier agents said, and returns the facts' ids.

        The rules' sentences are code's own, and go on whole. Of a model's, only the facts that it cited go on.
        """
        ids = []
        for item in filter(None, said):
            if item.reasons:
                entry = sections()["event"]["finding"]
                finding = self._fact("", entry.label, Phrase(item.reasons), entry.unit, self.period)
                ids.append(self._once("finding", finding))
            ids += [
                self._once("cited", Fact(id="", value=Phrase(text=cited.text), unit="cited", as_of=self.as_of))
                for cited in item.evidence
                if cited.text
            ]
        return list(dict.fromkeys(ids))

    def _named(self, subject: Phrase, key: str) -> "Sheet":
        """Returns a sheet about the subject, whose name is a fact too: free text may not hold it."""
        sheet = self.under(key, subject=subject)
        replace(sheet, as_of=None)._put("name", phrase("fact.name"), subject, "name", NOTHING)
        return sheet

    def _id(self, name: object) -> str:
        return ".".join(filter(None, (self.key, str(name).translate(BRACES))))

    def _fact(self, fact_id: str, label: Phrase, value: Any, unit: str, period: Phrase) -> Fact:
        return Fact(
            id=fact_id,
            subject=self.subject,
            label=label,
            value=float(value) if isinstance(value, Decimal) else value,
            unit=unit,
            period=period,
            as_of=self.as_of,
            currency=self.currency,
        )

    def _put(self, name: str, label: Phrase, value: Any, unit: str, period: Phrase) -> None:
        self.facts[self._id(name)] = self._fact(self._id(name), label, value, unit, period)

    def _once(self, kind: str, fact: Fact) -> str:
        """Returns the id of the fact that reads like this one, which is added under a numbered id if there is none."""
        if known := next((known for known in self.facts.values() if known.english == fact.english), None):
            return known.id
        stem = self._id(kind)
        numbered = f"{stem}_{sum(known.startswith(f'{stem}_') for known in self.facts) + 1}"
        self.facts[numbered] = replace(fact, id=numbered)
        return numbered
