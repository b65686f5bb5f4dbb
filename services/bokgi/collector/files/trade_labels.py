"""What a row of a broker's history records, by its label: 장내_매도, 배당금입금, Qualified Dividend."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from bokgi.collector.files.account_sheets import normalize, text_rows
from bokgi.collector.files.account_titles import LABEL
from bokgi.collector.files.headers import Header
from bokgi.collector.files.table_files import Sheet
from bokgi_contracts.account.book import Side

# The first that matches says what the row is. Those before "trade" have 매수 or 매도 in them and are no trade of stock.
KINDS = {
    "unsupported": r"(rp|mm[fw]|cma|펀드|채권|발행어음|els|선물|옵션).*(매수|매도|환매|상환)|매수청구|공개매수"
    r"|공매도|대주|short|cover",
    "own_action": r"^(bonus|spin_off|write_off|stop|rights|fraction_estimate)$",
    "fraction": r"단수?주.*(대금|입금|매각)|cashinlieu|^fraction$",
    "rights": r"신주인수권.*(매도|매각|대금)|^rights_sold$",
    "exchange": r"환전(?!수수료)|외화(매수|매도|매입|매각)|^exchange$|(currency|fx)(exchange|conversion)|forex",
    "trade": r"매수|매도|매입|매각|구매|판매|buy|bought|purchase|sell|sold|sale|reinvestshares|^(b|s|bot|sld)$",
    "tax": r"(세금|소득세|주민세|배당세|원천세|세액|원천징수|거래세|양도세)(?!공제|포함|차감|후)|tax|withholding",
    "fee": r"수수료|보관료|(신용|대출|융자|미수|연체)(이자|료)|fees?$|commission|margininterest",
    "share_change": r"^(?!.*(대금|입금|출금)).*(분할|병합|합병|무상|감자|(?<!해외|국내|외화)주식배당(?!금)"
    r"|신주인수권|상호변경"
    r"|종목변경|배당.*입고|split|spinoff|merger|conversion|stockdividend)",
    "dividend": r"배당(?!주)|분배금|dividend|^c?div$",
    "interest": r"이자($|[^가-힣]|입금|출금|수익|지급|소득|정산)|이용료|interest|^int$",
    "brought_in": r"입고|^brought_in$",
    "shares_out": r"출고",
    "transfer": r"입금|출금|이체|송금|대체|deposit|withdraw|transfer|wire|^ach",
}
SIDES: dict[Side, str] = {
    "buy": r"매수|매입|구매|buy|bought|purchase|reinvestshares|^(b|bot)$",
    "sell": r"매도|매각|판매|sell|sold|sale|^(s|sld)$",
}
DIRECTIONS = {1: r"입금|환급|환불|deposit|refund|received", -1: r"(?<!입)출금|송금(?!입금)|withdraw|sent$"}


@dataclass(frozen=True)
class Label:
    """What a row's label says. `direction` is 1 for money in, -1 for money out, and 0 if it does not say."""

    text: str
    kinds: tuple[str, ...]
    """Those of `KINDS` that it fits, the likeliest first."""
    side: Side | None
    direction: int
    amends: bool
    """It cancels or corrects something."""

    @property
    def kind(self) -> str | None:
        return self.kinds[0] if self.kinds else None


@cache
def read_label(*cells: str) -> Label:
    """Returns what these cells of one row say between them."""
    words = [normalize(cell) for cell in cells]

    def say(pattern: str) -> bool:
        return any(re.search(pattern, word) for word in words)

    sides = [side for side, pattern in SIDES.items() if say(pattern)]
    kinds = [kind for kind, pattern in KINDS.items() if say(pattern)]
    if "tax" in kinds and {"dividend", "interest"} & {*kinds} and say("입금") and not say("환급|환불"):
        # The label only mentions what was withheld from it.
        kinds.remove("tax")
    return Label(
        text=" ".join(filter(None, cells)),
        kinds=tuple(kinds),
        side=sides[0] if len(sides) == 1 else None,
        direction=sum(sign for sign, pattern in DIRECTIONS.items() if say(pattern)),
        amends=say(r"취소|정정|거부|미체결|cancel|reject|correct"),
    )


def label_rows(sheet: Sheet, header: Header) -> dict[int, Label]:
    """Returns each row's label by its number in the file.

    The labels are under titles such as 구분 or, if those say nothing, in any other column that is mostly labels.
    """
    rows = text_rows(sheet)

    def count_labels(position: int) -> int:
        return sum(bool(read_label(cells[position]).kinds) for cells in rows.values())

    taken = {column.position for column in header.columns.values()}
    free = [position for position in range(len(header.keys)) if position not in taken]
    positions: Sequence[int] = [position for position in free if LABEL.fullmatch(header.keys[position])]
    if not any(map(count_labels, positions)):
        positions = [*positions, *(position for position in free if 2 * count_labels(position) >= len(rows))]
    return {place: read_label(*(cells[position] for position in positions)) for place, cells in rows.items()}
