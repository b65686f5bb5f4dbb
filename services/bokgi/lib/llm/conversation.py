"""One model and one batch of cases: its tool rounds, its answers, and one chance to correct them."""

import json
import textwrap
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bokgi.lib.llm.answers import reply_type
from bokgi.lib.llm.caller import Caller
from bokgi.lib.llm.cases import Case, as_data, as_shown, opening_message
from bokgi.lib.llm.companies import Companies
from bokgi.lib.llm.definitions import Definition
from bokgi.lib.llm.provider import Reply, ToolResult, ToolRound, ToolUse, Transcript
from bokgi.lib.llm.tools import ToolError, run_tool, tool_specification
from bokgi.lib.llm.validation import AnswerValidator, Lookup
from bokgi.lib.records.model_answers import REJECTED, Attempt
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.core.common import Reason

TOOLS_A_ROUND = 12
PROBLEM_CHARACTERS = 300
LABEL_CHARACTERS = 40


@dataclass
class Conversation:
    """The calls made to one model about one batch of cases."""

    caller: Caller
    definition: Definition
    model: str
    snapshot: Snapshot
    companies: Companies
    lookups: list[Lookup] = field(default_factory=list)
    tool_rounds: int = 0

    async def ask(self, cases: Sequence[Case]) -> AsyncIterator[dict[str, Attempt]]:
        """Yields the model's attempts by case id, as soon as each is settled.

        What was paid for can then be stored before the next call. Answers that fail a check are sent back once.
        """
        waiting = {case.id: case for case in cases}
        question = opening_message(cases)
        for corrected in (False, True):
            reply = await self._answer(question)
            if reply.stop != "answered":
                yield dict.fromkeys(waiting, self._attempt(failure=self._stop_failure(reply)))
                return
            validator = AnswerValidator(self.definition, self.companies, self.lookups)
            accepted, problems = validator.validate(reply.text, waiting)
            yield {name: self._attempt(**vars(item), corrected=corrected) for name, item in accepted.items()}
            waiting = {name: case for name, case in waiting.items() if name in problems}
            if not waiting:
                return
            question = self._correction(waiting, reply.text, problems)
        yield {name: self._rejection(found) for name, found in problems.items()}

    def _correction(self, failed: Mapping[str, Case], reply: str, problems: dict[str, list[str]]) -> str:
        """Returns a new question about the failed cases alone, so that the rest of a batch is not paid for twice."""
        cases = list(failed.values())
        lookups = [lookup for lookup in self.lookups if any(map(lookup.concerns, cases))]
        earlier = {
            "tool_results": {label: result for lookup in lookups for label, result in lookup.shown.items()},
            "earlier_answers": _answers_to(list(failed), reply),
            "problems": problems,
        }
        question = (
            f"{opening_message(cases)}\n\n"
            "You have answered these cases before. Code checked your answers against the data, and they did not pass:\n"
            f"{as_data(earlier)}\n"
            "Answer them again. Leave out whatever the data does not show, and reconsider the verdict if it rested "
            "on that."
        )
        # A model's JSON may spell half of a character, which cannot be sent.
        return question.encode(errors="backslashreplace").decode()

    def _stop_failure(self, reply: Reply) -> Reason:
        """Returns why a reply that did not end as an answer cannot be used."""
        values = {"model": self.model, "stop_reason": reply.stop_reason[:LABEL_CHARACTERS]}
        if reply.stop == "refused" and reply.refusal_category:
            return Reason("model.refused_as", {**values, "category": reply.refusal_category[:LABEL_CHARACTERS]})
        key = "stopped" if reply.stop == "tool_use" else reply.stop
        return Reason(f"model.{key}", {**values})

    def _rejection(self, problems: list[str]) -> Attempt:
        """Returns the attempt of a case whose answer failed its checks twice."""
        named = textwrap.shorten("; ".join(problems), PROBLEM_CHARACTERS, placeholder=" …")
        return self._attempt(failure=Reason(REJECTED, {"model": self.model, "problems": named}))

    def _attempt(self, **fields: Any) -> Attempt:
        """Returns an attempt with these fields, by this model in this run."""
        return Attempt(model=self.model, run_id=self.caller.run_id, **fields)

    async def _answer(self, question: str) -> Reply:
        """Calls the model, runs the tools that it asks for, and returns its first reply that asks for none."""
        definition = self.definition
        steps = self.caller.desk.settings.model_tool_steps
        rounds: list[ToolRound] = []
        while True:
            transcript = Transcript(
                system=definition.system_prompt,
                question=question,
                rounds=rounds,
                reply_type=reply_type(definition.answer),
                tools=[tool_specification(tool) for tool in definition.tools] if steps else [],
                may_use_tools=self.tool_rounds < steps,
            )
            reply = await self.caller.call(self.model, transcript)
            if reply.stop != "tool_use" or not reply.tool_uses or not transcript.may_use_tools:
                return reply
            self.tool_rounds += 1
            rounds.append(ToolRound(reply, [self._run_tool(use, place) for place, use in enumerate(reply.tool_uses)]))

    def _run_tool(self, use: ToolUse, place: int) -> ToolResult:
        """Runs the tool that came `place`-th in a reply, and returns its result or error."""
        tool = use.name
        try:
            if place >= TOOLS_A_ROUND:
                raise ToolError(f"At most {TOOLS_A_ROUND} tools can be used at once.")
            result = as_shown(run_tool(tool, use.arguments, self.definition.tools, self.snapshot))
        except ToolError as error:
            # Looking and finding nothing is a use of the tool too.
            if tool in self.definition.tools and isinstance(use.arguments, dict):
                self.lookups.append(Lookup(tool, use.arguments, {}))
            return ToolResult(use.id, str(error), is_error=True)
        label = f"{tool}_{sum(lookup.tool == tool for lookup in self.lookups if lookup.shown) + 1}"
        self.lookups.append(Lookup(tool, {**use.arguments, **result}, {label: result}))
        return ToolResult(use.id, as_data({label: result}))


def _answers_to(case_ids: Sequence[str], reply: str) -> list[Any]:
    """Returns the reply's answers to these cases as the model wrote them, or none if the reply cannot be read."""
    try:
        return [answer for answer in json.loads(reply)["answers"] if answer["id"] in case_ids]
    except (ValueError, KeyError, TypeError, RecursionError):
        return []
