"""KIS's replies about an account. A field that a book would need is required, so that a changed reply fails."""

from decimal import Decimal
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field

from bokgi.collector.vendors.kis_quotes import unpadded
from bokgi.collector.vendors.reply_fields import Day, Line, OptionalDay

Row = TypeVar("Row", bound=BaseModel)
Amount = Annotated[Decimal, Field(ge=0, lt=10**15)]
Optional = Annotated[Amount, BeforeValidator(lambda value: str(value).strip() or 0)]
# Some replies put a letter or zeros in front.
Code = Annotated[str, Field(pattern=r"^[0-9A-Z]{6,12}$"), AfterValidator(lambda code: code[-6:])]
# An order's reply and the list of orders need not pad a number alike.
Number = Annotated[str, Field(pattern=r"^\d{1,20}$"), AfterValidator(lambda number: number.lstrip("0").zfill(10))]


class Page(BaseModel, Generic[Row]):
    """One page of a list, with the cursors that ask for the next."""

    rows: Annotated[list[Row], BeforeValidator(unpadded)] = Field(validation_alias=AliasChoices("output1", "output"))
    search: str = Field("", alias="ctx_area_fk100")
    next: str = Field("", alias="ctx_area_nk100")


class Single(BaseModel, Generic[Row]):
    output: Row


class HoldingRow(BaseModel):
    code: Code = Field(alias="pdno")
    name: Line = Field("", alias="prdt_name")
    shares: Amount = Field(alias="hldg_qty")
    sellable: Amount = Field(alias="ord_psbl_qty")
    average_cost: Amount = Field(alias="pchs_avg_pric")


class Totals(BaseModel):
    # Two sessions on, when today's trades have settled.
    cash: Decimal = Field(alias="prvs_rcdl_excc_amt")


class BalanceTotals(BaseModel):
    totals: Annotated[list[Totals], BeforeValidator(unpadded)] = Field(alias="output2", min_length=1)


class OrderRow(BaseModel):
    date: Day = Field(alias="ord_dt")
    number: Number = Field(alias="odno")
    replaces: Line = Field("", alias="orgn_odno")
    branch: Line = Field("", alias="ord_gno_brno")
    code: Code = Field(alias="pdno")
    name: Line = Field("", alias="prdt_name")
    side: Literal["01", "02"] = Field(alias="sll_buy_dvsn_cd")
    shares: Amount = Field(alias="ord_qty")
    limit: Optional = Field(alias="ord_unpr")
    filled_shares: Amount = Field(alias="tot_ccld_qty")
    filled_amount: Amount = Field(alias="tot_ccld_amt")
    open_shares: Amount = Field(alias="rmn_qty")
    rejected_shares: Optional = Field(Decimal(0), alias="rjct_qty")


class RightRow(BaseModel):
    kind: int = Field(alias="rght_type_cd")
    code: Code = Field(alias="shtn_pdno")
    record_date: Day = Field(alias="bass_dt")
    amount: Optional = Field(alias="last_alct_amt")
    tax: Optional = Field(alias="tax_amt")
    pay_date: OptionalDay = Field(alias="cash_dfrm_dt")


class Price(BaseModel):
    price: Amount = Field(alias="stck_prpr")
    base: Amount = Field(alias="stck_sdpr")
    state: str = Field(alias="iscd_stat_cls_code")
    liquidating: str = Field("N", alias="sltr_yn")


class Buyable(BaseModel):
    # `max_buy_amt` would count what can be borrowed.
    amount: Amount = Field(alias="nrcvb_buy_amt")


class Taken(BaseModel):
    number: Number = Field(validation_alias=AliasChoices("ODNO", "odno"))
    branch: str = Field("", validation_alias=AliasChoices("KRX_FWDG_ORD_ORGNO", "krx_fwdg_ord_orgno"))
