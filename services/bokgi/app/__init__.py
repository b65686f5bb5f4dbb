"""Wiring: which handlers run where."""
