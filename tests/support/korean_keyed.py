"""Stand-ins for the KRX Open API and KIS, which take the keys of `keys()`. Their replies are synthetic."""

import datetime as dt
import json
import threading
from functools import cache, partial

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY, in_seoul
from tests.support.korean_market import CALENDAR, CHANGE, parse_day, ymd
from tests.support.vendor_server import SECRET, Response, keys

DATE = col("date").dt.strftime("%Y%m%d")
KRX_INDICES = {"KOSPI": "코스피", "KOSPI200": "코스피 200", "KOSDAQ": "코스닥"}
KIS_INDICES = {"0001": "KOSPI", "1001": "KOSDAQ", "2001": "KOSPI200"}
INVESTORS = {"individual": "prsn", "foreign": "frgn", "institution": "orgn", "other_corp": "etc_corp"}
SCHEDULE_ROWS = 10


def _texts(rows, missing, **columns):
    return rows.select(**columns).select(pl.all().cast(pl.String).fill_null(missing)).to_dicts()


def contract(day, name, product="", close=None, volume=None, interest=None, spot=None, session="정규"):
    """A row of KRX's futures or options."""
    figures = {"TDD_CLSPRC": close, "ACC_TRDVOL": volume, "ACC_OPNINT_QTY": interest, "SPOT_PRC": spot}
    written = {field: "-" if figure is None else str(figure) for field, figure in figures.items()}
    return {"BAS_DD": ymd(day), "ISU_NM": name, "PROD_NM": product, "MKT_NM": session, **written}


class Krx:
    def __init__(self, market):
        self.market, self.body = market, cache(self._body)

    def __call__(self, request):
        if request.headers.get("AUTH_KEY") != keys("krx")["BOKGI_KRX_KEY"]:
            return Response({"respMsg": "Unauthorized Key", "respCode": "401"}, status=401)
        day = parse_day(request.query["basDd"])
        if not CALENDAR.is_session(day) or self.market.now() < in_seoul(CALENDAR.shift(day, 1), dt.time(8)):
            return {"OutBlock_1": []}
        return self.body(request.path.rpartition("/")[2], day)

    def _body(self, service, day):
        prefix, _, subject = service.partition("_")
        board = "KOSPI" if prefix in ("stk", "kospi") else "KOSDAQ"
        if prefix in ("fut", "opt", "drvprod"):
            figures = dict(self.market["macro"].filter(date=day).select("series", "value").rows())
            rows = getattr(self, f"_{prefix}")(day, figures) if "K200_FUT" in figures else []
        else:
            rows = {"bydd_trd": self._bars, "isu_base_info": self._listing, "dd_trd": self._indices}[subject](
                day, board
            )
        return json.dumps({"OutBlock_1": rows}, ensure_ascii=False).encode()

    def _bars(self, day, board):
        return _texts(
            self.market.bars_on(day).filter(col("market").str.starts_with(board)),
            "-",
            BAS_DD=DATE,
            ISU_CD="code",
            ISU_NM="name",
            MKT_NM=pl.lit(board),
            TDD_OPNPRC="open",
            TDD_HGPRC="high",
            TDD_LWPRC="low",
            TDD_CLSPRC="close",
            CMPPREVDD_PRC="change",
            FLUC_RT="change_pct",
            ACC_TRDVOL="volume",
            ACC_TRDVAL="value",
            MKTCAP="market_cap",
            LIST_SHRS="shares",
        )

    def _listing(self, day, board):
        return _texts(
            self.market.listing_on(day).filter(col("delisting_date").is_null(), market=board),
            "",
            ISU_CD=pl.format("KR7{}003", "code"),
            ISU_SRT_CD="code",
            ISU_ABBRV="name",
            ISU_ENG_NM="name_en",
            # KRX has a date for every stock.
            LIST_DD=col("listing_date").fill_null(dt.date(2000, 1, 4)).dt.strftime("%Y%m%d"),
            SECUGRP_NM="group",
            SECT_TP_NM=col("kind").replace_strict({"spac": "SPAC(소속부없음)"}, default="-"),
            KIND_STKCERT_TP_NM=col("kind").replace_strict({"preferred": "구형우선주"}, default="보통주"),
        )

    def _indices(self, day, board):
        rows = _texts(
            self.market["indices"].filter(col("index").str.starts_with(board), date=day),
            "-",
            BAS_DD=DATE,
            IDX_NM=col("index").replace(KRX_INDICES),
            OPNPRC_IDX="open",
            HGPRC_IDX="high",
            LWPRC_IDX="low",
            CLSPRC_IDX="close",
            ACC_TRDVOL="volume",
            ACC_TRDVAL="value",
        )
        heading = {"BAS_DD": ymd(day), "IDX_NM": f"{KRX_INDICES[board]} (외국주포함)"}
        return rows and [dict.fromkeys(rows[0], "-") | heading, *rows]

    def _fut(self, day, figures):
        month, get = f"{day + 45 * DAY:%Y%m}", figures.get
        kospi = {"close": get("K200_FUT"), "interest": get("K200_FUT_OI"), "spot": _spot(figures)}
        return [
            contract(day, f"코스피200 F {month} (주간)", **kospi),
            contract(day, f"코스피200 F {month} (야간)", **{**kospi, "close": 1}, session="야간"),
            contract(day, f"10년국채   F {month} (주간)", close=get("KR_10Y_FUT"), volume=get("KR_10Y_FUT_VOLUME")),
            contract(day, f"미국달러 F {month} (주간)", interest=get("USD_FUT_OI")),
            contract(day, f"변동성지수 F {month}", interest=get("VKOSPI_FUT_OI")),
        ]

    def _opt(self, day, figures):
        month, spot = f"{day + 45 * DAY:%Y%m}", _spot(figures)
        ratio, distance = figures.get("K200_PUT_CALL_VOLUME"), figures.get("K200_MAX_PAIN_DISTANCE")
        held = spot is not None and distance is not None
        strike = spot / (1 + distance / 100) if held else 400
        volumes = {"C": 10_000, "P": None if ratio is None else round(10_000 * ratio)}
        return [
            contract(day, f"코스피200 {side} {month} {strike:,.6f} (정규)", "코스피200 옵션", 1, volume, 100 * held)
            for side, volume in volumes.items()
        ]

    def _drvprod(self, day, figures):
        levels = {"KRX 최소변동성지수": 6092.51, "코스피 200 변동성지수": figures.get("VKOSPI") or "-"}
        return [{"BAS_DD": ymd(day), "IDX_NM": name, "CLSPRC_IDX": str(level)} for name, level in levels.items()]


