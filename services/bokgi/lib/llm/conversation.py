"""One model and one batch of cases: its tool rounds, its answers, and one chance to correct them."""

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bokgi.lib.llm.answers import reply_type
from bokgi.lib.llm.caller import Caller
from bokgi.lib.llm.cases import Case, as_data, opening_message
from bokgi.lib.llm.companies import Companies
from bokgi.lib.llm.definitions import Definition
from bokgi.lib.llm.provider import Reply, ToolResult, ToolRound, ToolUse, Transcript
from bokgi.lib.llm.tool_facts import as_facts
from bokgi.lib.llm.tools import ToolError, run_tool, tool_specification
from bokgi.lib.llm.validation import Accepted, AnswerValidator, Failed, Lookup
from bokgi.lib.records.model_answers import REJECTED, Attempt
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.core.common import Reason

TOOLS_A_ROUND = 12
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
            outcomes = validator.validate(reply.text, waiting)
            failed = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Failed)}
            settled = outcomes.keys() if corrected else outcomes.keys() - failed.keys()
            yield {name: self._settle(outcomes[name], corrected) for name in waiting if name in settled}
            waiting = {name: case for name, case in waiting.items() if name not in settled}
            if not waiting:
                return
            question = self._correction(waiting, reply.text, {name: item.problems for name, item in failed.items()})

    def _correction(self, failed: Mapping[str, Case], reply: str, problems: dict[str, list[str]]) -> str:
        """Returns a new question about the failed cases alone, so that the rest of a batch is not paid for twice."""
        cases = list(failed.values())
        lookups = [lookup for lookup in self.lookups if any(map(lookup.concerns, cases))]
        earlier = {
            "tool_results": [lookup.shown for lookup in lookups if lookup.shown],
            "earlier_answers": _answers_to(list(failed), reply),
            "problems": problems,
        }
        question = (
            f"{opening_message(cases)}\n\n"
            "You have answered these cases before. Code checked your answers against the data, and they did not pass:\n"
            f"{as_data(earlier)}\n"
            "Answer them again. Put a reference in the place of each figure, date and name, leave out whatever no fact "
            "shows, and reconsider the verdict if it rested on that."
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

    def _settle(self, outcome: Accepted | Failed, corrected: bool) -> Attempt:
        """Returns a case's last attempt. A verdict stands even if its words do not."""
        if isinstance(outcome, Accepted):
            return self._attempt(**vars(outcome), corrected=corrected)
        if outcome.verdict:
            return self._settle(outcome.verdict, corrected)
        return self._attempt(failure=Reason(REJECTED, {"model": self.model, "problems": f"fault_{outcome.fault}"}))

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
            result = run_tool(tool, use.arguments, self.definition.tools, self.snapshot)
        except ToolError as error:
            # Looking and finding nothing is a use of the tool too.
            if tool in self.definition.tools and isinstance(use.arguments, dict):
                self.lookups.append(Lookup(tool, use.arguments))
            return ToolResult(use.id, str(error), is_error=True)
        label = f"{tool}_{sum(lookup.tool == tool for lookup in self.lookups if lookup.shown) + 1}"
        facts, shown = as_facts(label, result, self.snapshot)
        self.lookups.append(Lookup(tool, use.arguments, facts, shown))
        return ToolResult(use.id, as_data(shown))


def _answers_to(case_ids: Sequence[str], reply: str) -> list[Any]:
    """Returns the reply's answers to these cases as the model wrote them, or none if the reply cannot be read."""
    try:
        return [answer for answer in json.loads(reply)["answers"] if answer["id"] in case_ids]
    except (ValueError, KeyError, TypeError, RecursionError):
        return []
