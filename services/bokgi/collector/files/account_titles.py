"""What brokers and people call the columns of a list of holdings, and of a history of trades.

The names are as `Header` spells them. Where a file has two of a column's names, the earlier here is taken.
"""

import re
from itertools import product

from bokgi.collector.files.headers import Header

STOCK = {
    "ticker": "종목코드 종목번호 단축코드 상품번호 코드 티커 심볼 code ticker symbol stockcode isin pdno stkcd",
    "name": "종목명 종목 상품명 회사명 이름 종목명(상대처) 종목명(거래상대명) 종목명(코드) 종목명(종목코드) "
    "name stock stockname company companyname security instrument description investmentname prdtname stknm",
}
CURRENCY = {
    "currency": "통화 통화코드 거래통화 통화구분 결제통화 currency ccy",
    "rate": "매입환율 적용환율 거래환율 환율 기준환율 exchangerate fxrate",
}
HELD = "보유수량 잔고수량 결제보유수량 보유량 보유주수 보유주식수 체결잔고"
AVERAGE_COST = (
    "평균매입가 평균매입단가 매입평균가 매입평균단가 매입평균가격 평단가 평단 매입단가 매입가 매입가격 취득단가 "
    "averagecost avgcost averagecostbasis costpershare costprice unitcost pchsavgpric purpric"
)
BOUGHT = "매수일 매수일자 매입일 매입일자 최초매수일 취득일 진입일 purchasedate buydate entrydate dateacquired acquired"

HOLDING_TITLES = {
    **STOCK,
    **CURRENCY,
    "shares": f"{HELD} 수량 주식수 주수 매입수량 매수수량 결제잔고 잔고 "
    "shares quantity qty qty(quantity) qty# sharesheld position units hldgqty rmndqty",
    "price": f"평균단가 평균매수가 매수평균가 {AVERAGE_COST} 매수단가 매수가 매수가격 평균가 averageprice avgprice "
    "costshare purchaseprice buyprice entryprice entry pricepaid pricepaid$",
    "cost": "매입금액 매수금액 총매입금액 매입총액 매입원금 투자원금 투자금액 취득금액 "
    "costbasistotal totalcost costbasis bookcost pchsamt puramt",
    "stop": "손절가 손절가 손절가격 손절 stop stoploss stopprice",
    "bought": f"{BOUGHT} bought tradedate",
    # In a person's list these are what was paid, and when. Beside a valuation they are today's.
    "plain_price": "단가 가격 price cost",
    "plain_date": "날짜 일자 date",
    "valuation": "평가금액 평가액 평가손익 수익률 marketvalue mktval(marketvalue) currentvalue totalvalue value",
}

TRADE_DATE = "체결일 체결일자 체결일시 매매일 매매일자 매매일시 약정일 약정일자 거래일자 거래일 거래일시 실거래일자"
TRADE_SHARES = "체결수량 체결량 총체결수량 거래수량 매매수량 약정수량 filledqty filledquantity totccldqty cntrqty"
TRADE_PRICE = (
    "체결단가 체결가 체결가격 체결평균가 평균체결가 체결평균단가 평균체결단가 거래단가 거래가격 매매단가 매매가 "
    "약정단가 tradeprice tprice fillprice avgprvs cntruv"
)
SIDED = {
    "shares": "수량 량 주수 주식수 체결수량 체결량 거래수량",
    "price": "단가 평균가 평균단가 체결가 체결단가 체결평균가 가 가격 평균가격",
    "amount": "금액 대금 체결금액 약정금액 거래금액 총액 매입금액",
}


def _sided(side: str, figure: str) -> str:
    """Returns the titles of one side's figure, such as 매도수량, 금일매도수량 and 수량(매도)."""
    words = SIDED[figure].split()
    titles = [f"{period}{side}{word}" for period, word in product(("", "금일", "당일", "기간", "기간중", "총"), words)]
    return " ".join([*titles, *(f"{word}({side})" for word in words)])


