"""A real llama.cpp on loopback, with a model so small that its judgement is nonsense."""

import signal
from contextlib import contextmanager, suppress

import httpx

from tests.support.servers import eventually, free_port, running_process
from tests.support.tools import TOOLS, missing, require

MODEL_FILE = TOOLS / "models" / "smollm2-135m.gguf"
# conda-forge builds llama.cpp without AVX, and one whole prompt then takes 100 s. The server gets every request
# whole, but this template shows the model only the start of each message.
SHORT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content[:200] }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


class Llama:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health", trust_env=False).is_success

    def tokens_written(self):
        """By the server's own count, since it started."""
        lines = httpx.get(f"{self.url}/metrics", trust_env=False).text.splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("llamacpp:tokens_predicted_total "))


@contextmanager
def running_llama():
    program = require("llama-server")
    if not MODEL_FILE.exists():
        missing("the small model is not installed (make small-model)")
    port = free_port()
    command = [program, "--model", MODEL_FILE, "--host", "127.0.0.1", "--port", port, "--offline", "--no-webui"]
    # Two threads wait for each other whenever another test has a core.
    command += ["--ctx-size", 1_024, "--parallel", 1, "--threads", 1, "--temp", 0, "--metrics"]
    command += ["--chat-template", SHORT_TEMPLATE, "--flash-attn", "off"]
    # Otherwise the model repeats itself until every answer is cut off, and none is ever checked.
    command += ["--repeat-penalty", 1.5]
    with running_process(list(map(str, command)), signal.SIGKILL) as server:
        llama = Llama(port)
        eventually(lambda: llama.is_ready() or server.process.poll() is not None, "llama.cpp to start")
        assert server.process.poll() is None, "llama.cpp ended as it started"
        yield llama
