"""What every model answer is made of. An agent's own answer adds to `Answer`."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, create_model

from bokgi.lib.llm.references import references, write_out
from bokgi_contracts.core.opinions import Citation
from bokgi_contracts.core.phrases import Phrase

# With its facts written out.
MAX_STATEMENT_CHARACTERS = 1200
MAX_EVIDENCE = 8
# The schema's limit guides a server that enforces it. Here too long a text is a fault of the text, not of the verdict.
TEXT = Field(json_schema_extra={"maxLength": MAX_STATEMENT_CHARACTERS // 2})


# The base of every piece of an answer. A docstring on any of these classes is shown to the model.
class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Statement(Part):
    """One statement in both languages, with an {id} wherever it speaks of a fact."""

    en: str = TEXT
    ko: str = TEXT
    _cited: Mapping[str, Citation] = PrivateAttr()

    def model_post_init(self, context: Mapping[str, Citation] | None, /) -> None:
        """Takes the facts, by id, that were given as the context of `model_validate`."""
        self._cited = context or {}

    def references(self) -> list[str]:
        """Returns the ids that either language refers to, each once."""
        return list(dict.fromkeys([*references(self.en), *references(self.ko)]))

    def phrase(self) -> Phrase:
        """Returns the statement as a result stores it: with its facts written out, and listed for later agents."""
        return self.written_with(self._cited)

    def written_with(self, cited: Mapping[str, Citation]) -> Phrase:
        return Phrase(
            text={language: write_out(text, cited, language) for language, text in self},
            evidence=tuple(cited[name] for name in self.references()),
        )


class Answer(Part):
    """The evidence comes before the verdict, because a model writes the fields in this order."""

    id: str = Field(description="The id of the case.")
    evidence: list[str] = Field(max_length=MAX_EVIDENCE, description="The ids of the facts that the verdict rests on.")
    summary: Statement = Field(description="What the investor is told of the verdict.")
    verdict: str
    confidence: Literal["HIGH", "MED", "LOW"]

    def statements(self) -> Iterator[Statement]:
        """Yields every piece of prose in the answer, however deep it lies."""
        for name in type(self).model_fields:
            yield from _statements(getattr(self, name))

    def cited(self) -> list[str]:
        """Returns the ids in the evidence and in every statement, each once."""
        in_text = (name for statement in self.statements() for name in statement.references())
        return list(dict.fromkeys([*self.evidence, *in_text]))


def _statements(value: object) -> Iterator[Statement]:
    """Yields every Statement inside an answer, at any depth."""
    if isinstance(value, Statement):
        yield value
    elif isinstance(value, BaseModel):
        yield from _statements(list(dict(value).values()))
    elif isinstance(value, list):
        for inner in value:
            yield from _statements(inner)


@cache
def answer_type(shape: type[Answer], verdicts: tuple[str, ...]) -> type[Answer]:
    """Returns the shape with its `verdict` narrowed to these choices."""
    choices: Any = Literal[verdicts]
    return create_model(shape.__name__, __base__=shape, verdict=(choices, ...))


@cache
def reply_type(answer: type[Answer]) -> type[Part]:
    """Returns the type of a model's whole reply: a list of answers, one for each case."""
    items: Any = list[answer]  # type: ignore[valid-type]
    return create_model("Reply", __base__=Part, answers=(items, ...))
