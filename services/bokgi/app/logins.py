"""Who may read the web desk and act on it.

There is one secret, the token. A session or a login link is an expiry and an id signed with it, so every copy of the
gateway accepts those of the others, and a new token ends them all. Logging out, or following a link, records the id in
the journal, and no copy accepts it again. Expiry goes by the real time, whatever BOKGI_CLOCK says.

Each form carries such an id too, which sending it spends. So a double tap records one trade.
"""

import datetime as dt
import hashlib
import hmac
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock

from bokgi.domain.errors import BadInput
from bokgi.lib.clock import system_clock
from bokgi.lib.desk import Desk
from bokgi.lib.records import logins
from bokgi.lib.settings import Settings

LoginKind = Literal["session", "link", "form"]
TOKEN_FILE = "gateway-token"
SHORTEST_TOKEN = 16
LIFETIMES = {"session": dt.timedelta(days=30), "link": dt.timedelta(minutes=15), "form": dt.timedelta(days=30)}


def token_of(settings: Settings) -> tuple[str, str]:
    """Returns the token, and where a person finds it. Without one in the settings, a file in the home has it."""
    if settings.gateway_token:
        token = settings.gateway_token.get_secret_value().strip()
        place = "BOKGI_GATEWAY_TOKEN"
    else:
        token = _read_or_create_token(settings.home / TOKEN_FILE)
        place = str(settings.home / TOKEN_FILE)
    if len(token) < SHORTEST_TOKEN or not token.isascii():
        raise BadInput("error.web_short_token", place=place, length=SHORTEST_TOKEN)
    return token, place


def _read_or_create_token(path: Path) -> str:
    # Two gateways that start together must not each make their own.
    with FileLock(path.parent / "cache" / f"{path.name}.lock"):
        path.touch(0o600)
        path.chmod(0o600)
        if not path.stat().st_size:
            path.write_text(secrets.token_urlsafe(32) + "\n")
        return path.read_text("utf-8-sig", errors="replace").strip()


def same_secret(given: str, expected: str) -> bool:
    """Compares in constant time, so that timing gives nothing away."""
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


@dataclass(frozen=True)
class Login:
    """What a session's cookie or a login link says, without its signature."""

    id: str
    expires_at: dt.datetime


@dataclass(frozen=True)
class Access:
    """Signs and checks sessions and login links with the desk's token."""

    desk: Desk
    token: str = field(repr=False)
    demo: bool = False
    """The demo may share the real desk's token but not its journal, so neither accepts what the other has signed."""

    @property
    def cookie(self) -> str:
        """Returns the name of the session's cookie, which differs from desk to desk.

        A browser shares cookies between ports, and the demo must not log its user out of the real desk.
        """
        return f"bokgi-{self._sign('cookie')[:8]}"

    def is_token(self, given: str) -> bool:
        return same_secret(given.strip(), self.token)

    def is_bearer(self, authorization: str) -> bool:
        """Returns whether this Authorization header holds the token."""
        scheme, _, given = authorization.partition(" ")
        return scheme.lower() == "bearer" and self.is_token(given)

    def issue(self, kind: LoginKind, now: dt.datetime | None = None) -> str:
        """Returns a new signed session or link."""
        body = f"{((now or system_clock()) + LIFETIMES[kind]).timestamp():.0f}.{secrets.token_hex(8)}"
        return f"{body}.{self._sign(kind, body)}"

    def is_valid(self, kind: LoginKind, signed: str) -> bool:
        """Returns whether the session or link is ours, and has neither expired nor been spent."""
        login = self._verify(kind, signed)
        return login is not None and not logins.is_spent(self.desk.journal, login.id)

    def spend(self, kind: LoginKind, signed: str) -> bool:
        """Ends the session or link on every copy of the gateway. Returns whether it was valid until this call."""
        login = self._verify(kind, signed)
        return login is not None and logins.spend(self.desk.journal, login.id, login.expires_at)

    def renew_form(self, signed: str) -> None:
        """Lets a form that changed nothing be sent again."""
        if form := self._verify("form", signed):
            logins.forget(self.desk.journal, form.id)

    def form_token(self, session: str) -> str | None:
        """Returns what this session's forms must carry, or None if the session is forged or has expired.

        It does not read the journal, because the page that says that the journal is down has a form too.
        """
        return self._sign("csrf", session) if self._verify("session", session) else None

    def _verify(self, kind: LoginKind, signed: str) -> Login | None:
        """Returns the login if its signature is ours and it has not expired."""
        body, _, signature = signed.rpartition(".")
        if not same_secret(signature, self._sign(kind, body)):
            return None
        expiry, _, login_id = body.partition(".")
        expires_at = dt.datetime.fromtimestamp(int(expiry), dt.UTC)
        return Login(login_id, expires_at) if system_clock() < expires_at else None

    def _sign(self, *parts: str) -> str:
        """Returns the parts' HMAC under the token, in hex. A demo signs with a different key."""
        key = f"{self.token}\ndemo" if self.demo else self.token
        return hmac.new(key.encode(), "\n".join(parts).encode(errors="replace"), hashlib.sha256).hexdigest()
