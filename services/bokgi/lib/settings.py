"""Settings, from BOKGI_* environment variables."""

import datetime as dt
import hashlib
import os
import re
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bokgi.domain.calendar import FIRST_YEAR, SEOUL
from bokgi.domain.errors import BadInput
from bokgi.domain.parsing import InvalidValue
from bokgi_contracts.core.runs import Judge

Language = Literal["en", "ko"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
# Where the holiday library's KRX calendar ends.
LAST_CLOCK_YEAR = 2100
NAMED_VALUE = re.compile(r"([\w.-]+)=([!-~]+)", re.ASCII)
ACCOUNT_NUMBER = re.compile(r"([0-9]{8})-?([0-9]{2})")
VENDOR_SETTING = re.compile(
    r"BOKGI_(?!NATS_|JOURNAL_|LAKE_|TELEGRAM_)(\w+_(KEY|SECRET|CONTACT|PLATFORM|URL)|CHAIN_\w+|VENDORS_OFF)"
)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    home: Path = Field(default_factory=lambda: user_data_path("bokgi", appauthor=False))
    lang: Language = "en"
    clock: dt.datetime | None = None
    """The instant at which the product's clock starts, to try it on past data."""
    # Either address may hold a password.
    nats_url: SecretStr | None = None
    journal_url: SecretStr | None = None
    lake_url: str | None = None
    lake_endpoint: str | None = None
    lake_region: str | None = None
    lake_key: SecretStr | None = None
    lake_secret: SecretStr | None = None
    lake_cache_megabytes: int = Field(default=2_048, ge=1, le=10_000_000)
    gateway_token: SecretStr | None = None
    web_hosts: str = ""
    """Names, parted by commas, under which the web desk answers beside the machine's own."""
    stream_hours: float = Field(default=24, ge=1, le=8_760)
    stream_megabytes: int = Field(default=512, ge=16, le=1_000_000)
    offline: bool = False
    watch: str = ""
    """Stocks, parted by commas, whose news, flows and filings every sync fetches."""
    history_years: int = Field(default=3, ge=1, le=30)
    vendors_off: str = ""
    vendor_timeout_seconds: float = Field(default=20, gt=0, le=600)
    sync_deadline_seconds: float = Field(default=3_600, gt=0, le=86_400)
    run_deadline_seconds: float = Field(default=300, gt=0, le=86_400)
    runs_at_once: int = Field(default=4, ge=1, le=64)
    sweep_seconds: float = Field(default=2, gt=0, le=3_600)
    ack_wait_seconds: float = Field(default=15, ge=1, le=3_600)
    retry_delay_seconds: float = Field(default=0.5, ge=0, le=3_600)

    schedule: bool | Literal["online"] = False
    """With "online", it is kept unless the desk is offline, where no new day's data would come."""
    catch_up_days: int = Field(default=7, ge=0, le=14)
    telegram_token: SecretStr | None = None
    telegram_chat: SecretStr | None = None
    telegram_url: SecretStr = SecretStr("https://api.telegram.org")
    slack_webhook: SecretStr | None = None
    notify_timeout_seconds: float = Field(default=20, gt=0, le=60)

    judge: Judge | None = None
    models: str = Field(default="claude-sonnet-5-5,claude-haiku-5-5", pattern=r"[^\s,]")
    model_servers: str = ""
    """OpenAI-compatible servers, as `name=address`, parted by commas."""
    model_keys: SecretStr | None = None
    """Their keys, as `name=key`, parted by commas."""
    model_effort: Literal["default", Effort] = "medium"
    model_max_tokens: int = Field(default=16_000, ge=256, le=128_000)
    model_tool_steps: int = Field(default=2, ge=0, le=20)
    model_concurrency: int = Field(default=4, ge=1, le=32)
    model_call_seconds: float = Field(default=240, gt=0, le=3_600)
    model_run_seconds: float = Field(default=1_800, gt=0, le=86_400)
    model_knowledge_cutoff: dt.date = dt.date(2026, 6, 30)
    budget_run_calls: int = Field(default=100, ge=0)
    budget_run_usd: float = Field(default=3, ge=0, le=100_000)
    budget_day_usd: float = Field(default=10, ge=0, le=100_000)
    research_weights: str = ""
    research_vote: Literal["weighted", "unanimous"] | None = None
    debate_rounds: int | None = Field(default=None, ge=1, le=6)
    risk_rounds: int | None = Field(default=None, ge=1, le=6)
    recall_count: int | None = Field(default=None, ge=0, le=20)
    analyst_seconds: float = Field(default=60, gt=0, le=3_600)

    follow: str | None = None
    """A strategy to follow, unless `bokgi follow` has chosen one of its kind."""
    fee_krw: Decimal = Field(default=Decimal("0.00015"), ge=0, le=0.05)
    fee_usd: Decimal = Field(default=Decimal("0.0025"), ge=0, le=0.05)
    withholding: Decimal = Field(default=Decimal("0.154"), ge=0, le=0.5)
    risk_per_trade: Decimal = Field(default=Decimal("0.01"), gt=0, le=1)
    max_position: Decimal = Field(default=Decimal("0.1"), gt=0, le=1)
    max_theme: Decimal = Field(default=Decimal("0.25"), gt=0, le=1)
    max_heat: Decimal = Field(default=Decimal("0.06"), gt=0, le=1)
    max_traded_share: Decimal = Field(default=Decimal("0.01"), gt=0, le=1)
    max_daily_loss: Decimal = Field(default=Decimal("0.03"), gt=0, le=1)
    cool_down_sessions: int = Field(default=5, ge=0, le=250)
    max_committees: int = Field(default=3, ge=0, le=6)

    kis_account: SecretStr | None = None
    kis_mock_account: SecretStr | None = None
    kis_book: str = Field(default="real", pattern=r"^[a-z][a-z0-9]{0,19}$")
    broker_orders: Literal["off", "mock", "real"] = "off"
    broker_order_krw: int = Field(default=5_000_000, ge=0)
    broker_day_krw: int = Field(default=20_000_000, ge=0)

    @property
    def model_chain(self) -> tuple[str, ...]:
        """Returns the models in BOKGI_MODELS, in the order in which they are tried."""
        return tuple(dict.fromkeys(self.models.replace(",", " ").split()))

    @property
    def model_server_urls(self) -> dict[str, str]:
        """Returns the addresses in BOKGI_MODEL_SERVERS, by server."""
        return {name: url.rstrip("/") for name, url in _named_values(self.model_servers).items()}

    @property
    def model_server_keys(self) -> dict[str, str]:
        """Returns the keys in BOKGI_MODEL_KEYS, by server."""
        return _named_values(self.model_keys.get_secret_value() if self.model_keys else "")

    @model_validator(mode="before")
    @classmethod
    def _with_environment(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Adds each setting that is not given from its variable, in upper or lower case, unless that is empty."""
        variables = {name.lower(): text for name, text in os.environ.items() if text}
        return {name: text for name in cls.model_fields if (text := variables.get(f"bokgi_{name}"))} | given

    @field_validator("model_servers")
    @classmethod
    def _addresses(cls, given: str) -> str:
        """Refuses a server whose address is none, or holds a password: every service is given this setting."""
        for name, url in _named_values(given).items():
            if not _is_http_address(url) or "@" in urlsplit(url).netloc:
                raise InvalidValue("error.model_server_not_address", server=name)
        return given

    @field_validator("model_keys")
    @classmethod
    def _keys_of_servers(cls, given: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        """Refuses a key for no server. Its name is not quoted, as it may be the start of a key that has none."""
        servers = _named_values(info.data.get("model_servers", ""))
        if given and not _named_values(given.get_secret_value()).keys() <= servers.keys():
            raise InvalidValue("error.model_key_without_server")
        return given

    @field_validator("kis_account", "kis_mock_account")
    @classmethod
    def _account_number(cls, given: SecretStr | None) -> SecretStr | None:
        """Returns the number with its dash, and refuses, without quoting it, one that is not of ten digits."""
        if given is None:
            return None
        parts = ACCOUNT_NUMBER.fullmatch(given.get_secret_value().strip())
        if parts is None:
            raise InvalidValue("error.not_account_number")
        return SecretStr(f"{parts[1]}-{parts[2]}")

    @field_validator("kis_book")
    @classmethod
    def _real_book(cls, book: str) -> str:
        if book in ("paper", "mock", "all"):
            raise InvalidValue("error.account_name_invalid", name=book)
        return book

    @field_validator("clock", mode="before")
    @classmethod
    def _read_instant(cls, given: object) -> object:
        """Reads a time that names no zone as Seoul's."""
        if not isinstance(given, str):
            return given
        try:
            instant = dt.datetime.fromisoformat(given.strip())
        except ValueError:
            raise InvalidValue("error.clock_not_instant") from None
        if not FIRST_YEAR < instant.year < LAST_CLOCK_YEAR:
            raise InvalidValue("error.clock_out_of_range", first=FIRST_YEAR, last=LAST_CLOCK_YEAR)
        return instant if instant.tzinfo else instant.replace(tzinfo=SEOUL)

    @field_validator("home")
    @classmethod
    def _absolute_folder(cls, home: Path) -> Path:
        """Returns the home as an absolute path, and refuses one that is a file."""
        home = home.expanduser().absolute()
        if home.exists() and not home.is_dir():
            raise InvalidValue("error.home_is_file", home=home)
        return home


def _named_values(text: str) -> dict[str, str]:
    """Returns the values of `a=1,b=2` by name. Its error quotes nothing, as the text may hold keys."""
    values = {}
    for item in text.replace(",", " ").split():
        pair = NAMED_VALUE.fullmatch(item)
        if pair is None or pair[1] in values:
            raise InvalidValue("error.not_named_values")
        values[pair[1]] = pair[2]
    return values


def vendor_settings_digest() -> str:
    """Returns a digest of the settings that decide what the vendors will give."""
    chosen = sorted(item for item in os.environ.items() if item[1] and VENDOR_SETTING.fullmatch(item[0]))
    return hashlib.sha256(repr(chosen).encode()).hexdigest()[:12]


def load_settings(**overrides: Any) -> Settings:
    """Reads the settings from the environment. Raises BadInput that names the first wrong variable."""
    try:
        return Settings(**overrides)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["ctx"]["error"] if problem["type"] == "value_error" else problem["msg"]
        raise BadInput("error.setting_wrong", name=str(problem["loc"][0]).upper(), cause=cause) from None


def checked_url(url: str, setting: str) -> str:
    """Returns an HTTP address without its final slash, or raises BadInput that names the setting.

    The address is not quoted in the error, as it may hold a password.
    """
    if not _is_http_address(url):
        raise BadInput("error.setting_not_address", setting=setting)
    return url.rstrip("/")


def _is_http_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not parts.query
    except ValueError:
        return False


def is_loopback(url: str) -> bool:
    """Tells whether the address is on this machine."""
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