HISTORY_TITLES = {
    **STOCK,
    **CURRENCY,
    "date": f"{TRADE_DATE} tradedate transactiondate activitydate rundate executiondate 매매날짜 거래날짜 체결날짜 "
    "거래년월일 주문일 주문일자 주문일시 orddt 발생일 입출금일 지급일 "
    "일자 날짜 일시 기준날짜 기준일자 기준일 처리일 처리일자 date datetime",
    "settled": "결제일 결제일자 정산일 정산일자 settlementdate settledate",
    "time": "체결시간 체결시각 거래시간 거래시각 처리시간 처리시각 시간 시각 주문시간 주문시각 time",
    "shares": f"{TRADE_SHARES} 거래주수 체결주수 입출고수량 수량 주식수 주수 거래량 shares quantity qty units",
    "ordered": "주문수량 주문량 ordqty",
    "price": f"{TRADE_PRICE} 거래가 매매가격 단가 가격 주당가격 price unitprice pricepershare",
    "average_price": "평균단가 평균가 averageprice avgprice",
    "amount": "체결금액 약정금액 매매금액 거래금액 거래대금 매매대금 총체결금액 세전금액 금액 총액 "
    "grossamount proceeds totccldamt amount total",
    "net": "정산금액 결제금액 결제대금 정산액 실정산금액 입출금액 변동금액 실수령액 "
    "세후금액 정산금 결제액 수도금액 순금액 실거래금액 netamount netcash cash",
    "paid_in": "입금액 입금금액 입금",
    "paid_out": "출금액 출금금액 출금",
    "foreign_price": "외화단가 외화거래단가 단가(외화)",
    "foreign_amount": "외화거래금액 외화금액 외화약정금액 외화매매금액 거래금액(외) 거래금액(외화) dollars",
    "foreign_net": "외화정산금액 외화결제금액 외화입출금액 정산금액(외) 정산금액(외화)",
    "loan_interest": "이자 신용이자 대출이자",
    "buy_date": BOUGHT,
    "buy_shares": f"{_sided('매수', 'shares')} 매입수량 buyqty buyquantity buyshares sharesbought",
    "buy_price": f"{_sided('매수', 'price')} 평균매수가 평균매수단가 buyprice purchaseprice entryprice",
    "buy_amount": f"{_sided('매수', 'amount')} buyamount buyamt",
    # Beside a day's purchase this is the whole holding's, so it serves only where nothing else gives a price.
    "average_cost": AVERAGE_COST,
    "sell_date": "매도일 매도일자 청산일 selldate saledate exitdate datesold",
    "sell_shares": f"{_sided('매도', 'shares')} sharessold sellqty sllqty sellquantity sellshares",
    "sell_price": f"{_sided('매도', 'price')} 평균매도가 평균매도단가 sellprice saleprice exitprice",
    "sell_amount": f"{_sided('매도', 'amount')} sellamount sllamt",
    "held": f"{HELD} 유가잔고 유가증권잔고 주식잔고",
    "cash_balance": "예수금잔고 예수금잔액 예수금 현금잔고 현금잔액 거래후잔액 잔액 cashbalance",
    "profit": "실현손익 손익금액 매매손익 realizedpl realizedgain",
    "stop": HOLDING_TITLES["stop"],
    # Those of `bokgi account export --entries`.
    "ratio": "ratio",
    "new_code": "newcode",
    "new_ratio": "newratio",
    "cost_share": "costshare",
    "ex_date": "exdate",
    "why": "why",
}
# Titles that only a history has, and those that only a list of holdings has.
OF_TRADES_ALONE = {*f"{TRADE_DATE} {TRADE_SHARES} {TRADE_PRICE} 정산금액 거래금액 결제금액 실현손익 매매손익".split()}
VALUATIONS = {*HOLDING_TITLES["valuation"].split(), "현재가", "currentprice", "lastprice"} - {"수익률", "value"}
OF_HOLDINGS = {
    *f"{HELD} {BOUGHT} {HOLDING_TITLES['price']} {HOLDING_TITLES['cost']} {HOLDING_TITLES['stop']}".split(),
    *VALUATIONS,
}

# Brokers split a row's kind, and its charges, over any number of columns, so these go by a pattern.
LABEL = re.compile(
    r"(?!.*(계좌|과세|매체|상품|통화|account))"
    r"(.*(구분|구분명|유형|종류|상태|type|dvsncdname)|적요명?|거래(명|적요|내용|내역)?|내용|매매|매수매도|매도매수|매도수"
    r"|action|side|buysell|bs|activity|transaction|transcode|status|entry)"
)
FEE = re.compile(r"수수료|비용|보관료|commission|(^|[a-z&])fees?($|[&(])|^comm$")
TAX = re.compile(r"(?<![시과상추])세($|[(&+,등합])|(?<!과)세금|세액|tax(?!able)")
NO_CHARGE = re.compile(r"율|률|구분|여부|rate|%|포함|차감|공제후|after|before")
SUM_OF_CHARGES = re.compile(r"합|총|^제세|total")
FEE_WITH_TAX = re.compile(rf"{TAX.pattern}|(?<!기타)비용")
FOREIGN = re.compile(r"외화|국외|해외|현지|외국|\(외\)")
# For the columns that have none of the names above.
TRADED_SHARES = re.compile(
    r"(?!.*(가능|미체결|주문|누적|예정|목표)).*(매[수도]|[입출]고|buy|sell|sold|bought).*(량|주수|qty|quant)"
)
NO_FIGURE = re.compile(r"번호|순번|코드|계좌|잔|율|률|시간|시각|현재가|평가|^no$|id$|balance|^$")

KNOWN = {name for titles in (HOLDING_TITLES, HISTORY_TITLES) for names in titles.values() for name in names.split()}


def is_charge(key: str) -> bool:
    """Returns whether a column with this title holds a fee or a tax."""
    return bool(FEE.search(key) or TAX.search(key)) and not NO_CHARGE.search(key)


def unknown_shares_column(header: Header) -> str | None:
    """Returns the title of a history's column that seems to count purchases or sales, and would not be read."""
    titles = zip(header.keys, header.titles, strict=True)
    return next((title for key, title in titles if key not in KNOWN and TRADED_SHARES.match(key)), None)


def is_account_title(key: str) -> bool:
    """Returns whether a list of holdings or a history may have this title."""
    return key in KNOWN or key in VALUATIONS or bool(LABEL.fullmatch(key)) or is_charge(key)