def _spot(figures):
    return figures["K200_FUT"] - figures["K200_BASIS"] if "K200_BASIS" in figures else None


def kis_reply(**outputs):
    return {**outputs, "rt_cd": "0", "msg_cd": "MCA00000", "msg1": "정상처리 되었습니다."}


def kis_error(code, text, status=500):
    return Response({"rt_cd": "1", "msg_cd": code, "msg1": text}, status=status)


class Kis:
    """`tokens` holds each token that it has issued, with the instant. A row of `intraday` is served as one minute."""

    def __init__(self, market):
        self.market, self.tokens, self._lock = market, {}, threading.Lock()
        self.bars_between = cache(self._bars_between)
        self.schedules = {}
        self.quotations = {
            ("inquire-daily-itemchartprice", "FHKST03010100"): self._bars,
            ("inquire-daily-indexchartprice", "FHKUP03500100"): self._index,
            ("inquire-time-dailychartprice", "FHKST03010230"): self._minutes,
            ("investor-trade-by-stock-daily", "FHPTJ04160001"): self._flows,
            ("inquire-investor-daily-by-market", "FHPTJ04040000"): self._market_flows,
            ("daily-short-sale", "FHPST04830000"): self._short_sales,
            ("mktfunds", "FHKST649100C0"): self._funds,
            ("dividend", "HHKDB669102C0"): partial(self._schedule, "dividend"),
            ("bonus-issue", "HHKDB669101C0"): partial(self._schedule, "bonus-issue"),
            ("paidin-capin", "HHKDB669100C0"): partial(self._schedule, "paidin-capin"),
            ("rev-split", "HHKDB669105C0"): partial(self._schedule, "rev-split"),
        }

    def __call__(self, request):
        wants_token = request.path == "/oauth2/tokenP"
        given = json.loads(request.body) if wants_token else request.headers
        if [given.get("appkey"), given.get("appsecret")] != list(keys("kis").values()):
            return Response({"error_description": "유효하지 않은 AppKey입니다.", "error_code": "EGW00103"}, status=403)
        if wants_token:
            return self._issue()
        issued = self.tokens.get(request.headers["authorization"].removeprefix("Bearer "))
        if issued is None:
            return kis_error("EGW00121", "유효하지 않은 token 입니다.")
        if self.market.now() >= issued + DAY:
            return kis_error("EGW00123", "기간이 만료된 token 입니다.")
        answer = self.quotations[request.path.rpartition("/")[2], request.headers["tr_id"]]
        return answer({name.removeprefix("FID_"): value for name, value in request.query.items()})

    def _issue(self):
        """Never "too soon": several homes of one test share this server and its stopped clock."""
        now = self.market.now()
        with self._lock:
            token = f"{SECRET}token{len(self.tokens)}"
            self.tokens[token] = now
        expiry = f"{now + DAY:%Y-%m-%d %H:%M:%S}"
        return {
            "access_token": token,
            "token_type": "Bearer",
            "expires_in": 86400,
            "access_token_token_expired": expiry,
        }

    def _schedule(self, name, query):
        """`schedules[name]` holds the rows as KIS sends them. Like KIS, it cuts a long reply short."""
        rows = [row for row in self.schedules.get(name, []) if query["F_DT"] <= row["record_date"] <= query["T_DT"]]
        reply = kis_reply(**{"output" if name == "paidin-capin" else "output1": rows[:SCHEDULE_ROWS]})
        return Response(reply, headers={"tr_cont": "F" if len(rows) > SCHEDULE_ROWS else "E"})

    def _newest(self, rows, count, last, first="19000101", known=None):
        last = min(parse_day(last), known or self.market.closed())
        return rows.filter(col("date").is_between(parse_day(first), last)).sort("date", descending=True).head(count)

    def _bars_between(self, first, last):
        rows = self.market["bars"].filter(col("date").is_between(first, last)).sort("date", descending=True)
        return rows.partition_by("code", as_dict=True)

    def _bars(self, query):
        assert query["ORG_ADJ_PRC"] == "1", "only raw prices are served"
        span = parse_day(query["INPUT_DATE_1"]), min(parse_day(query["INPUT_DATE_2"]), self.market.closed())
        if (rows := self.bars_between(*span).get((query["INPUT_ISCD"],))) is None:
            return kis_reply(output1={"lstn_stcn": "0"}, output2=[{}])
        prices = {"stck_oprc": "open", "stck_hgpr": "high", "stck_lwpr": "low", "stck_clpr": "close"}
        filled = {field: pl.when(volume=0).then("close").otherwise(name) for field, name in prices.items()}
        traded = {"acml_vol": "volume", "acml_tr_pbmn": "value", "prdy_vrss": CHANGE}
        bars = _texts(rows.head(100), "", stck_bsop_date=DATE, **filled, **traded)
        return kis_reply(output1={"lstn_stcn": str(rows["shares"][0])}, output2=bars)

    def _index(self, query):
        own = self.market["indices"].filter(index=KIS_INDICES[query["INPUT_ISCD"]])
        rows = self._newest(own, 50, query["INPUT_DATE_2"], query["INPUT_DATE_1"])
        prices = {"bstp_nmix_oprc": "open", "bstp_nmix_hgpr": "high", "bstp_nmix_lwpr": "low"}
        return kis_reply(output2=_texts(rows, "", stck_bsop_date=DATE, bstp_nmix_prpr="close", **prices))

    def _minutes(self, query):
        now = self.market.now()
        until = in_seoul(parse_day(query["INPUT_DATE_1"]), dt.time.fromisoformat(query["INPUT_HOUR_1"]))
        known = col("ts").is_between(now - 366 * DAY, min(until, now))
        rows = self.market["intraday"].filter(known, code=query["INPUT_ISCD"]).sort("ts", descending=True).head(120)
        prices = {"stck_oprc": "open", "stck_hgpr": "high", "stck_lwpr": "low", "stck_prpr": "close"}
        times = {"stck_bsop_date": col("ts").dt.strftime("%Y%m%d"), "stck_cntg_hour": col("ts").dt.strftime("%H%M%S")}
        return kis_reply(output2=_texts(rows, "", **times, **prices, cntg_vol="volume"))

    def _flows(self, query):
        if parse_day(query["INPUT_DATE_1"]) >= self.market.today() and self.market.now().time() < dt.time(15, 40):
            return kis_error("OPSQ2001", "TIME LIMIT 00:00 ~ 15:40", status=200)
        rows = self._newest(self.market["stock_flows"].filter(code=query["INPUT_ISCD"]), 30, query["INPUT_DATE_1"])
        net = {"orgn_ntby_qty": "inst_net_shares", "frgn_ntby_qty": "foreign_net_shares"}
        return kis_reply(output2=_texts(rows, "", stck_bsop_date=DATE, **net))

    def _market_flows(self, query):
        own = self.market["market_flows"].filter(market=KIS_INDICES[query["INPUT_ISCD"]])
        millions = {
            f"{prefix}_ntby_tr_pbmn": (col("net_buy_krw").filter(investor=name).first() / 1e6).round().cast(pl.Int64)
            for name, prefix in INVESTORS.items()
        }
        rows = self._newest(own.group_by("date").agg(**millions), 300, query["INPUT_DATE_1"])
        return kis_reply(output=_texts(rows, "", stck_bsop_date=DATE, **{field: field for field in millions}))

    def _short_sales(self, query):
        own = self.market["short_sales"].filter(code=query["INPUT_ISCD"])
        rows = self._newest(own, 100, query["INPUT_DATE_2"], query["INPUT_DATE_1"], self.market.closed(160))
        sold = {"ssts_cntg_qty": "short_shares", "ssts_tr_pbmn": "short_krw", "ssts_vol_rlim": "volume_pct"}
        return kis_reply(output2=_texts(rows, "", stck_bsop_date=DATE, **sold))

    def _funds(self, query):
        series = {"cust_dpmn_amt": "KR_CUSTOMER_DEPOSITS", "crdt_loan_rmnd": "KR_MARGIN_LOANS"}
        own = self.market["macro"].filter(col("series").is_in(list(series.values())))
        amounts = {
            field: (col("value").filter(series=name).first() / 1e8).round().cast(pl.Int64)
            for field, name in series.items()
        }
        known = CALENDAR.shift(self.market.closed(), -2)
        rows = self._newest(own.group_by("date").agg(**amounts), 100, query["INPUT_DATE_1"], known=known)
        return kis_reply(output=_texts(rows, "", bsop_date=DATE, **{field: field for field in amounts}))
