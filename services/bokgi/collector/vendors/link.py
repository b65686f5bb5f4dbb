"""One sync's line to one vendor: paced, slowed when throttled, retried a few times, and dropped once it is down."""

import datetime as dt
import hashlib
import logging
import re
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypedDict, TypeVar, Unpack
from weakref import WeakSet

import httpx
import polars as pl
import stamina

from bokgi.collector.vendors.access import Access
from bokgi.collector.vendors.failures import (
    Faltered,
    Malformed,
    NotFound,
    Refused,
    Silent,
    Throttled,
    Unreachable,
    VendorFailure,
)
from bokgi.collector.vendors.needs import Need
from bokgi.collector.vendors.pacing import Pace
from bokgi.collector.vendors.profile import VendorProfile
from bokgi.collector.vendors.replies import MAX_DOWNLOAD_BYTES, OVER_THE_LIMIT, WEB_PAGE, Reply
from bokgi.domain.calendar import SEOUL
from bokgi.lib.desk import Desk
from bokgi.lib.store.files import replacing
from bokgi.lib.store.lake.store import Snapshot

T = TypeVar("T")
# Is told what share of a download has arrived.
Watch = Callable[[float], None]
CONNECT_SECONDS = 3
# A whole download may take this many times the silence that is tolerated.
DOWNLOAD_TIMEOUTS = 15
FAILURES_IN_A_ROW = 4
ERROR_NUMBER = re.compile(r"^\[\w+ -?\d+\] ")
USER_AGENT = "Mozilla/5.0 (compatible; bokgi)"

# httpx logs each address with the key in it, and stamina each error before its key is taken out.
logging.getLogger("httpx").setLevel(logging.WARNING)
stamina.instrumentation.set_on_retry_hooks([])
# Loading them takes longer than many a call.
_certificates = cache(httpx.create_ssl_context)


class RequestOptions(TypedDict, total=False):
    """The options of `Link.request` that a GET can have."""

    headers: Mapping[str, str] | None
    host: str | None
    check: Callable[[Reply], object]
    markup: bool
    watch: Watch | None


