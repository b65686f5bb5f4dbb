"""A local server that speaks the Messages API, with a scripted model behind it."""

import json
import re
from dataclasses import dataclass

from tests.support.vendor_server import SECRET, Response, VendorServer

KEY = f"sk-ant-{SECRET}"
USAGE = {"input_tokens": 1000, "output_tokens": 200, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 500}


def data_in(text):
    return json.loads(re.search(r"<data>\n(.*)\n</data>", text)[1])


def values_of(shown):
    """The values of a case's or a tool result's facts, by id."""
    return {row[0]: row[2] for rows in shown["facts"].values() for row in rows}


def first_fact(case):
    return next(iter(values_of(case)))


def names_in(value):
    """What a guide may name: the keys of a case at any depth, and the parts of its ids and its checks."""
    if isinstance(value, list):
        return set().union(*map(names_in, value))
    if not isinstance(value, dict):
        return set()
    keys = [*value, *(values_of(value) if "facts" in value else ()), value.get("route", "")]
    return set(re.findall(r"\w+", " ".join(keys))) | names_in(list(value.values()))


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
        """Each case's setting, together with the value of each of its facts by id."""
        return [values_of(case) | case for case in data_in(self.body["messages"][0]["content"])["cases"]]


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
    answer = {"id": case["id"], "evidence": [first_fact(case)], "confidence": "MED"}
    answer["summary"] = saying("The figures decide it.")
    if "candidates" in case:
        picks = [candidate["code"] for candidate in case["candidates"][: case["max_picks"]]]
        return {**answer, "verdict": "POSITIVE", "picks": picks, **changes}
    if "explanations" in case:
        first = case["explanations"][0]
        return {**answer, "verdict": first["root_cause"], "at_fault": first["at_fault"], **changes}
    if "latest_picks" in case:
        return {**answer, "verdict": "INCONCLUSIVE", "lessons": [saying("Watch the run-ups.")], **changes}
    if "alpha" in case:
        return {
            **answer,
            "verdict": "WARN" if case["halted"] or case["current_ret"] is None else "HOLD",
            **changes,
        }
    return {**answer, "verdict": _by_routes(case), **changes}


def _by_routes(case):
    is_open = [route["open"] for route in case["routes"]]
    if "s308_regime_cell" in case:
        return {None: "UNKNOWN", "L_DOWN_S_UP_TopWarning": "NEGATIVE"}.get(case["s308_regime_cell"], "POSITIVE")
    if not case.get("has_30min", True):
        return "UNAVAILABLE"
    if True not in is_open:
        is_unknown = None in is_open or ("theme_rank" in case and None in case["routes"][0]["checks"].values())
        return "UNKNOWN" if is_unknown else "NEGATIVE"
    return "NEUTRAL" if "ea_z_cs" in case and not is_open[0] else "POSITIVE"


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
