"""The warnings that go with a stock wherever it is named as an idea."""

from typing import Any

from msgspec import Struct

from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation


class Flagged(Struct, frozen=True, kw_only=True):
    """A stock's warnings on one day. No gate, score or model reads them."""

    overheated: bool | None = None
    """Null in results that were stored before stocks were checked."""
    overheated_reason: Reason | None = None
    designations: tuple[Designation, ...] | None = None
    """Null if KRX's list of that day is unknown."""

    def flags(self) -> dict[str, Any]:
        """Returns just these fields, to hand on to another form of the same stock."""
        return {name: getattr(self, name) for name in Flagged.__struct_fields__}
