import pytest

from bokgi.domain.stated_amounts import stated_amount_krw


@pytest.mark.parametrize(
    ("text", "won"),
    [
        ("가나전자, 1,200억 규모 공급계약", 120_000_000_000),
        ("가나중공업 1조 2500억원 수주", 1_250_000_000_000),
        ("2.5조 투자 결정", 2_500_000_000_000),
        ("2. 계약내역 계약금액(원) 12,345,000,000 최근매출액(원) 99,000,000,000", 12_345_000_000),
        ("계약금액(원) - 최근매출액(원) 123,456,789,000", None),
        ("10억 규모 달러 채권", None),
        ("3억 달러 규모 수출", None),
        ("자사주 1억 주 소각", None),
        ("1조 2천억원 수주", None),
        ("1조 2천500억원 수주", None),
        ("1억 5000만원 과징금", None),
        ("단일판매ㆍ공급계약체결", None),
    ],
)
def test_only_a_whole_sum_of_won_is_read(text, won):
    assert stated_amount_krw(text) == won
