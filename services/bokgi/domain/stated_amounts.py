"""The sum of won that a headline or a filing names."""

import re

NUMBER = r"\d[\d,]*(?:\.\d+)?"
# Headlines count shares, people and dollars in 억 too, so the next word must say that it is won.
IN_A_HEADLINE = re.compile(
    rf"(?<![\d,.천만])(?=\d)(?:(?P<jo>{NUMBER})\s?조)?\s?(?:(?P<eok>{NUMBER})\s?억)?(?<=[조억])"
    r"\s?(?:원|규모|공급|수주|계약|투자|유상증자|유증|자사주)(?!.{0,2}(?:달러|유로|위안|엔화))"
)
# DART's forms give the deal's size as the first amount, as in "계약금액(원) 12,345,000,000".
IN_A_FORM = re.compile(r"금액\s*\(원\)[\s:|]*(?:보통주식[\s:|]*)?(\d{1,3}(?:,\d{3}){2,})?")


def stated_amount_krw(text: str) -> int | None:
    """Returns the first sum of won in the text, or None if it names none."""
    if found := IN_A_FORM.search(text):
        # Where the size is withheld, a later amount is another thing, such as last year's revenue.
        return int(found[1].replace(",", "")) if found[1] else None
    if found := IN_A_HEADLINE.search(text):
        trillions, eok = (float((part or "0").replace(",", "")) for part in found.group("jo", "eok"))
        return round(trillions * 1e12 + eok * 1e8) or None
    return None
