"""A local server that speaks OpenAI's Chat Completions API, with a scripted model behind it."""

import json

from tests.support.model_server import Call, sound_answer
from tests.support.vendor_server import SECRET, Response, VendorServer

JSON = {"Content-Type": "application/json"}
USAGE = {
    "prompt_tokens": 1500,
    "completion_tokens": 200,
    "total_tokens": 1700,
    "prompt_tokens_details": {"cached_tokens": 500},
}
# The server `open` takes any key, as Ollama does.
KEYS = {"alpha": f"alpha-{SECRET}", "beta": f"beta-{SECRET}=="}
SERVERS = (*KEYS, "open")


def as_call(body):
    """The request as a `Call`, whose first message is the user's."""
    system, *messages = body["messages"]
    return Call({**body, "system": [{"text": system["content"]}], "messages": messages})


def completion(content=None, finish_reason="stop", usage=USAGE, **fields):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **fields},
    }
    return Response({"id": "c1", "object": "chat.completion", "choices": [choice], "usage": usage}, headers=JSON)


def answers(given, **options):
    return completion(json.dumps({"answers": list(given)}, ensure_ascii=False), **options)


def tool_call(name, arguments, **fields):
    return {"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments}, **fields}


def failure(status, text="no", **fields):
    return Response({"error": {"message": text, **fields}}, status, JSON)


class ChatServer(VendorServer):
    """Is each of SERVERS. `script` takes a Call and returns a Response, or None to have each case answered soundly."""

    def __init__(self):
        super().__init__()
        self.script = lambda call: None
        self.handlers = dict.fromkeys(SERVERS, self._handle)

    def url(self, server):
        return f"http://127.0.0.1:{self.http.server_port}/{server}/v1"

    def environment(self):
        return {
            "BOKGI_MODEL_SERVERS": ",".join(f"{server}={self.url(server)}" for server in SERVERS),
            "BOKGI_MODEL_KEYS": ",".join(f"{server}={key}" for server, key in KEYS.items()),
        }

    @property
    def asked(self):
        return [as_call(json.loads(request.body)) for request in self.requests]

    def _handle(self, request):
        if request.path != "/v1/chat/completions":
            return failure(404)
        given = request.headers["Authorization"]
        if request.vendor in KEYS and given != f"Bearer {KEYS[request.vendor]}":
            return failure(401, f"Incorrect API key: {given}")
        call = as_call(json.loads(request.body))
        return self.script(call) or answers(map(sound_answer, call.cases))
