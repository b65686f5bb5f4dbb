"""A stand-in for one of KIS's ledgers, written from the fact sheet. It refuses whatever that does not allow."""

import datetime as dt
import json
import threading
from dataclasses import dataclass

from tests.support.vendor_server import SECRET, Response

ACCOUNT = "87654321-01"
# By real transaction id: the method, the path, and what must be sent with it.
CALLS = {
    "TTTC0012U": ("POST", "trading/order-cash", {"ORD_DVSN": "00", "EXCG_ID_DVSN_CD": "KRX"}),
    "TTTC0011U": ("POST", "trading/order-cash", {"ORD_DVSN": "00", "EXCG_ID_DVSN_CD": "KRX"}),
    "TTTC0013U": ("POST", "trading/order-rvsecncl", {"RVSE_CNCL_DVSN_CD": "02", "KRX_FWDG_ORD_ORGNO": "91252"}),
    "TTTC0081R": ("GET", "trading/inquire-daily-ccld", {"SLL_BUY_DVSN_CD": "00", "CCLD_DVSN": "00", "ODNO": ""}),
    "CTSC9215R": ("GET", "trading/inquire-daily-ccld", {"SLL_BUY_DVSN_CD": "00", "CCLD_DVSN": "00"}),
    "TTTC8434R": ("GET", "trading/inquire-balance", {"INQR_DVSN": "01", "OFL_YN": ""}),
    "TTTC8908R": ("GET", "trading/inquire-psbl-order", {"ORD_DVSN": "01"}),
    "CTRGA011R": ("GET", "trading/period-rights", {"INQR_DVSN": "03"}),
    "FHKST01010100": ("GET", "quotations/inquire-price", {"FID_COND_MRKT_DIV_CODE": "J"}),
}
PRACTICE = {f"V{name[1:]}": name for name in CALLS if name[:2] == "TT"} | {"FHKST01010100": "FHKST01010100"}
PAGE_ROWS = 2


def failure(code, status=200, text="오류"):
    return Response({"rt_cd": "1", "msg_cd": code, "msg1": text}, status)


def success(headers=None, **body):
    return Response({"rt_cd": "0", "msg_cd": "MCA00000", "msg1": "정상", **body}, headers=headers or {})


@dataclass
class Placed:
    date: dt.date
    number: int
    code: str
    side: str
    shares: int
    limit: int
    open: int
    filled: int = 0
    amount: int = 0
    rejected: int = 0
    parent: int = 0
    exchange: str = "KRX"

    def row(self):
        fields = {
            "ord_dt": f"{self.date:%Y%m%d}",
            "odno": f"{self.number:010}",
            "orgn_odno": f"{self.parent:010}",
            "ord_gno_brno": "91252",
            "pdno": self.code,
            "prdt_name": f"종목{self.code}",
            "sll_buy_dvsn_cd": "01" if self.side == "sell" else "02",
            "ord_qty": self.shares,
            "ord_unpr": self.limit,
            "tot_ccld_qty": self.filled,
            "tot_ccld_amt": self.amount,
            "rmn_qty": self.open,
            "rjct_qty": self.rejected,
        }
        return {name: str(value) for name, value in fields.items()}


