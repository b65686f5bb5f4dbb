"""What kind of event a filing's title or a headline reports, and which way such events usually cut.

This reads key words, not meaning. Whatever it cannot place, or finds denied or withdrawn, has no direction.
"""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

import tomli

from bokgi_contracts.study.results import Direction


class EventType(NamedTuple):
    """A kind of corporate event, with the way that it usually moves the price."""

    name: str
    pull: int
    """Signed; 0 for a type that can cut either way."""
    weight: int
    """How much it deserves a reader's attention."""
    doubted: bool = False
    """Its key words do not mean what they usually do."""

    @property
    def direction(self) -> Direction:
        if self.pull == 0:
            return "unclear"
        return "positive" if self.pull > 0 else "negative"

    def in_doubt(self) -> "EventType":
        """Returns this type without its direction, and with little weight."""
        return self._replace(pull=0, weight=2, doubted=True)


TYPES = [
    (EventType(name, entry["pull"], entry["weight"]), re.compile("|".join(entry["words"]), re.IGNORECASE))
    for name, entry in tomli.loads((files("bokgi.domain") / "headlines.toml").read_text("utf-8")).items()
]
OTHER = EventType("other", 0, 1)
LIFTED = r"철회|(?<!보호예수)(?<!계약)해제|해소|취하|미지정|제외판정|상장유지"
# Denied, lifted, only applied for or forewarned, undecided, someone else's, or a correction of what is known.
DOUBTED = re.compile(
    rf"{LIFTED}|부인|사실무근|해명|승소|판결|무산|불발|실패|정정|재개|(지정|정지)예고|품목허가신청"
    r"|종속회사|자회사의|우[A-C]?\)$|\?|\bden(y|ies|ied)\b|\bdismiss|\bnot\b|\bfails?\b|rumou?r",
    re.IGNORECASE,
)
# What a later notice can lift. A decision to stay listed ends a review as well as a delisting.
MATTERS = (
    "투자경고",
    "투자위험",
    "단기과열",
    "불성실공시",
    "관리종목",
    "상장(폐지|적격성|유지)",
    "유상증자",
    "거래정지",
)


# The same few titles are filed every day, and each brief reads those of the last three.
@lru_cache(maxsize=8192)
def classify(title: str) -> EventType:
    """Returns the first type whose key words the title has, put in doubt if the title denies or withdraws it."""
    found = next((kind for kind, words in TYPES if _mentions(words, title)), OTHER)
    if found.name == OTHER.name:
        return OTHER
    if found.name == "distress":
        # Correcting such a notice does not end the trouble, and a halt is also lifted for the final sell-off.
        title = "" if "정리매매" in title else title.replace("정정", "")
    can_mislead = found.pull or found.name == "halt"
    return found.in_doubt() if can_mislead and _mentions(DOUBTED, title) else found


def _mentions(words: re.Pattern[str], title: str) -> bool:
    """Tells whether the title has one of the key words, however it is spaced.

    Korean spaces its compounds freely. But two syllables meet by chance: 매수 주문 is no 수주.
    """
    unspaced = (found[0] for found in words.finditer(_unspaced(title)))
    return bool(words.search(title)) or any(len(word) > 2 and not word.isascii() for word in unspaced)


def _unspaced(title: str) -> str:
    return "".join(title.split())


def classify_filings(filings: Sequence[tuple[dt.date, str]], name: str) -> Iterator[EventType]:
    """Yields the type of each filing of the stock called `name`, put in doubt if a later filing lifted it."""
    # A notice about a preferred share is filed under its company, and ends in that share's name.
    trimmed = [(date, title.strip().removesuffix(f"({name})")) for date, title in filings]
    lifts = [(date, _unspaced(title)) for date, title in trimmed if _is_lifting_notice(_unspaced(title))]
    for date, title in trimmed:
        found = classify(title)
        matters = [matter for matter in MATTERS if re.search(matter, _unspaced(title))]
        later = " ".join(lift for day, lift in lifts if day > date)
        lifted = matters and found is not OTHER and all(re.search(matter, later) for matter in matters)
        yield found.in_doubt() if lifted else found


def _is_lifting_notice(title: str) -> bool:
    """Tells whether the title wholly lifts an earlier notice about the company's own common share."""
    return bool(re.search(LIFTED, title)) and not re.search(r"일부해제|정리매매|종속회사|자회사의|우[A-C]?\)$", title)
