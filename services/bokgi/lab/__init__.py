"""Backtests and signal statistics."""
