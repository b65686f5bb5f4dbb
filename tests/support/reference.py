"""The definitions in plain Python, sharing nothing with the product."""

import math
from statistics import NormalDist, mean, stdev


def z_of_last(values):
    return (values[-1] - mean(values)) / stdev(values)


def adjusted(bars):
    """One stock's raw bars, oldest first, with returns, and with prices that equal the raw ones on the last."""
    rows, level, previous = [], 1.0, None
    for bar in bars:
        change = 0.0 if previous is None else bar["close"] / previous - 1
        if previous is not None and abs(change * 100 - bar["change_pct"]) > 0.011:
            change = bar["change_pct"] / 100
        level, previous = level * (1 + change), bar["close"]
        halted = bar["volume"] == 0 or bar["open"] == 0
        prices = {name: level * (1 if halted else bar[name] / bar["close"]) for name in ("high", "low", "close")}
        rows.append({"ret": change, "value": bar["value"], **prices})
    scale = previous / level
    return [row | {name: row[name] * scale for name in ("high", "low", "close")} for row in rows]


def value_area(bars):
    """(low, high) on the last of these adjusted bars, or None."""
    window = bars[-21:-1]
    total = sum(bar["value"] for bar in window)
    if len(window) < 20 or not total:
        return None
    typical = [((bar["high"] + bar["low"] + bar["close"]) / 3, bar["value"] / total) for bar in window]
    centre = sum(price * weight for price, weight in typical)
    deviation = math.sqrt(sum(weight * (price - centre) ** 2 for price, weight in typical))
    return centre - deviation, centre + deviation


def run(bars):
    area = value_area(bars)
    return 1 + run(bars[:-1]) if area and bars[-1]["close"] > area[1] + 1e-7 else 0


def accel_ratio(bars):
    gains = [max(bar["ret"], 0) for bar in bars[-20:]]
    return mean(gains[-5:]) / mean(gains) if len(gains) == 20 and any(gains) else None


def flow(bars):
    """The 5-bar buy share and the CVD's z, from (open, close, volume) bars."""
    bars = [bar for bar in bars if bar[2]][-40:]
    moves, volumes = [math.log(close / opening) for opening, close, _ in bars], [bar[2] for bar in bars]
    bought = [NormalDist(0, stdev(moves)).cdf(move) * volume for move, volume in zip(moves, volumes, strict=True)]
    cvd = [2 * sum(bought[:end]) - sum(volumes[:end]) for end in range(1, 41)]
    return sum(bought[-5:]) / sum(volumes[-5:]), z_of_last(cvd)
