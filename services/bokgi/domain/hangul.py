"""Hangul as the keys that type it, so that half a syllable or one wrong key can be recognised."""

import re
import unicodedata
from functools import cache

# Stands before each syllable, or other character, of a name that is spelt out.
BREAK = "·"
TWO_KEY_VOWELS = {"WA": "O-A", "WAE": "O-AE", "OE": "O-I", "WEO": "U-EO", "WE": "U-E", "WI": "U-I", "YI": "EU-I"}
JAMO_NAME = re.compile(r"HANGUL (?:CHOSEONG|JUNGSEONG|JONGSEONG) (.+)")


@cache
def _keys_of(character: str) -> str:
    """Returns the keys of one character: 값 is ㄱㅏㅂㅅ. Anything but modern Hangul is its own key."""
    keys = []
    for jamo in unicodedata.normalize("NFKD", character):
        named = JAMO_NAME.fullmatch(unicodedata.name(jamo, ""))
        if not named:
            return character
        keys += TWO_KEY_VOWELS.get(named[1], named[1]).split("-")
    try:
        return "".join(unicodedata.lookup(f"HANGUL LETTER {key}") for key in keys)
    except KeyError:
        return character


def _is_consonant(key: str) -> bool:
    return "ㄱ" <= key <= "ㅎ"


def keystrokes(text: str) -> str:
    """Returns the keys that type the text: 과자 is ㄱㅗㅏㅈㅏ."""
    return "".join(map(_keys_of, text))


def spelt_out(text: str) -> str:
    """Returns the keys with a break before each character's: 과자 is ·ㄱㅗㅏ·ㅈㅏ."""
    return BREAK + BREAK.join(map(_keys_of, text))


def typing_pattern(typed: str) -> str:
    """Returns the regular expression that finds, in spelt-out text, whatever `typed` may be the beginning of.

    A lone consonant stands for any syllable that begins with it. The last syllable may be unfinished, and its final
    consonant may belong to the next: on the way to 카카오 the screen shows 캌.
    """
    parts = []
    for place, keys in enumerate(map(_keys_of, typed), start=1):
        if all(map(_is_consonant, keys)):
            parts += [f"{BREAK}{key}[^{BREAK}]*" for key in keys]
        elif place == len(typed) and _is_consonant(keys[-1]):
            parts.append(f"{BREAK}{keys[:-1]}{BREAK}?{keys[-1]}")
        else:
            parts.append(BREAK + re.escape(keys))
    return "".join(parts)


def slips(typed: str, meant: str, most: int) -> tuple[int, int]:
    """Returns how many keys were wrong, missed, added or swapped: against all of `meant`, and its nearest beginning.

    Any count above `most` is given as `most + 1`.
    """
    too_many = most + 1
    row = list(range(len(typed) + 1))
    above = row
    nearest = row[-1]
    for i, key in enumerate(meant):
        two_above = above
        above = row
        row = [i + 1]
        for j, pressed in enumerate(typed):
            count = min(above[j] + (key != pressed), above[j + 1] + 1, row[j] + 1)
            if i and j and key == typed[j - 1] and pressed == meant[i - 1]:
                count = min(count, two_above[j - 1] + 1)
            row.append(count)
        nearest = min(nearest, row[-1])
        if min(row) > most:
            break
    return min(row[-1], too_many), min(nearest, too_many)
