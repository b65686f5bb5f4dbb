"""Calling KIS: the token that every process shares, and the errors that come in the body."""

import datetime as dt
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Generic, TypeVar

from filelock import FileLock
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from bokgi.collector.vendors.failures import Faltered, Malformed, Refused, Throttled, VendorFailure
from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.profile import VendorProfile
from bokgi.collector.vendors.replies import Reply
from bokgi.collector.vendors.reply_fields import Day
from bokgi.domain.calendar import SEOUL
from bokgi.lib.store.files import replacing

SERVICES = "/uapi/domestic-stock/v1"
TRANSACTIONS = {
    "inquire-daily-itemchartprice": "FHKST03010100",
    "inquire-daily-indexchartprice": "FHKUP03500100",
    "inquire-time-dailychartprice": "FHKST03010230",
    "investor-trade-by-stock-daily": "FHPTJ04160001",
    "inquire-investor-daily-by-market": "FHPTJ04040000",
    "daily-short-sale": "FHPST04830000",
    "mktfunds": "FHKST649100C0",
}
# For one key, and for the balance across all customers.
TOO_MANY_CALLS = ("EGW00201", "EGW00215")
BAD_KEY = ("EGW00103", "EGW00105", "EGW00213", "EGW02004")
DATA_CHANGED = "SYDB0050"
MORE_TO_COME = ("F", "M")
TOKEN_TOO_SOON = "EGW00133"
TOKEN_INVALID_OR_EXPIRED = ("EGW00121", "EGW00122", "EGW00123")
TOKEN_INTERVAL_SECONDS = 60
RENEWED_EARLY = dt.timedelta(minutes=5)
Row = TypeVar("Row", bound=BaseModel)


class KeyRefused(Refused):
    """KIS does not accept the key, so nothing more is asked of it.

    Every kind needs the one token, and KIS takes one request for it a minute.
    """

    ends_vendor = True


class TokenLapsed(VendorFailure):
    """KIS no longer accepts the token. That is worth one new token."""


class DataChanged(VendorFailure):
    """A list changed between two of its pages."""


class Token(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", repr=False)
    # In Seoul. `expires_in` misleads, since asking again within six hours returns the same token.
    access_token_token_expired: dt.datetime

    def is_fresh(self, now: dt.datetime) -> bool:
        """Whether the token is good for a few more minutes."""
        return now + RENEWED_EARLY < self.access_token_token_expired.replace(tzinfo=SEOUL)


class Status(BaseModel):
    result: str | None = Field(None, alias="rt_cd")
    code: str = Field("", validation_alias=AliasChoices("msg_cd", "error_code"))
    text: str = Field("", validation_alias=AliasChoices("msg1", "error_description"))


class Dated(BaseModel):
    date: Day = Field(validation_alias=AliasChoices("stck_bsop_date", "bsop_date"))


def unpadded(rows: object) -> object:
    """Returns the list without its padding: rows that are empty, or whose every field is."""
    if not isinstance(rows, list):
        return rows
    return [row for row in rows if not isinstance(row, dict) or any(row.values())]


class Output(BaseModel, Generic[Row]):
    rows: Annotated[list[Row], BeforeValidator(unpadded)] = Field(validation_alias=AliasChoices("output2", "output"))


class ScheduleOutput(BaseModel, Generic[Row]):
    rows: Annotated[list[Row], BeforeValidator(unpadded)] = Field(validation_alias=AliasChoices("output1", "output"))


def _raise_reported_failure(vendor: VendorProfile, reply: Reply) -> None:
    """Raises the failure that the reply reports."""
    try:
        status = reply.json(Status)
    except Malformed:
        return
    message = f"{status.code}: {status.text}"
    if status.code in TOO_MANY_CALLS:
        raise Throttled(f"is rate limiting us ({message})")
    if status.code == TOKEN_TOO_SOON:
        raise Throttled("issues one token a minute, and has just issued one for this key", TOKEN_INTERVAL_SECONDS)
    if status.code in TOKEN_INVALID_OR_EXPIRED:
        raise TokenLapsed(message)
    if status.code == DATA_CHANGED:
        raise DataChanged(message)
    if status.code in BAD_KEY or (status.code and reply.status in (401, 403)):
        raise KeyRefused(f"does not accept {vendor.setting('KEY')} and {vendor.setting('SECRET')} ({message})")
    if status.result not in (None, "0"):
        failure = Faltered if reply.status >= 500 else VendorFailure
        raise failure(f"rejected the request ({message})")


def _credentials(link: Link) -> dict[str, str]:
    """Returns the key and the secret, under KIS's names for them."""
    return {"appkey": link.key(), "appsecret": link.key("SECRET")}


def _get_token(link: Link, lapsed: str | None = None) -> str:
    """Returns the stored token, or a new one if that is about to expire or is the `lapsed` one.

    The file is read first, because another process may have renewed it already.
    """
    owner = hashlib.sha256(f"{link.access.url or link.vendor.url} {link.key()}".encode()).hexdigest()[:24]
    path = link.cache / f"{owner}.token"
    token = None
    link.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, ValidationError):
            token = Token.model_validate_json(path.read_bytes())
        if token is None or token.access_token == lapsed or not token.is_fresh(link.now()):
            request = {"grant_type": "client_credentials", **_credentials(link)}
            check = partial(_raise_reported_failure, link.vendor)
            token = link.request("POST", "/oauth2/tokenP", json=request, check=check).json(Token)
            with replacing(path) as file:
                file.write(token.model_dump_json().encode())
    link.secrets.add(token.access_token)
    return token.access_token


def quote(link: Link, name: str, **fields: str) -> Reply:
    """Calls one of KIS's quotation services.

    Each field goes without its prefix: `INPUT_ISCD` is sent as FID_INPUT_ISCD.
    """
    params = {f"FID_{field}": value for field, value in fields.items()}
    return call_service(link, f"quotations/{name}", TRANSACTIONS[name], params)


def _headers(link: Link, token: str, transaction: str) -> dict[str, str]:
    return {
        **_credentials(link),
        "authorization": f"Bearer {token}",
        "tr_id": transaction,
        "custtype": "P",
        "content-type": "application/json; charset=utf-8",
    }


def post_once(link: Link, path: str, transaction: str, body: Mapping[str, str]) -> Reply:
    """Makes one try at a call that changes something, and returns the reply whatever it says."""
    return link.post_once(f"{SERVICES}/{path}", _headers(link, _get_token(link), transaction), body)


def call_service(
    link: Link, path: str, transaction: str, params: Mapping[str, str], *, continued: bool = False
) -> Reply:
    """Reads from one of KIS's services for Korean stocks, and renews the token once if it has lapsed.

    `continued` asks for a list's next page.
    """

    def ask(token: str) -> Reply:
        headers = _headers(link, token, transaction) | ({"tr_cont": "N"} if continued else {})
        check = partial(_raise_reported_failure, link.vendor)
        return link.get(f"{SERVICES}/{path}", params, headers=headers, check=check)

    token = _get_token(link)
    with suppress(TokenLapsed):
        return ask(token)
    try:
        return ask(_get_token(link, lapsed=token))
    except TokenLapsed as failure:
        link.down = KeyRefused(f"does not accept the token that it has just issued ({failure})")
        raise link.down from None
