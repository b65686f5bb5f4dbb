"""The JSON that commands print and that an assistant's tools return."""

import msgspec


def encode_json(value: object, *, numeric_money: bool = False) -> bytes:
    """Returns the value as compact JSON. Decimals are exact either way: strings, or with `numeric_money` numbers."""
    return msgspec.json.Encoder(decimal_format="number" if numeric_money else "string").encode(value)
