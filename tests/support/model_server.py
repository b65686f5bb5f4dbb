"""A local server that speaks the Messages API, with a scripted model behind it."""

import json
import re
from dataclasses import dataclass

from tests.support.vendor_server import SECRET, Response, VendorServer

KEY = f"sk-ant-{SECRET}"
USAGE = {"input_tokens": 1000, "output_tokens": 200, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 500}


def data_in(text):
    return json.loads(re.search(r"<data>\n(.*)\n</data>", text)[1])


@dataclass
class Call:
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def question(self):
        return re.search(r"# Your question\n\n(.*)", self.body["system"][0]["text"])[1]

    @property
    def verdicts(self):
        schema = self.body["output_config"]["format"]["schema"]
        return next(part for part in schema["$defs"].values() if "verdict" in part["properties"])["properties"][
            "verdict"
        ]["enum"]

    @property
    def problems(self):
        """What was sent back, by case, if this call is a correction."""
        return self.earlier.get("problems")

    @property
    def earlier(self):
        """A correction's `tool_results`, `earlier_answers` and `problems`, which follow its cases."""
        after_cases = self.body["messages"][0]["content"].partition("</data>")[2]
        return data_in(after_cases) if "<data>" in after_cases else {}

    @property
    def tool_results(self):
        last = self.body["messages"][-1]["content"]
        return [] if isinstance(last, str) else last

    @property
    def cases(self):
        return data_in(self.body["messages"][0]["content"])["cases"]


def message(*content, stop_reason="end_turn", usage=USAGE):
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    body = {"id": "msg_1", "type": "message", "role": "assistant", "model": "local", "content": blocks}
    return Response({**body, "stop_reason": stop_reason, "usage": usage}, headers={"Content-Type": "application/json"})


def reply(answers, **options):
    return message(json.dumps({"answers": list(answers)}, ensure_ascii=False), **options)


def use_tool(name, **arguments):
    return message({"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments}, stop_reason="tool_use")


def error(status, text="no", **headers):
    body = {"type": "error", "error": {"type": "api_error", "message": text}}
    return Response(body, status, {"Content-Type": "application/json", **headers})


def saying(text, ko="근거가 충분합니다."):
    return {"en": text, "ko": ko}


def sound_answer(case, **changes):
    """What a careful model might say of one of D1 to D9's cases: it goes along with the thresholds."""
    answer = {"id": case["id"], "evidence": [{"field": "date", "value": case["date"]}], "confidence": "MED"}
    answer["reasoning"] = saying(f"The figures of {case['date']} decide it.")
    if "candidates" in case:
        picks = [candidate["code"] for candidate in case["candidates"][: case["strategy"]["max_picks"]]]
        return {**answer, "verdict": "POSITIVE", "picks": picks, **changes}
    if "explanations" in case:
        first = case["explanations"][0]
        return {**answer, "verdict": first["root_cause"], "at_fault": first["at_fault"], **changes}
    if "latest_picks" in case:
        return {**answer, "verdict": "INCONCLUSIVE", "lessons": [saying("Watch the run-ups.")], **changes}
    if "pnl" in case:
        return {
            **answer,
            "verdict": "WARN" if case["halted"] or case["pnl"]["current_ret"] is None else "HOLD",
            **changes,
        }
    return {**answer, "verdict": _by_checks(case), **changes}


def _by_checks(case):
    passed = [check["passed"] for check in case["checks"]]
    if "context" in case:
        return {None: "UNKNOWN", "L_DOWN_S_UP_TopWarning": "NEGATIVE"}.get(
            case["context"]["s308_regime_cell"], "POSITIVE"
        )
    if "availability" in case and not case["availability"]["has_30min"]:
        return "UNAVAILABLE"
    if passed[0] is None or ("leadership" in case and None in passed):
        return "UNKNOWN"
    if "availability" in case:
        return "POSITIVE" if any(passed[:2]) and all(passed[2:]) else "NEGATIVE"
    if "ea_metrics" in case:
        return "POSITIVE" if passed[0] else "NEUTRAL" if passed[1] else "NEGATIVE"
    holds = passed[0] and any(passed[1:]) if case["checks"][0]["name"] == "run" else all(passed)
    return "POSITIVE" if holds else "NEGATIVE"


class ModelServer(VendorServer):
    """`script` takes a Call and returns a Response, or None to have `answer` answer each case."""

    def __init__(self):
        super().__init__()
        self.script, self.answer = lambda call: None, sound_answer
        self.handlers["anthropic"] = self._handle

    def environment(self):
        url = f"http://127.0.0.1:{self.http.server_port}/anthropic"
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "NO_PROXY": "127.0.0.1"}

    @property
    def asked(self):
        return [Call(json.loads(request.body)) for request in self.requests]

    def _handle(self, request):
        if request.path != "/v1/messages" or request.headers["Authorization"] != f"Bearer {KEY}":
            return error(401, "invalid API key")
        call = Call(json.loads(request.body))
        return self.script(call) or reply(map(self.answer, call.cases))
