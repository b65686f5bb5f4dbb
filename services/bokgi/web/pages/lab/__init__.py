"""The lab: strategies, their backtests, scans of the market and studies of factors."""

from bokgi.web.pages.lab import factors, following, results, scans, strategies

PAGES = [*strategies.PAGES, *results.PAGES, *scans.PAGES, *factors.PAGES, *following.PAGES]
OPERATIONS = [
    *strategies.OPERATIONS,
    *results.OPERATIONS,
    *scans.OPERATIONS,
    *factors.OPERATIONS,
    *following.OPERATIONS,
]
