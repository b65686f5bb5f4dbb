"""A reply, taken apart into the answers that pass every check and the problems of the rest."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from pydantic import ValidationError

from bokgi.lib.llm.answers import MAX_STATEMENT_CHARACTERS, Statement
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.companies import Companies
from bokgi.lib.llm.definitions import Definition
from bokgi.lib.llm.facts import Fact
from bokgi.lib.llm.free_text import faults
from bokgi.lib.llm.references import free_text, references, write_out
from bokgi_contracts.core.opinions import Citation

PROBLEMS_NAMED = 6
SUBJECTS = ("code", "theme")
# In the place of words that failed.
FACTS_SHOWN = 3
# A study's twenty answers travel in one message.
MAX_ANSWER_BYTES = 16_000


@dataclass(frozen=True)
class Lookup:
    """One use of a tool, and the facts that it found."""

    tool: str
    arguments: Mapping[str, object]
    facts: Mapping[str, Fact] = field(default_factory=dict)
    shown: Mapping[str, object] = field(default_factory=dict)

    def concerns(self, case: Case) -> bool:
        """Returns whether it was made for this case, and not for another stock of the batch."""
        mentioned = json.dumps(case.shown(), ensure_ascii=False)
        return all(str(self.arguments[name]) in mentioned for name in SUBJECTS if name in self.arguments)


@dataclass(frozen=True)
class Accepted:
    """An answer that can be shown, with every fact that it cites."""

    answer: dict[str, Any]
    evidence: tuple[Citation, ...]
    tools_used: tuple[str, ...]


@dataclass(frozen=True)
class Failed:
    """An answer that goes back to the model."""

    fault: Literal["form", "verdict", "evidence", "text"]
    problems: list[str]
    """For the model. They quote its words, so no report shows them."""
    verdict: Accepted | None = None
    """Where only the text failed: the answer with its facts in that text's place."""


@dataclass(frozen=True)
class AnswerValidator:
    """Checks answers against their type, their cases, and what the tools returned."""

    definition: Definition
    companies: Companies
    lookups: Sequence[Lookup]

    def validate(self, reply: str, cases: Mapping[str, Case]) -> dict[str, Accepted | Failed]:
        """Returns what becomes of the reply's answer to each case, by case id."""
        try:
            items = json.loads(reply)["answers"]
            given = {name: [item for item in items if item["id"] == name] for name in cases}
        except (ValueError, KeyError, TypeError, RecursionError):
            return dict.fromkeys(cases, Failed("form", ["the reply is not JSON of the required form"]))
        return {name: self._check(case, given[name]) for name, case in cases.items()}

    def _check(self, case: Case, given: Sequence[object]) -> Accepted | Failed:
        """Checks the case's one answer: its form, then its verdict, then its words."""
        if len(given) != 1:
            return Failed("form", ["it was answered more than once" if given else "it has no answer"])
        try:
            answer = self.definition.answer.model_validate(given[0])
            # A lone surrogate passes as a string, and can be neither stored nor sent back.
            answer.model_dump_json()
        except ValidationError as error:
            found = [f"{'.'.join(map(str, item['loc'])) or 'the answer'}: {item['msg']}" for item in error.errors()]
            return Failed("form", found[:PROBLEMS_NAMED])
        except ValueError:
            return Failed("form", ["it is not valid Unicode"])

        lookups = [lookup for lookup in self.lookups if lookup.concerns(case)]
        facts = {name: fact for lookup in lookups for name, fact in lookup.facts.items()} | dict(case.facts)
        answer.evidence = [name.strip("{}") for name in answer.evidence]
        cited = {name: facts[name].citation() for name in answer.cited() if name in facts}
        problems = [f"there is no fact {name[:80]!r}" for name in answer.cited() if name not in cited]
        answer.evidence = [name for name in dict.fromkeys(answer.evidence) if name in cited]
        room = MAX_ANSWER_BYTES
        for statement in answer.statements():
            known = [name for name in statement.references() if name in cited]
            found = list(self._text_faults(statement, cited, any(facts[name].is_event for name in known)))
            if found or len(known) < len(statement.references()):
                _leave_facts_only(statement, known or (answer.evidence if statement is answer.summary else []))
            room -= len(msgspec.json.encode(statement.written_with(cited)))
            if room < 0:
                found.append("with its facts written out, the whole answer is too long")
                _leave_facts_only(statement, [])
            problems += found
        problems = list(dict.fromkeys(problems))

        if objections := list(case.objections(answer)):
            return Failed("verdict", [*objections, *problems][:PROBLEMS_NAMED])
        if not answer.evidence and case.needs_evidence(answer):
            return Failed("evidence", ["its evidence names no fact", *problems][:PROBLEMS_NAMED])
        accepted = Accepted(
            answer.model_dump(),
            tuple(cited[name] for name in answer.cited()),
            tuple(dict.fromkeys(lookup.tool for lookup in lookups)),
        )
        return Failed("text", problems[:PROBLEMS_NAMED], accepted) if problems else accepted

    def _text_faults(self, statement: Statement, cited: Mapping[str, Citation], cites_event: bool) -> Iterator[str]:
        """Yields what keeps the statement from the reader, other than a reference to no fact."""
        for language, text in statement:
            if not text.strip():
                yield f"a statement has no `{language}`"
            elif len(text) > MAX_STATEMENT_CHARACTERS or (
                cited.keys() >= set(references(text)) and not _fits(text, cited, language)
            ):
                yield f"with its facts written out, a statement is over {MAX_STATEMENT_CHARACTERS} characters"
            else:
                yield from faults(free_text(text), self.definition.vocabulary, self.companies, cites_event=cites_event)


def _fits(text: str, cited: Mapping[str, Citation], language: str) -> bool:
    return len(write_out(text, cited, language)) <= MAX_STATEMENT_CHARACTERS


def _leave_facts_only(statement: Statement, names: Sequence[str]) -> None:
    """Replaces the statement's text with references to the first few of these facts."""
    statement.en = statement.ko = "".join(f"{{{name}}}" for name in names[:FACTS_SHOWN])
