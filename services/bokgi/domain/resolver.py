"""From what a person types to one listed stock."""

import difflib
import re
import unicodedata

import polars as pl
from polars import col

from bokgi.domain.errors import BadInput

# 005930, 5930 (its zeros lost), A005930 (brokers), 005930.KS (Yahoo), 0126Z0
CODE_SPELLINGS = re.compile(r"A?(\d[0-9A-Z]{0,5})(?:\.K[SQ])?")
NEAR_MATCHES = 5


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).upper().split())


def resolve(query: str, instruments: pl.DataFrame) -> str:
    """The code of the stock that `query` names. A name that was reused means the company still listed."""
    wanted = _plain(query)
    spelled = CODE_SPELLINGS.fullmatch(wanted)
    for code in (wanted, spelled[1].zfill(6) if spelled else wanted):
        if code in instruments["code"]:
            return code

    by_name: dict[str, dict[str, str]] = {}
    for code, *names in instruments.select("code", "name", "name_en").iter_rows():
        for name in filter(None, names):
            by_name.setdefault(_plain(name), {})[code] = f"{names[0]} ({code})"
    if found := by_name.get(wanted):
        listed = instruments.filter(col("code").is_in(list(found)), col("delisting_date").is_null())["code"]
        choices = listed.to_list() or list(found)
        if len(choices) == 1:
            return str(choices[0])
        raise BadInput(f"{query!r} is ambiguous: {', '.join(found.values())}. Give the code.")

    containing = sorted((name for name in by_name if wanted and wanted in name), key=len)
    near = containing or difflib.get_close_matches(wanted, by_name, n=NEAR_MATCHES)
    labels = list(dict.fromkeys(label for name in near for label in by_name[name].values()))[:NEAR_MATCHES]
    hint = f"Near matches: {', '.join(labels)}." if labels else "Give a code such as 005930, or a listed name."
    raise BadInput(f"No stock is known as {query!r}. {hint}")