class Link:
    """Makes one sync's calls to one vendor, and gives its adapter the clock, the keys and the lake."""

    def __init__(self, vendor: VendorProfile, access: Access, desk: Desk) -> None:
        self.vendor = vendor
        self.access = access
        self.desk = desk
        self.calendar = desk.calendar()
        self.cache = desk.settings.home / "cache" / vendor.name
        self.timeout = desk.settings.vendor_timeout_seconds
        self.secrets: set[str] = set()
        """Tokens that the vendor has issued, to be kept out of messages like its keys."""
        self.calls = 0
        self.bytes = 0
        self.for_run = False
        """A discovery is waiting for this sync."""
        self.down: VendorFailure | None = None
        """Why the vendor was dropped for the rest of this sync, if it was."""
        self.progress: Callable[[Need, float], None] = lambda need, share: None
        """For a need that takes minutes."""
        self.peers: Mapping[str, Link] = {}
        """The sync's links to the vendors that are on, for checking one vendor's figures against another's."""
        self._client: httpx.Client | None = None
        self._slots = threading.Semaphore(vendor.concurrency)
        self._lock = threading.Lock()
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._closed = threading.Event()
        self._pace = Pace(access.calls_per_second, desk.settings.retry_delay_seconds)
        self._failures = 0

    def now(self) -> dt.datetime:
        """Returns the desk's time, in Seoul."""
        return self.desk.clock().astimezone(SEOUL)

    def key(self, suffix: str = "KEY") -> str:
        """Returns the value of one of the vendor's credentials, such as KEY or SECRET."""
        return self.access.credentials[suffix]

    def snapshot(self) -> Snapshot:
        """Returns the lake as it is now."""
        return self.desk.lake.snapshot(self.now())

    def listed(self, code: str) -> dict[str, Any]:
        """Returns the stock's row of the instruments table. Raises `NotFound` if it has none."""
        rows = self.snapshot().scan("instruments").filter(pl.col("code") == code).collect()
        if rows.is_empty():
            raise NotFound(f"needs {code} to be in the listing")
        return rows.row(0, named=True)

    def describe(self, error: BaseException) -> str:
        """Returns the error as a short clause that follows the vendor's name, with the keys taken out."""
        text = str(error)
        if not isinstance(error, VendorFailure):
            text = f"sent a reply that cannot be read ({type(error).__name__}: {text})"
        shown = " ".join(self.access.redact(text, *self.secrets).split())
        return "".join(filter(str.isprintable, shown))[:240]

    def is_closed(self) -> bool:
        return self._closed.is_set()

    def close(self) -> None:
        """Ends the calls that are under way or waiting, and refuses further ones."""
        self._closed.set()
        with self._lock:
            # Closing a socket does not wake the thread that waits on it, so Ctrl-C would sit out the timeout.
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            if self._client:
                self._client.close()

    def get(self, path: str, params: Mapping[str, object] | None = None, **options: Unpack[RequestOptions]) -> Reply:
        """Makes a GET request. See `request`."""
        return self.request("GET", path, params, **options)

    def request(
        self,
        method: str,
        path: str,
        params: Mapping[str, object] | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        json: object = None,
        form: Mapping[str, object] | None = None,
        host: str | None = None,
        check: Callable[[Reply], object] = lambda reply: None,
        markup: bool = False,
        watch: Watch | None = None,
    ) -> Reply:
        """Makes one paced and retried request, and returns the reply or raises a `VendorFailure`.

        `check` sees each reply before its status does, and raises for the errors that a vendor puts in the body.

        `host` is for a vendor with a second address. `markup` is for a document that may itself look like a web page,
        which the caller must then tell from a login page.
        """
        url = (self.access.url or host or self.vendor.url) + path

        def once() -> Reply:
            reply = self._exchange(method, url, watch, params=params, headers=headers, json=json, data=form)
            check(reply)
            _check_status(reply)
            if reply.is_web_page and not markup:
                raise Malformed(WEB_PAGE)
            return reply

        return self.call(once)

    def get_once(self, host: str, path: str, params: Mapping[str, str | int], seconds: float | None = None) -> Reply:
        """Makes one try at a side service of the vendor. Its failure neither slows nor drops the vendor itself.

        `seconds` is how long a slow one may take, silent or sending, in place of the usual limits.
        """
        with self._lock:
            self.calls += 1
        reply = self._exchange("GET", (self.access.url or host) + path, None, seconds, params=params)
        _check_status(reply)
        return reply

    def post_once(self, path: str, headers: Mapping[str, str], json: object) -> Reply:
        """Sends one paced POST that is never tried again, and returns the reply whatever its status."""
        self._take_turn()
        return self._exchange("POST", (self.access.url or self.vendor.url) + path, None, headers=headers, json=json)

    def download(self, path: str, read: Callable[[bytes], T], watch: Watch | None = None) -> T:
        """Returns what `read` makes of a large public file, which is fetched only if it has changed.

        The copy is kept once `read` has accepted it.
        """
        copy = self.cache / hashlib.sha256(f"{self.access.url}{path}".encode()).hexdigest()[:24]
        tag, _, cached = copy.read_bytes().partition(b"\n") if copy.exists() else (b"", b"", b"")
        reply = self.get(path, headers={"If-None-Match": tag.decode()} if tag else None, watch=watch)
        if reply.status == 304:
            return read(cached)
        content = read(reply.body)
        if new_tag := reply.headers.get("etag"):
            with replacing(copy) as file:
                file.write(new_tag.encode() + b"\n" + reply.body)
        return content

    def call(self, work: Callable[[], T]) -> T:
        """Makes one call to the vendor, by HTTP or through its own library, paced and retried.

        The vendor is dropped for this sync after a failure that ends it, or after several in a row.
        """
        # The slot is held until the outcome is known, so that no waiting call goes to a vendor that is down.
        with self._slots:
            try:
                answer = self._with_retries(work)
            except VendorFailure as failure:
                with self._lock:
                    if isinstance(failure, Faltered | Malformed):
                        self._failures += 1
                    if failure.ends_vendor or self._failures >= FAILURES_IN_A_ROW:
                        self.down = self.down or failure
                raise
            self._failures = 0
        return answer

    def _with_retries(self, work: Callable[[], T]) -> T:
        """Does the work, and tries again as often as its failure allows."""
        tried = 0

        def worth_retrying(error: BaseException) -> bool:
            if not isinstance(error, VendorFailure) or self.down or self._closed.is_set():
                return False
            return tried < error.tries

        pause = self.desk.settings.retry_delay_seconds
        for attempt in stamina.retry_context(worth_retrying, timeout=None, wait_initial=pause, wait_jitter=pause):
            with attempt:
                tried += 1
                answer = self._at_pace(work)
        return answer

    def _at_pace(self, work: Callable[[], T]) -> T:
        """Does the work in its turn, and again more slowly for as long as the vendor throttles it."""
        while True:
            began = self._take_turn()
            try:
                answer = work()
            except Throttled as throttled:
                if not self._pace.slow_down(began, time.monotonic(), throttled.wait_seconds):
                    raise
            except NotFound:
                self._pace.note_answer(began)
                raise
            else:
                self._pace.note_answer(began)
                return answer

    def _take_turn(self) -> float:
        """Waits for the call's turn, and returns when that came."""
        while not self.down:
            if self._closed.is_set():
                raise Unreachable("was interrupted")
            now = time.monotonic()
            if wait := self._pace.take_turn(now):
                self._closed.wait(wait)
                continue
            with self._lock:
                self.calls += 1
            return now
        raise type(self.down)(str(self.down))

    def _note_socket(self, event: str, info: Mapping[str, Any]) -> None:
        """Remembers each socket that httpx opens, so that `close` can shut it down."""
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._lock:
                self._sockets.add(info["return_value"].get_extra_info("socket"))

    def _exchange(
        self, method: str, url: str, watch: Watch | None, seconds: float | None = None, **request: Any
    ) -> Reply:
        """Sends one request and reads its reply, within the limits of size and time."""
        silence = seconds or self.timeout
        timeout = httpx.Timeout(silence, connect=min(CONNECT_SECONDS, silence))
        with self._lock:
            if self._client is None:
                self._client = httpx.Client(verify=_certificates(), headers={"User-Agent": USER_AGENT})
        deadline = time.monotonic() + (seconds or DOWNLOAD_TIMEOUTS * self.timeout)
        body = bytearray()
        try:
            with self._client.stream(
                method, url, extensions={"trace": self._note_socket}, timeout=timeout, **request
            ) as response:
                size = int(response.headers.get("content-length", 0))
                if size > MAX_DOWNLOAD_BYTES:
                    raise Malformed(OVER_THE_LIMIT)
                for chunk in response.iter_bytes():
                    body += chunk
                    if watch and size:
                        watch(response.num_bytes_downloaded / size)
                    if len(body) > MAX_DOWNLOAD_BYTES:
                        raise Malformed(OVER_THE_LIMIT)
                    if time.monotonic() > deadline or self._closed.is_set():
                        raise Unreachable("is sending too slowly")
                return Reply(response.status_code, response.headers, bytes(body))
        except httpx.ConnectTimeout:
            raise Silent("cannot be reached (the connection timed out)") from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            raise Unreachable(f"cannot be reached ({ERROR_NUMBER.sub('', str(error))})") from None
        except httpx.TimeoutException:
            raise Unreachable(f"did not answer within {silence:g} s") from None
        except httpx.RequestError:
            raise Faltered("cut the download off") from None
        finally:
            with self._lock:
                self.bytes += len(body)


def _stated_wait(reply: Reply) -> float | None:
    """Returns the seconds that Retry-After asks for, whether it gives them as a number or as a date."""
    stated = reply.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", stated):
        return float(stated)
    try:
        # Against the vendor's own clock, as ours may be set to another day.
        wait = parsedate_to_datetime(stated) - parsedate_to_datetime(reply.headers.get("date", ""))
    except (ValueError, TypeError):
        return None
    return max(wait.total_seconds(), 0)


def _check_status(reply: Reply) -> None:
    """Raises the failure that the reply's HTTP status stands for."""
    status = reply.status
    if status == 429 or (status == 503 and _stated_wait(reply)):
        raise Throttled(f"is rate limiting us (HTTP {status})", _stated_wait(reply))
    if status in (401, 403):
        raise Refused(f"refused access (HTTP {status})")
    if status == 404:
        raise NotFound("has no such page (HTTP 404)")
    if status >= 500:
        raise Faltered(f"answered HTTP {status}")
    if status >= 300 and status != 304:
        raise Malformed(f"answered HTTP {status}" + (", a redirect, perhaps to a login page" if status < 400 else ""))
