"""KIS's master files and KIND's downloads, in their own formats."""

import io
import zipfile
from urllib.parse import parse_qsl

FLAGS = {
    None: "NN00",
    "caution": "NN01",
    "warning": "NN02",
    "risk": "NN03",
    "administrative": "NY00",
    "liquidation": "YN00",
}
UNLISTED = "999990"
NO_ROWS = ["조회된 결과값이 없습니다."]


def master_file(board, flags_by_code):
    width, before = {"kospi": (227, 61), "kosdaq": (221, 56)}[board]
    lines = (
        f"{code:9}KR7{code}000{'가나다':37}" + f"{'ST':N<{before}}{flags}".ljust(width, "0")
        for code, flags in flags_by_code.items()
    )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(f"{board}_code.mst", "\n".join(lines).encode("cp949"))
    return packed.getvalue()


def masters(kospi, kosdaq):
    """A handler. Each board is a designation, or None, by code."""

    def handler(request):
        board, stocks = ("kospi", kospi) if "kospi" in request.path else ("kosdaq", kosdaq)
        return master_file(board, {code: FLAGS[kind] for code, kind in stocks.items()})

    return handler


def kind_page(titles, rows):
    lines = ("".join(f"<td>{cell}</td>" for cell in row) for row in [titles, *(rows or [NO_ROWS])])
    return f"<html><body><table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table></body></html>".encode("euc-kr")


def kind_lists(**rows_by_download):
    """A handler. Each row is a code, its first day and, for a warning or a risk alert, its release."""

    def handler(request):
        download = dict(parse_qsl(request.body.decode()))["forward"].removesuffix("_down")
        titles = ["종목코드", "지정일", *(["해제일"] if download in ("invstwarnisu", "invstriskisu") else [])]
        return kind_page(titles, rows_by_download.get(download))

    return handler
