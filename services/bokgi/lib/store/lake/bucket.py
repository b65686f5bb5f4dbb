"""The lake's files in an S3 bucket. Only a process with BOKGI_LAKE_URL imports this."""

import datetime as dt
import re
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.lib.store.lake.cache import FileCache
from bokgi.lib.store.lake.objects import Entry
from bokgi.lib.store.outage import StoreUnavailable

if TYPE_CHECKING:
    from obstore.store import S3Credential

RETRIES = 3
FIRST_BACKOFF = dt.timedelta(seconds=0.1)
RETRY_FOR = dt.timedelta(seconds=5)
CONNECT_TIMEOUT = dt.timedelta(seconds=3)
SILENCE_TIMEOUT = dt.timedelta(seconds=30)
REQUEST_TIMEOUT = dt.timedelta(minutes=5)
PROBE = "conditional-create"
ERROR_CODE = re.compile(r"<Code>(\w+)</Code>")
HTTP_STATUS = re.compile(r"status code: (\d{3})")


@dataclass(frozen=True)
class BucketAccess:
    """All that is needed to reach a bucket, so that obstore looks for nothing itself."""

    url: str
    endpoint: str
    region: str
    key: str = field(repr=False)
    secret: str = field(repr=False)
    token: str | None = field(default=None, repr=False)


class Bucket:
    """Objects under a prefix of a bucket. Whatever keeps a request from its answer raises StoreUnavailable."""

    def __init__(self, access: BucketAccess, cache: FileCache) -> None:
        self.access = access
        self.cache = cache
        try:
            self._store = _open_store(access)
        except BaseError as error:
            # The settings have been checked, so what is left is the client's need for certificates, even without TLS.
            raise BadInput("error.bucket_no_client") from error
        self._is_probed = False

    def place(self, name: str = "") -> str:
        return f"{self.access.url}/{name}".rstrip("/")

    def get(self, name: str) -> bytes | None:
        with self._requesting():
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None

    def put(self, name: str, content: bytes) -> None:
        self._require_conditional_create()
        with self._requesting():
            # In one request, as a killed upload in parts would leave them where no listing shows them.
            self._store.put(name, content, use_multipart=False)

    def create(self, name: str, content: bytes) -> bool:
        self._require_conditional_create()
        for tries in range(RETRIES):
            if self._put_if_absent(name, content):
                return True
            # A request that is sent again can meet its own first try.
            if (found := self.get(name)) is not None:
                return found == content
            # Amazon also refuses a create while another is under way, which may yet fail.
            time.sleep(FIRST_BACKOFF.total_seconds() * 2**tries)
        raise self._unavailable(sentence("error.bucket_answered", answer="409"))

    def list(self, folder: str = "") -> dict[str, Entry]:
        with self._requesting():
            listed = self._store.list(folder or None).collect()
        return {item["path"]: Entry(item["size"], item["last_modified"].timestamp()) for item in listed}

    def delete(self, names: Collection[str]) -> None:
        with self._requesting():
            self._store.delete(sorted(names))

    def local_path(self, name: str) -> Path:
        return self.cache.use(name)

    def keep_local(self, name: str, content: bytes) -> None:
        self.cache.add(name, content)

    def _put_if_absent(self, name: str, content: bytes) -> bool:
        with self._requesting():
            try:
                self._store.put(name, content, mode="create")
            except AlreadyExistsError:
                return False
        return True

    def _require_conditional_create(self) -> None:
        """Raises BadInput if the server creates one name twice, and so would let two writers both commit."""
        if not self._is_probed:
            if all(self._put_if_absent(PROBE, uuid.uuid4().bytes) for _ in range(2)):
                raise BadInput("error.bucket_not_conditional", endpoint=self.access.endpoint)
            self._is_probed = True

    @contextmanager
    def _requesting(self) -> Iterator[None]:
        """Raises a failed request as StoreUnavailable. The server's words are left out, as they may quote the key."""
        try:
            yield
        except (BaseError, OSError) as error:
            raise self._unavailable(_cause(str(error))) from None

    def _unavailable(self, cause: Sentence) -> StoreUnavailable:
        return StoreUnavailable("error.lake_unavailable", url=self.place(), endpoint=self.access.endpoint, cause=cause)


def _open_store(access: BucketAccess) -> S3Store:
    """Returns obstore's client. It fills whatever it is not told from AWS_* variables."""
    url = urlsplit(access.url)
    credential: S3Credential = {
        "access_key_id": access.key,
        "secret_access_key": access.secret,
        "token": access.token,
        "expires_at": None,
    }
    return S3Store(
        url.netloc,
        prefix=url.path.strip("/") or None,
        endpoint=access.endpoint,
        aws_endpoint_url_s3=access.endpoint,
        region=access.region,
        access_key_id=access.key,
        secret_access_key=access.secret,
        # The one way to say that there is no token, so that AWS_SESSION_TOKEN is not sent with another's key.
        credential_provider=lambda: credential,
        conditional_put="etag",
        skip_signature=False,
        virtual_hosted_style_request=False,
        client_options={
            "allow_http": access.endpoint.startswith("http://"),
            "connect_timeout": CONNECT_TIMEOUT,
            "read_timeout": SILENCE_TIMEOUT,
            "timeout": REQUEST_TIMEOUT,
        },
        retry_config={
            "max_retries": RETRIES,
            "retry_timeout": RETRY_FOR,
            "backoff": {"init_backoff": FIRST_BACKOFF, "max_backoff": RETRY_FOR / RETRIES, "base": 2},
        },
    )


def _cause(text: str) -> Sentence:
    """Returns why a request failed, with the fix, from the text of obstore's error."""
    status = HTTP_STATUS.search(text)
    code = ERROR_CODE.search(text)
    if status is None:
        return sentence("error.bucket_silent")
    answer = f"{status[1]} {code[1]}" if code else status[1]
    if "NoSuchBucket" in answer:
        return sentence("error.bucket_missing")
    return sentence("error.bucket_refused" if status[1] in ("401", "403") else "error.bucket_answered", answer=answer)
