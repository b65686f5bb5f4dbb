"""Opening the lake that BOKGI_LAKE_URL names."""

import hashlib
import os
import re

from bokgi.domain.errors import BadInput
from bokgi.lib.settings import Settings, checked_url
from bokgi.lib.store.lake.bucket import Bucket, BucketAccess
from bokgi.lib.store.lake.cache import FileCache
from bokgi.lib.store.lake.store import Lake

BUCKET_URL = re.compile(r"s3://[a-z0-9][a-z0-9.-]+(/\w[\w.=-]*)*", re.ASCII)
# These go into a header, which anything else would break.
HEADER_TEXT = re.compile(r"[!-~]+")


def open_bucket_lake(settings: Settings) -> Lake:
    """Returns the lake in the bucket, with its cache in the home. Nothing is requested yet."""
    access = bucket_access(settings)
    name = hashlib.sha256(f"{access.endpoint} {access.url}".encode()).hexdigest()[:12]
    cache = FileCache(settings.home / "cache" / "lake" / name, settings.lake_cache_megabytes * 10**6)
    return Lake(cache.root, Bucket(access, cache))


def bucket_access(settings: Settings) -> BucketAccess:
    """Returns how to reach the bucket. Raises BadInput that names a setting that is missing or wrong."""
    url = (settings.lake_url or "").rstrip("/")
    if not BUCKET_URL.fullmatch(url):
        raise BadInput("error.lake_url_malformed")
    endpoint = _required("ENDPOINT", settings.lake_endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    # Errors name the endpoint, so it may hold no password.
    if "@" in endpoint:
        raise BadInput("error.setting_not_address", setting="BOKGI_LAKE_ENDPOINT")
    endpoint = checked_url(endpoint, "BOKGI_LAKE_ENDPOINT")
    region = _required("REGION", settings.lake_region, "AWS_REGION", "AWS_DEFAULT_REGION")
    # A key and its secret come from the same pair of variables.
    if settings.lake_key or settings.lake_secret:
        key = _required("KEY", settings.lake_key.get_secret_value() if settings.lake_key else None)
        secret = _required("SECRET", settings.lake_secret.get_secret_value() if settings.lake_secret else None)
        return BucketAccess(url, endpoint, region, key, secret)
    key = _required("KEY", None, "AWS_ACCESS_KEY_ID")
    secret = _required("SECRET", None, "AWS_SECRET_ACCESS_KEY")
    return BucketAccess(url, endpoint, region, key, secret, os.environ.get("AWS_SESSION_TOKEN", "").strip() or None)


def _required(suffix: str, given: str | None, *aws_names: str) -> str:
    """Returns the value of BOKGI_LAKE_`suffix`, or else that of the first of the AWS variables that has one."""
    names = " / ".join((f"BOKGI_LAKE_{suffix}", *aws_names))
    value = next(filter(None, (given, *map(os.environ.get, aws_names))), None)
    if value is None:
        raise BadInput("error.lake_setting_missing", names=names)
    if not HEADER_TEXT.fullmatch(value):
        raise BadInput("error.lake_setting_malformed", names=names)
    return value