class KisLedger:
    """`before` and `after` take a call's name, such as `order-cash`, and may return a Response in place of its own."""

    def __init__(self, server, today, *, real=True):
        self.vendor, self.real, self.today = "kis" if real else "kis_mock", real, today
        self.server = server
        self.cash, self.holdings, self.orders, self.rights = 0, {}, [], []
        self.quotes, self.buyable = {}, None
        self.token, self.lock = 0, threading.Lock()
        self.before = self.after = lambda name: None
        server.handlers[self.vendor] = self._handle

    def environment(self):
        prefix = f"BOKGI_{self.vendor.upper()}"
        url = f"http://127.0.0.1:{self.server.http.server_port}/{self.vendor}"
        values = {"URL": url, "KEY": SECRET + self.vendor, "SECRET": f"{SECRET}secret", "ACCOUNT": ACCOUNT}
        return {f"{prefix}_{name}": value for name, value in values.items()} | {"NO_PROXY": "127.0.0.1"}

    def posts(self):
        return [call for call in self.server.calls(self.vendor) if call.method == "POST" and "oauth2" not in call.path]

    def shares(self):
        return {code: shares for code, (shares, _) in self.holdings.items() if shares}

    def hold(self, code, shares, price):
        self.holdings[code] = (shares, shares * price)

    def place(self, code, side, shares, limit, **more):
        """As the broker's own app would."""
        number = sum(order.date == self.today() for order in self.orders) + 1
        self.orders.append(Placed(self.today(), number, code, side, shares, limit, **{"open": shares, **more}))
        return self.orders[-1]

    def fill(self, order, shares, price):
        """With a fee of 0.015%, and 0.2% of tax on a sale."""
        order.filled += shares
        order.open -= shares
        order.amount += shares * price
        held, cost = self.holdings.get(order.code, (0, 0))
        self.cash -= shares * price * 15 // 100_000
        if order.side == "buy":
            self.holdings[order.code] = (held + shares, cost + shares * price)
            self.cash -= shares * price
        else:
            self.holdings[order.code] = (held - shares, cost * (held - shares) // held)
            self.cash += shares * price - shares * price * 2 // 1000

    def amend(self, order, limit):
        shares, order.open = order.open, 0
        return self.place(order.code, order.side, shares, limit, parent=order.number)

    def expire_token(self):
        self.token += 1

    def _handle(self, request):
        if request.path == "/oauth2/tokenP":
            if json.loads(request.body)["appkey"] != SECRET + self.vendor:
                return Response({"error_code": "EGW00103", "error_description": "no such key"}, 403)
            return {"access_token": f"token{self.token}", "access_token_token_expired": "2099-01-01 00:00:00"}
        if request.headers["authorization"] != f"Bearer token{self.token}":
            return failure("EGW00123", 500)
        transaction = request.headers["tr_id"] if self.real else PRACTICE.get(request.headers["tr_id"])
        if transaction not in CALLS:
            return failure("EGW00213", 500)
        method, path, fixed = CALLS[transaction]
        given = json.loads(request.body) if method == "POST" else request.query
        if path.startswith("trading"):
            fixed = fixed | dict(zip(("CANO", "ACNT_PRDT_CD"), ACCOUNT.split("-"), strict=True))
        is_right = (request.method, request.path) == (method, f"/uapi/domestic-stock/v1/{path}")
        if not is_right or not fixed.items() <= given.items() or not all(isinstance(v, str) for v in given.values()):
            return failure("OPSQ2001", text=f"계좌 {given.get('CANO')} 입력 오류")
        name = path.partition("/")[2]
        if early := self.before(name):
            return early
        with self.lock:
            answer = getattr(self, f"_{name.replace('-', '_')}")(given, transaction, request)
        return self.after(name) or answer

    def _page(self, rows, given, request, key="output1", **more):
        start = int(given["CTX_AREA_NK100"] or 0)
        if bool(start) != (request.headers["tr_cont"] == "N"):
            return failure("OPSQ0002")
        end = start + PAGE_ROWS
        cursors = {"ctx_area_fk100": "search ", "ctx_area_nk100": f"{end} "}
        return success({"tr_cont": "M" if end < len(rows) else "D"}, **{key: rows[start:end]}, **cursors, **more)

    def _inquire_balance(self, given, transaction, request):
        selling = [order for order in self.orders if order.side == "sell" and order.date == self.today()]
        rows = [
            {
                "pdno": code,
                "prdt_name": f"종목{code}",
                "hldg_qty": str(shares),
                "ord_psbl_qty": str(shares - sum(order.open for order in selling if order.code == code)),
                "pchs_avg_pric": f"{cost / (shares or 1):.4f}",
            }
            for code, (shares, cost) in self.holdings.items()
        ]
        return self._page(rows, given, request, output2=[{"dnca_tot_amt": "1", "prvs_rcdl_excc_amt": str(self.cash)}])

    def _inquire_daily_ccld(self, given, transaction, request):
        line = self.today() - dt.timedelta(days=90)
        orders = [
            order.row()
            for order in self.orders
            if given["INQR_STRT_DT"] <= f"{order.date:%Y%m%d}" <= given["INQR_END_DT"]
            and (order.date < line) == (transaction == "CTSC9215R")
            and given["EXCG_ID_DVSN_CD"] in ("ALL", order.exchange)
        ]
        return self._page(orders, given, request)

    def _period_rights(self, given, transaction, request):
        return self._page(self.rights, given, request, key="output")

    def _inquire_psbl_order(self, given, transaction, request):
        reserved = sum(order.open * order.limit for order in self.orders if order.side == "buy")
        amount = self.cash - reserved if self.buyable is None else self.buyable
        return success(output={"nrcvb_buy_amt": str(amount), "max_buy_amt": str(10 * amount)})

    def _inquire_price(self, given, transaction, request):
        usual = {"stck_prpr": "10000", "stck_sdpr": "10000", "iscd_stat_cls_code": "55", "sltr_yn": "N"}
        return success(output=usual | self.quotes.get(given["FID_INPUT_ISCD"], {}))

    def _order_cash(self, given, transaction, request):
        side = "buy" if transaction == "TTTC0012U" else "sell"
        order = self.place(given["PDNO"], side, int(given["ORD_QTY"]), int(given["ORD_UNPR"]))
        return success(output={"KRX_FWDG_ORD_ORGNO": "91252", "ODNO": str(order.number), "ORD_TMD": "090001"})

    def _order_rvsecncl(self, given, transaction, request):
        [order] = (one for one in self.orders if (one.date, one.number) == (self.today(), int(given["ORGN_ODNO"])))
        if not order.open:
            return failure("APBK0344")
        cancel = self.amend(order, 0)
        cancel.open = 0
        return success(output={"krx_fwdg_ord_orgno": "91252", "odno": str(cancel.number)})


def once(name, response, skip=0):
    """A hook that answers this call with the response, the first time after `skip` others."""
    answers = iter([*[None] * skip, response])
    return lambda called: next(answers, None) if called == name else None
