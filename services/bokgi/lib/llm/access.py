"""Which server each model of the chain is on, and whether it can be asked at all."""

import os
from dataclasses import dataclass, field

from bokgi.domain.errors import BadInput
from bokgi.lib.settings import Settings, checked_url, is_loopback
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import Judge


@dataclass(frozen=True)
class Server:
    """Where a model is asked: a server from BOKGI_MODEL_SERVERS, or Anthropic's, which has no name."""

    name: str | None
    url: str | None
    """None is Anthropic's own address."""
    key: str | None = field(repr=False)

    @property
    def is_anthropic(self) -> bool:
        return self.name is None

    @property
    def is_local(self) -> bool:
        return is_loopback(self.url or "")

    @property
    def lacks_key(self) -> bool:
        """Whether a key is known to be missing. Many other servers need none."""
        return self.is_anthropic and self.key is None

    def model_id(self, model: str) -> str:
        """Returns the name by which this server knows a model of the chain."""
        return model if self.is_anthropic else model.removeprefix(f"{self.name}/")

    def unavailable_reason(self, *, online: bool) -> Reason | None:
        """Returns why this server cannot be asked, or None if it can.

        Offline means that nothing leaves this machine, so a server that runs on it may still be asked.
        """
        if self.lacks_key:
            return Reason("model.no_key")
        if not online and not self.is_local:
            return Reason("model.offline")
        return None


def chain_servers(settings: Settings) -> dict[str, Server]:
    """Returns the server of each model to try, in order. `ollama/qwen3` is on the server named `ollama`."""
    urls = settings.model_server_urls
    keys = settings.model_server_keys
    servers = {}
    for model in settings.model_chain:
        name, slash, _ = model.partition("/")
        if slash and name in urls:
            servers[model] = Server(name, urls[name], keys.get(name))
        else:
            servers[model] = _anthropic()
    return servers


def _anthropic() -> Server:
    """Returns Anthropic's server, from ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY. Raises BadInput if one is wrong."""
    key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise BadInput("error.api_key_malformed")
    if not key:
        return Server(None, None, None)
    url = os.environ.get("ANTHROPIC_BASE_URL", "").strip()
    return Server(None, checked_url(url, "ANTHROPIC_BASE_URL") if url else None, key)


def has_model(settings: Settings, *, online: bool = True) -> bool:
    """Returns whether some model of the chain can be asked."""
    return any(server.unavailable_reason(online=online) is None for server in chain_servers(settings).values())


def default_judge(settings: Settings, *, online: bool) -> Judge:
    """Returns the judge for a request that names none: the configured one, or hybrid if a model can be asked."""
    return settings.judge or ("hybrid" if has_model(settings, online=online) else "rules")
