"""What KRX has said of a stock: its market alerts, and its standing as a listed company."""

import datetime as dt
from typing import Literal

from msgspec import Struct

from bokgi_contracts.core.common import Reason

# Gravest first: 정리매매, 관리종목, 투자위험, 투자경고, 투자주의.
DesignationKind = Literal["liquidation", "administrative", "risk", "warning", "caution"]


class Designation(Struct, frozen=True, kw_only=True):
    """One designation, as KRX's list of `as_of` had it. `since` is null if the source gives no first day."""

    kind: DesignationKind
    since: dt.date | None = None
    as_of: dt.date

    @property
    def reason(self) -> Reason:
        """The designation as a sentence."""
        term = f"krx_{self.kind}"
        if self.since:
            return Reason("designation.since", {"kind": term, "since": str(self.since)})
        return Reason("designation.as_of", {"kind": term, "as_of": str(self.as_of)})
